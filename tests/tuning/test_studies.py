from contextlib import chdir

import jsonschema
import pytest
import yaml
from sweep.experiment import CONFIG

import gramsweep
from gramsweep.errors import SettingsError
from gramsweep.settings.schema import build_config_schema
from gramsweep.settings.train import TrainSettings
from gramsweep.settings.tune import Range
from gramsweep.settings.yaml_file import read_yaml
from gramsweep.sweep import WORKFLOW
from gramsweep.sweep.plan import Sweep
from gramsweep.sweep.tuning_jobs import create_planner
from gramsweep.sweep.tuning_winners import build_winner_config, name_winner_configs
from gramsweep.tuning.space import DEFAULT_SPACES

BASE = {"corpora": CONFIG["corpora"], "benchmarks": CONFIG["benchmarks"]}


@pytest.fixture
def parse_config(experiment):
    def parse_text(text):
        (experiment.directory / "sweep.yaml").write_text(text)
        return create_planner(Sweep(BASE | read_yaml(experiment.directory / "sweep.yaml")))

    with chdir(experiment.directory):
        yield parse_text


def test_values_get_the_type_of_their_key(parse_config):
    text = """tune:
      space:
        lr: {low: 1e-2, high: 1, log: true}
        context: {low: 1, high: 12}
        ns: [15, 2, 5, 5]
        center: [no, yes]
        subwords: [None, ngrams]
        target_size: [null, 1e3]"""
    (study,) = parse_config(text).studies
    assert study.space == {
        "lr": Range(0.01, 1.0, log=True),
        "context": Range(1, 12),
        "ns": (2, 5, 15),
        "center": (False, True),
        "subwords": ("none", "ngrams"),
        "target_size": (None, 1000),
    }
    assert [study.space[key].is_integer for key in ("lr", "context")] == [False, True]


def test_the_default_space_leaves_out_given_keys_and_those_without_effect(parse_config):
    text = "tune: {}\nseeds: [4, 2]\nsweep: [{model: [skipgram, deps]}, {loss: softmax, discard: 1}]"
    studies = parse_config(text).studies
    assert [set(study.space) for study in studies] == [
        {"lr", "ns", "discard", "context"},
        {"lr", "ns", "discard", "context_discard"},
        {"lr", "context"},
    ]
    assert [study.seeds for study in studies] == [[4, 2]] * 3


@pytest.mark.parametrize("model", TrainSettings.get_choices("model"))
def test_each_default_space_contains_the_defaults_and_is_documented(model):
    page = (WORKFLOW / "Snakefile").resolve().with_name("docs") / "tuning.md"
    settings, space = TrainSettings(model=model), DEFAULT_SPACES[model]
    assert all(getattr(settings, key) in domain for key, domain in space.items())
    if page.exists():
        (row,) = (line for line in page.read_text().splitlines() if line.startswith(f"| `{model}` |"))
        assert all(f"{domain.low:g} to {domain.high:g}" in row for domain in space.values())


