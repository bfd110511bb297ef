"""A result follows from the content of its inputs and its settings, never from dates or `.snakemake/`."""

import os
import re
import shutil
from contextlib import chdir
from types import SimpleNamespace

import pytest
from sweep.experiment import CONFIG, FINISHED_CONFIG

from gramsweep.errors import InputError
from gramsweep.sweep import digests, script
from gramsweep.sweep.plan import Sweep

STAGES = {"normalise": 1, "count": 1, "encode": 1, "index_subwords": 1}
RESCORED = {"evaluate": 1, "report": 1}
RETRAINED = STAGES | RESCORED | {"train": 4, "export": 4}
ONE_RETRAINED = {"train": 1, "evaluate": 1, "export": 1, "report": 1}


def find_pending_jobs(experiment):
    """Return the jobs of a dry run, after checking that `gramsweep plan` counts the same."""
    jobs, plan = experiment.run_jobs("--dry-run"), experiment.run_plan()
    assert len(re.findall("^(to do|outdated) ", plan, re.MULTILINE)) == jobs.get("train", 0)
    other_jobs = plan.partition("Other jobs to run:")[2].partition("\n")[0]
    for rule, noun in {"evaluate": "evaluation", "export": "export", "report": "report"}.items():
        assert sum(map(int, re.findall(rf"(\d+) {noun}", other_jobs))) == jobs.get(rule, 0)
    return jobs


def edit_in_place(path, offset, data):
    """Change bytes, and keep the size and the modification time."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(offset, os.SEEK_END)
        file.write(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def remove_snakemake_state(experiment):
    shutil.rmtree(experiment.directory / ".snakemake")


@pytest.mark.parametrize(("name", "expected"), [("toy.txt", RETRAINED), ("pairs.tsv", RESCORED)])
def test_a_same_size_edit_with_the_old_date_is_detected(copied, name, expected):
    remove_snakemake_state(copied)
    edit_in_place(copied.directory / name, -2, b"2")
    assert find_pending_jobs(copied) == expected


def test_a_changed_benchmark_key_is_detected_without_snakemake_state(copied):
    remove_snakemake_state(copied)
    copied.write_config(
        **FINISHED_CONFIG, benchmarks={"pairs": CONFIG["benchmarks"]["pairs"] | {"case": "exact"}}
    )
    assert find_pending_jobs(copied) == RESCORED


def test_a_second_corpus_of_the_same_name_keeps_the_first_ones_models(copied, topics_text):
    models = {path: path.read_bytes() for path in copied.find_models().values()}
    (copied.directory / "other.txt").write_text(topics_text[:30_000])
    copied.write_config(corpora={"toy": "other.txt"}, benchmarks={})
    assert copied.run_jobs()["train"] == 1
    assert len(copied.find_models()) == 5 and all(path.read_bytes() == models[path] for path in models)
    assert "also holds 4 runs" in copied.run_plan()
    copied.write_config(**FINISHED_CONFIG)
    assert find_pending_jobs(copied) == {"report": 1}


def test_touched_files_run_nothing(copied):
    # In this order, every input is newer than the outputs that were made from it.
    patterns = ["results/*", "results/runs/**/*", "results/runs/*/run.json", "results/corpora/**/*", "*.t??"]
    for index, pattern in enumerate(patterns):
        for path in copied.directory.glob(pattern):
            os.utime(path, (0, 10**9 + index))
    assert find_pending_jobs(copied) == {}


def test_a_renamed_corpus_only_updates_the_report(copied):
    (copied.directory / "toy.txt").rename(copied.directory / "moved.txt")
    copied.write_config(**FINISHED_CONFIG, corpora={"toy": "moved.txt"})
    assert find_pending_jobs(copied) == {"report": 1}


@pytest.mark.parametrize(
    ("pattern", "damage", "expected"),
    [
        ("runs/*/model.fifu", lambda path: os.truncate(path, 100), ONE_RETRAINED),
        ("runs/*/model.fifu", lambda path: edit_in_place(path, -500, b"12345678"), ONE_RETRAINED),
        ("runs/*/run.json", lambda path: os.truncate(path, 100), ONE_RETRAINED),
        ("runs/*/model.w2v.bin", lambda path: os.truncate(path, 100), {"export": 1}),
        ("runs/*/items/*.npz", os.unlink, {"evaluate": 1, "report": 1}),
        ("corpora/*/*/tokens.u32", lambda path: os.truncate(path, 400), {"encode": 1}),
        ("scores.tsv", lambda path: os.truncate(path, 100), {"report": 1}),
    ],
    ids=["truncated-model", "edited-model", "manifest", "export", "items", "tokens", "table"],
)
def test_a_damaged_output_is_made_again(copied, pattern, damage, expected):
    damage(min(copied.directory.glob(f"results/{pattern}")))
    assert find_pending_jobs(copied) == expected


def test_deleted_corpus_stages_retrain_no_finished_run(copied):
    shutil.rmtree(copied.directory / "results/corpora")
    assert find_pending_jobs(copied) == {}
    copied.write_config(**FINISHED_CONFIG | {"sweep": [*FINISHED_CONFIG["sweep"], {"ns": 2}]})
    assert find_pending_jobs(copied) == {"normalise": 1, "count": 1, "encode": 1} | ONE_RETRAINED


@pytest.mark.parametrize("pattern", ["**/*.txt", "."])
def test_a_glob_skips_the_results_and_logs(copied, pattern):
    with chdir(copied.directory):
        (corpus,) = Sweep({"corpora": {"toy": pattern}}).corpora
    assert "toy.txt" in corpus.files and {os.path.dirname(file) for file in corpus.files} == {""}  # noqa: PTH120


def test_a_large_corpus_is_read_once(experiment, monkeypatch, tmp_path):
    monkeypatch.chdir(experiment.directory)
    monkeypatch.setattr(digests, "_TIMESTAMP_RESOLUTION_NS", 0)
    os.truncate("toy.txt", 60_000_000)
    read_paths, compute = [], digests.compute_file_digest
    monkeypatch.setattr(
        digests,
        "compute_file_digest",
        lambda path, **options: read_paths.append(path) or compute(path, **options),
    )

    def get_run_name():
        sweep = Sweep({"corpora": CONFIG["corpora"]})
        name = sweep.runs[0].name
        sweep.save_digests(with_results=True)
        return name

    name = get_run_name()
    assert get_run_name() == name
    monkeypatch.setenv("GRAMSWEEP_CACHE", str(tmp_path / "cache of another node"))
    assert get_run_name() == name and read_paths == ["toy.txt"]
    edit_in_place(experiment.directory / "toy.txt", -30_000_000, b"x")
    assert get_run_name() != name


def test_an_input_that_changes_during_a_job_leaves_no_manifest(tmp_path, monkeypatch):
    corpus, manifest = tmp_path / "corpus.txt", tmp_path / "text.json"
    corpus.write_text("a b")
    signatures = {str(corpus): digests.get_signature(corpus)}
    parameters = {"version": script.__version__, "arguments": {}, "signatures": signatures}
    job = SimpleNamespace(
        params=SimpleNamespace(job=parameters), input=[], output=[manifest], threads=1, log=["log"]
    )
    monkeypatch.setattr(script, "log_job", lambda _: chdir(tmp_path))
    with (
        pytest.raises(InputError, match="changed after the sweep started"),
        script.run_job({"snakemake": job}),
    ):
        corpus.write_text("a b c")
    assert not manifest.exists()
