import hashlib
import lzma
import re
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import yaml
from click.testing import CliRunner
from sweep.experiment import CONFIG, FINISHED_CONFIG, MODELS

import gramsweep
from gramsweep.cli import main


def test_each_model_learns_the_topics(finished):
    runs, scores = finished.read_table("runs"), finished.read_table("scores")
    assert sorted(run["model"] for run in runs) == sorted([*MODELS, "skipgram"])
    assert all(float(run["words_per_second"]) > 0 and float(run["peak_mb"]) > 10 for run in runs)
    assert {row["run"] for row in scores} == {run["run"] for run in runs} == set(finished.find_models())
    for row in scores:
        # With two tied groups of 18 pairs, a perfect ranking scores 0.866.
        assert float(row["score"]) > 0.85 and (row["metric"], row["covered"]) == ("spearman", "36")
    assert len(finished.read_table("comparisons")) == 6


def test_the_workflow_gives_the_librarys_vectors_and_exports_them(finished):
    (name,) = (name for name in finished.find_models() if "dirgram" in name)
    expected = gramsweep.train(finished.directory / "toy.txt", model="dirgram", **CONFIG["train"])
    stored = gramsweep.load(finished.find_models()[name])
    assert stored.metadata == expected.metadata and np.array_equal(stored.vectors, expected.vectors)
    exported = gramsweep.load(
        finished.find_models()[name].with_suffix(gramsweep.formats.FORMATS["word2vec"].suffix)
    )
    np.testing.assert_allclose(exported.vectors, expected.vectors, atol=1e-6)


def test_a_new_directory_from_init_gives_the_same_bytes_on_one_core(finished, experiment):
    assert CliRunner().invoke(main, ["init", str(experiment.directory)]).exit_code == 0
    experiment.write_config("config/config.yaml", sweep=FINISHED_CONFIG["sweep"])
    experiment.run_jobs("--cores", "1")
    for file in [
        "scores.tsv",
        "comparisons.tsv",
        *(f"runs/{name}/model.fifu" for name in finished.find_models()),
    ]:
        assert (experiment.directory / "results" / file).read_bytes() == (
            finished.directory / "results" / file
        ).read_bytes()


def test_a_finished_sweep_does_nothing_and_has_a_snakemake_report(copied):
    assert copied.run_jobs() == {}
    copied.run_jobs("--report", "snakemake.html")
    assert "scores.tsv" in (copied.directory / "snakemake.html").read_text()
    assert copied.run_plan().count("\ndone ") == 4


def test_a_new_value_or_seed_trains_only_the_new_runs(copied):
    copied.write_config(
        **FINISHED_CONFIG | {"sweep": [*FINISHED_CONFIG["sweep"], {"ns": 2}], "seeds": [2, 1]}
    )
    assert copied.run_jobs("--dry-run") == {"train": 6, "evaluate": 1, "export": 6, "report": 1}


def test_a_new_benchmark_or_baseline_trains_nothing(copied):
    mtimes = {name: path.stat().st_mtime_ns for name, path in copied.find_models().items()}
    rows = (copied.directory / "pairs.tsv").read_text()
    (copied.directory / "reversed.tsv").write_text(rows.replace("\t9", "\t0"))
    shutil.copy(next(iter(copied.find_models().values())), copied.directory / "old.fifu")
    benchmarks = CONFIG["benchmarks"] | {"my <b>": "reversed.tsv"}
    copied.write_config(**FINISHED_CONFIG, benchmarks=benchmarks, baselines={"old one": "old.fifu"})
    assert copied.run_jobs() == {"evaluate": 1, "evaluate_baseline": 1, "report": 1}
    assert {name: path.stat().st_mtime_ns for name, path in copied.find_models().items()} == mtimes
    new_scores = {
        row["run"]: float(row["score"]) for row in copied.read_table("scores") if row["benchmark"] == "my <b>"
    }
    assert new_scores.keys() == {*mtimes, "old one"} and max(new_scores.values()) < -0.85