def test_a_warm_start_tunes_with_the_inherited_model(parse_config):
    gramsweep.train("toy.txt", "old.fifu", model="structgram", dims=8, epochs=1, subwords="none")
    planner = parse_config("tune: {}\ntrain: {init_from: old.fifu}")
    (study,) = planner.studies
    assert study.space["context"] == Range(1, 12) and study.untuned_values["lr"] in study.space["lr"]
    settings = study.create_run(planner.sweep, {"context": 2}, 1).settings
    assert (settings.model, settings.dims, settings.context) == ("structgram", 8, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tune: {trails: 3}", "tune.trails: no such setting; did you mean 'trials'"),
        ("tune: {trials: 0}", "tune.trials: should be greater"),
        ("tune: {objective: pars}", "tune.objective: 'pars' is not under .* did you mean 'pairs'"),
        ("tune: {}\nbenchmarks:", "tune.objective: is required"),
        ("tune: {space: {lrr: [1, 2]}}", "tune.space.lrr: no such setting; did you mean 'lr'"),
        ("tune: {space: {seed: [1, 2]}}", "tune.space.seed: cannot be tuned"),
        ("tune: {space: {lr: 0.1}}", "tune.space.lr: needs two or more values"),
        ("tune: {space: {lr: {low: 2, high: 1}}}", r"tune.space.lr: low \(2\) must be below"),
        ("tune: {space: {lr: {min: 1, max: 2}}}", "tune.space.lr.low: is required"),
        ("tune: {space: {lr: {low: 0, high: 1}}}", "tune.space.lr: should be greater than 0"),
        ("tune: {space: {add_context: {low: 0, high: 1, log: true}}}", "needs a low above 0"),
        ("tune: {space: {context: {low: 1.5, high: 3}}}", "tune.space.context: should be a valid integer"),
        ("tune: {space: {model: {low: 1, high: 3}}}", "tune.space.model: is not a number"),
        ("tune: {space: {model: [cbow, skipgam]}}", "did you mean 'skipgram'"),
        ("tune: {space: {beta1: [0.8, 0.9]}}", "tune.space.beta1: has an effect only with `optimizer: adam`"),
        ("tune: {space: {minn: [7, 8]}}", "tune.space.minn: .*above maxn"),
        ("tune: {space: {lr: [1, 2]}}\nsweep: {lr: [1]}", "tune.space.lr: is under `sweep:` too"),
        ("tune: {space: {lr: [1, 2]}}\ntrain: {lr: 3}", "train.lr: .* lies outside tune.space.lr"),
        ("tune: {}\ntrain: {lr: 1, ns: 1, discard: 1, context: 1}", "every key of the default space is set"),
        ("tune: {}\nbenchmarks: {a: {path: pairs.tsv, part: test}}", "benchmarks.a.part: `tune` divides"),
        (
            "tune: {}\ntrain: {watch: pairs.tsv, early_stopping: watch}",
            "the test items of pairs would choose",
        ),
        ("tune: {}\nreport: {reference: {lr: 0.05}}", "report.reference: 'lr=0.05' selects no setting"),
        ("tune: {trials: 1000}\nsweep: {dims: [1, 2, 3, 4], mincount: [1, 2, 3]}", "makes 12,000 trials"),
    ],
)
def test_an_unusable_section_is_reported_before_any_job(parse_config, text, message):
    with pytest.raises(SettingsError, match=message):
        parse_config(text)


def test_final_runs_are_scored_on_no_validation_item(parse_config, experiment):
    rows = [line.split("\t") for line in (experiment.directory / "pairs.tsv").read_text().splitlines()]
    (experiment.directory / "other.tsv").write_text(
        "".join(f"{b}\t{a}\t{x}\n" for a, b, x in rows) + "u\tv\t1\n"
    )
    sweep = parse_config("tune: {objective: [Pairs]}\nbenchmarks: [pairs.tsv, other.tsv]").sweep
    validation, test, other = (
        {frozenset(item[:2]) for item in benchmark.load().task.items}
        for benchmark in (*sweep.objective, *sweep.benchmarks)
    )
    assert validation and test and not validation & test and len(validation | test) == len(rows)
    assert other == test | {frozenset("uv")}


def test_a_known_objective_is_added_to_the_benchmarks(parse_config):
    sweep = parse_config("tune: {objective: MEN}").sweep
    assert [(entry.name, entry.settings.part) for entry in sweep.benchmarks] == [
        ("pairs", None),
        ("men", "test"),
    ]


def test_a_winners_config_gives_the_same_runs_and_items(parse_config, experiment):
    planner = parse_config(
        "tune: {objective: a, space: {minn: [2, 4], discard: [1e-5, 1], ns: [null, 2]}}\nseeds: [2, 3]\n"
        "sweep: {subwords: [none, ngrams]}\nbenchmarks: {a: pairs.tsv, b: {path: pairs.tsv, case: exact}}\n"
        "train: {threads: 1}\nreport: {reference: subwords=none, alpha: 0.1}"
    )
    values = {"minn": 4, "discard": 1e-5, "ns": None}
    for study in planner.studies:
        config = build_winner_config(planner.sweep, study, values)
        jsonschema.validate(config, build_config_schema())
        (experiment.directory / "winner.yaml").write_text(yaml.safe_dump(config))
        sweep = Sweep(read_yaml(experiment.directory / "winner.yaml"))
        expected_names = [study.create_run(planner.sweep, values, seed).name for seed in (2, 3)]
        assert [run.name for run in sweep.runs] == expected_names
        assert create_planner(sweep).benchmark_fingerprints == planner.benchmark_fingerprints


def test_config_names_are_distinct_on_any_file_system():
    names = name_winner_configs(["skipgram", "cbow dims=8", "corpus=A", "corpus=a", "日本", "../x"])
    assert names[:2] == ["skipgram.yaml", "cbow_dims-8.yaml"] and names[-1] == "x.yaml"
    assert len({name.lower() for name in names}) == 6
