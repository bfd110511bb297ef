import re

import pytest
from click.testing import CliRunner

from gramsweep.cli import main
from gramsweep.errors import GramsweepError
from gramsweep.settings.config import Config
from gramsweep.settings.yaml_file import read_yaml
from gramsweep.sweep import WORKFLOW
from gramsweep.sweep.plan import Sweep

CORPUS = "corpora: {toy: toy.txt}\n"
ALIAS_EXPANSION_YAML = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)
)


@pytest.fixture
def load_sweep(experiment, monkeypatch):
    monkeypatch.chdir(experiment.directory)

    def load_sweep(text):
        (experiment.directory / "c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Sweep(read_yaml(experiment.directory / "c.yaml"))

    return load_sweep


def list_run_names(sweep):
    return [run.name for run in sweep.runs]


def test_values_are_converted_by_the_type_of_their_key(load_sweep):
    sweep = load_sweep(
        "corpora: {no: {path: toy.txt, lowercase: yes}}\n"
        "train: {discard: 1e-5, dims: 010, subwords: None, target_size: 1e3}\n"
        "report: {words: [null, NA, 007, 3:6, off]}\nexport:\n"
    )
    settings = sweep.runs[0].settings
    assert (settings.discard, settings.dims, settings.subwords, settings.target_size) == (
        1e-5,
        10,
        "none",
        1000,
    )
    assert (sweep.corpora[0].name, sweep.corpora[0].settings.lowercase) == ("no", True)
    assert sweep.report.words == ("null", "NA", "007", "3:6", "off")


@pytest.mark.parametrize(("end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("  \n\n", "utf-16")])
def test_line_ends_and_byte_order_marks_change_nothing(load_sweep, end, encoding):
    text = CORPUS + "sweep:\n  dims: [8, 16]\n"
    assert list_run_names(load_sweep(text.replace("\n", end).encode(encoding))) == list_run_names(
        load_sweep(text)
    )


def test_grids_lists_of_grids_and_aliases(load_sweep):
    sweep = load_sweep(CORPUS + "seeds: [1, 2]\nsweep:\n- &a {dims: [8, 16], ns: 2}\n- {<<: *a, ns: 3}\n")
    actual = [(run.settings.dims, run.settings.ns, run.settings.seed) for run in sweep.runs]
    assert sorted(actual) == [(dims, ns, seed) for dims in (8, 16) for ns in (2, 3) for seed in (1, 2)]


def test_a_list_of_benchmarks_takes_names_paths_and_entries(load_sweep):
    sweep = load_sweep(
        CORPUS + "benchmarks:\n- ws353\n- pairs.tsv\n- exact: {path: pairs.tsv, case: exact}\n"
    )
    actual = [(benchmark.name, list(map(str, benchmark.files))) for benchmark in sweep.benchmarks]
    assert actual == [("ws353", []), ("pairs", ["pairs.tsv"]), ("exact", ["pairs.tsv"])]
    with pytest.raises(GramsweepError, match="two are called pairs"):
        load_sweep(CORPUS + "benchmarks: [pairs.tsv, old/pairs.csv]")


def test_settings_without_effect_fold_into_one_run(load_sweep):
    sweep = load_sweep(CORPUS + "sweep: {subwords: [none, buckets], minn: [2, 3], lr: [0.05, 5e-2, null]}")
    assert [(run.settings.subwords, run.settings.minn) for run in sweep.runs] == [
        ("none", 3),
        ("buckets", 2),
        ("buckets", 3),
    ]


def test_a_shared_key_needs_an_effect_in_only_some_runs(load_sweep):
    sweep = load_sweep(CORPUS + "train: {buckets: 18}\nsweep: {subwords: [none, buckets]}")
    assert [run.settings.to_record().get("buckets") for run in sweep.runs] == [None, 18]


def test_a_grid_over_noise_power_does_not_shrink(load_sweep):
    sweep = load_sweep(CORPUS + "sweep: {noise_power: [0.5, 1]}")
    assert [run.settings.to_record()["noise_power"] for run in sweep.runs] == [0.5, 1]


def test_a_runs_name_depends_on_its_own_settings_only(load_sweep):
    (name,) = list_run_names(load_sweep(CORPUS + "train: {dims: 8, model: dirgram}"))
    assert re.fullmatch(r"toy_dirgram_seed-1_dims-8_[0-9a-f]{8}", name)
    assert name in list_run_names(
        load_sweep(CORPUS + "train: {threads: 3}\nsweep: {model: [dirgram], dims: [4, 8]}\nseeds: [2, 1]")
    )
    assert name not in list_run_names(
        load_sweep("corpora: {toy: {path: toy.txt, lowercase: true}}\ntrain: {dims: 8, model: dirgram}")
    )


def test_any_corpus_name_gives_a_safe_and_distinct_directory(load_sweep):
    actual = list_run_names(
        load_sweep("corpora: {'../a b+': toy.txt, '日本': toy.txt, '中国': toy.txt, '{x}': toy.txt}")
    )
    assert len(set(actual)) == 4
    assert all(re.fullmatch(r"\w[\w.-]*", name, re.ASCII) for name in actual)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corpus: {toy: toy.txt}", "corpus: no such setting; did you mean 'corpora'"),
        (CORPUS + "sweeps: {}", "sweeps: no such setting; did you mean 'sweep'"),
        (CORPUS + "dims: 5", "dims: belongs under `train:`"),
        (CORPUS + "train: {dim: 5}", "train.dim: no such setting; did you mean 'dims'"),
        (CORPUS + "train: {dims: [5, 6]}", "train.dims: takes one value"),
        (CORPUS + "train: {ns: 0}", "train.ns: should be greater than or equal to 1"),
        (CORPUS + "train: {negatives: 0}", "train.negatives: no such setting"),
        (CORPUS + "train: {threads: 0}", "train.threads: should be greater"),
        (CORPUS + "sweep: {model: [skipgram, structgam]}", "sweep.model: .* did you mean 'structgram'"),
        (CORPUS + "sweep: {dims: []}", "sweep.dims: lists no value"),
        (CORPUS + "sweep: {minn: [7]}", r"minn \(7\) is above maxn"),
        (CORPUS + "sweep: {threads: [1, 2]}", "set it under `train:`"),
        (CORPUS + "train: {subwords: none, buckets: 18}", "train.buckets: has an effect only with"),
        (CORPUS + "train: {subwords: none}\nsweep: {minn: [2, 3]}", "sweep.minn: has an effect only with"),
        (
            CORPUS + "sweep: [{model: cbow}, {position_weights: true}]",
            "sweep.position_weights: has an effect",
        ),
        (
            "corpora: {a: {path: toy.txt, phrases: 1}}\ntrain: {model: deps}",
            "corpora.a.phrases: has no effect",
        ),
        (CORPUS + "train: {init_from: gone.fifu}", "gone.fifu: no such file"),
        (CORPUS + "sweep: {model: [cbow, dirgram]}\nreport: {reference: skipgram}", "reference"),
        (CORPUS + "seeds: [1, x]", "seeds: should be a valid integer"),
        (CORPUS + "seeds: [1]\ntrain: {seed: 2}", "keep one"),
        (CORPUS + "export: [word2vek]", "did you mean 'word2vec'"),
        (CORPUS + "export: fasttext", "fasttext"),
        (CORPUS + "benchmarks: [ws335]", "did you mean 'ws353'"),
        (CORPUS + "baselines: {old: gone.bin}", "gone.bin: no such file"),
        ("corpora: {toy: {path: toy.txt, tokeniser: unicode}}", "corpora.toy.tokeniser: .* 'tokenizer'"),
        ("corpora: {toy: gone.txt}", "corpora.toy.path: gone.txt: no such corpus"),
        ("corpora: {toy: {url: 'http://127.0.0.1/a'}}", "`url` and its `sha256` go together"),
        ("corpora: {toy: package://no_such_package/a}", "is not installed"),
        (CORPUS + "train:\n  dims: 5\n  dims: 6", "line 4: 'dims' is given twice"),
        (CORPUS + "train:\n\tdims: 5", "c.yaml: line 3"),
        (b"corpora: caf\xe9", "save it as UTF-8"),
        ("", "should hold keys and values"),
        (CORPUS + f"sweep: {{dims: &n {list(range(1, 999))}, epochs: *n, ns: *n}}", "the limit is 10,000"),
        (ALIAS_EXPANSION_YAML, "over 200,000 values"),
        ("a: &a [*a]", "20 levels"),
        ("a: " + "[" * 100_000, "nested more than 20 deep"),
        ("#" * 1_000_001, "over 1,000,000 bytes"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_config_is_refused_in_one_line(load_sweep, text, message):
    with pytest.raises(GramsweepError, match=message) as error:
        load_sweep(text)
    assert "\n" not in str(error.value)


def test_braces_in_a_path_are_refused(load_sweep, experiment):
    (experiment.directory / "a{b}.txt").write_text("a")
    with pytest.raises(GramsweepError, match="rename or link it"):
        load_sweep("corpora: {toy: 'a*.txt'}")


def test_init_writes_a_plannable_example_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, ["init", "."]).exit_code == 0
    planned = CliRunner().invoke(main, ["plan", "--cores", "4"]).output
    assert planned.count("to do") == 9 and "9 runs, 3 benchmarks" in planned
    assert not (tmp_path / "results").exists()
    (tmp_path / "config/config.yaml").write_text("mine")
    assert "exists and would be lost" in CliRunner().invoke(main, ["init", "."]).output
    assert (tmp_path / "config/config.yaml").read_text() == "mine"


def test_every_key_is_in_the_reference():
    reference = (WORKFLOW / "config/README.md").read_text()
    assert [name for name in Config.model_fields if f"| `{name}` |" not in reference] == []