def test_a_directory_of_many_files_is_tracked_but_not_listed(experiment, topics_text):
    (texts := experiment.directory / "texts").mkdir()
    for number in range(30):
        (texts / f"part{number}.txt").write_text(topics_text[:5000] + "\ncata")
    experiment.write_config(corpora={"toy": "texts"})
    exit_code, output = experiment.run_snakemake()
    assert exit_code == 0 and "part29" not in output
    assert experiment.run_jobs("--dry-run") == {}
    (texts / "part7.txt").write_text(topics_text[:5000] + "\ncatb")
    assert experiment.run_jobs("--dry-run")["train"] == 1


def test_a_deleted_model_is_trained_again(copied):
    path = next(iter(copied.find_models().values()))
    content = path.read_bytes()
    path.unlink()
    assert copied.run_jobs("--dry-run")["train"] == 1
    assert copied.run_jobs()["train"] == 1
    assert path.read_bytes() == content


def test_a_host_workflow_downloads_a_corpus_into_directories_of_its_choice(experiment, topics_text):
    compressed = lzma.compress(topics_text.encode())
    (experiment.directory / "toy.xz").write_bytes(compressed)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=experiment.directory)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        corpus = {
            "url": f"http://127.0.0.1:{server.server_port}/toy.xz",
            "sha256": hashlib.sha256(compressed).hexdigest(),
        }
        (experiment.directory / "Snakefile").write_text(
            "from gramsweep.sweep import SNAKEFILE\n"
            "module vectors:\n"
            "    snakefile: SNAKEFILE\n"
            f"    config: {CONFIG | {'corpora': {'toy': corpus}}}\n"
            "    pathvars:\n        results='out/vectors', logs='out/logs'\n"
            "use rule * from vectors as vectors_*\n"
        )
        assert experiment.run_jobs()["vectors_train"] == 1
        server.shutdown()
    (model,) = experiment.directory.glob("out/vectors/runs/*/model.fifu")
    assert (
        gramsweep.load(model).metadata["corpus"]["digest"] == hashlib.sha256(topics_text.encode()).hexdigest()
    )
    assert not (experiment.directory / "results").exists() and not (experiment.directory / "logs").exists()


def test_postprocessing_is_swept_without_training_again(copied):
    copied.write_config(train={"checkpoint_seconds": 5, "threads": 1}, sweep={"center": [False, True]})
    assert copied.run_jobs() == {"postprocess": 1, "evaluate": 1, "report": 1}
    (name,) = (run["run"] for run in copied.read_table("runs") if run["center"].lower() == "true")
    expected = gramsweep.train(copied.directory / "toy.txt", center=True, **CONFIG["train"])
    stored = gramsweep.load(copied.find_models()[name])
    assert stored.metadata == expected.metadata and np.array_equal(stored.vectors, expected.vectors)


def test_a_warm_start_inherits_the_settings_that_the_library_does(experiment):
    corpus, old_path = experiment.directory / "toy.txt", experiment.directory / "old.fifu"
    old_options = {"model": "structgram", "tokenizer": "unicode", "lowercase": True}
    gramsweep.train(corpus, **CONFIG["train"] | old_options).save(old_path)
    corpus.write_text(corpus.read_text().upper())
    config = {"corpora": CONFIG["corpora"], "train": {"init_from": str(old_path), "epochs": 1}}
    (experiment.directory / "sweep.yaml").write_text(yaml.safe_dump(config))
    (name,) = re.findall(r"toy_structgram\S+", experiment.run_plan())
    experiment.run_jobs(f"results/runs/{name}/model.fifu")
    actual, expected = (
        gramsweep.load(experiment.find_models()[name]),
        gramsweep.train(corpus, **config["train"]),
    )
    assert set(actual.words) == set(gramsweep.load(old_path).words)
    assert np.array_equal(actual.vectors, expected.vectors)


def test_a_treebank_skips_the_text_stages(experiment, shared):
    options = {"model": "deps", "context": None, "mincount": 2, "context_mincount": 2, "subwords": "ngrams"}
    experiment.write_config(
        corpora={"bank": str(shared / "golden/corpus.conllu")}, train=options, benchmarks={}
    )
    assert experiment.run_jobs() == {"train": 1, "report": 1}
    options = {key: value for key, value in (CONFIG["train"] | options).items() if value is not None}
    expected = gramsweep.train(shared / "golden/corpus.conllu", **options)
    assert np.array_equal(gramsweep.load(*experiment.find_models().values()).vectors, expected.vectors)
