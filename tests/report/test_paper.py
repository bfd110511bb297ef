"""The figures, the LaTeX leaderboard and the methods paragraph."""

import base64
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.manifold import TSNE, trustworthiness
from support.simulated_sweeps import create_rated_dataset, create_result
from support.toy_models import create_noisy_model
from support.toy_sweeps import read_section

from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.catalogue import KNOWN
from gramsweep.report import RunRecord
from gramsweep.report.latex import format_latex
from gramsweep.report.maps import compute_tsne
from gramsweep.report.methods import find_references, write_methods
from gramsweep.report.plotting import render_chart
from gramsweep.report.results import SweepResults
from gramsweep.settings.report import ReportSettings

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def compile_latex(directory, body, options="a4paper"):
    """Return the log of pdflatex for an article that contains `body`."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}"
    (directory / "paper.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\n\\end{{document}}\n")
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout
    return process.stdout


def simulate_results(labels, benchmark_names):
    rng = np.random.default_rng(0)
    ratings = rng.standard_normal(60)
    run_results = {
        label: [
            create_result(
                rng.uniform(-2, 9) * ratings + rng.standard_normal(60), covered=np.arange(60) >= index % 3
            )
            for _ in benchmark_names
        ]
        for index, label in enumerate(labels)
    }
    datasets = [create_rated_dataset(ratings, name) for name in benchmark_names]
    return SweepResults([RunRecord(label, {}) for label in labels], datasets, run_results, ReportSettings())


@needs_latex
@pytest.mark.parametrize("options", ["a4paper", "a4paper,11pt", "a4paper,12pt"])
def test_leaderboard_fits_an_a4_article(tmp_path, results, grid_results, options):
    labels = [f"{model} context={context}" for model in ("skipgram", "structgram") for context in (2, 8)]
    long_labels = [
        f"structgram dims=300 ngram_target_size={index}00000 {'W' * (index % 40)}" for index in range(45)
    ]
    sweeps = [
        simulate_results(labels, ["ws353", "simlex999", "men", "rw", "google", "msr"]),
        simulate_results(["a", "[b]*"], list(KNOWN)),
        simulate_results(long_labels, ["my_very_long_benchmark_name" * 2, "WWWMMM", "größe & 100%"]),
        simulate_results(["a"], []),
        simulate_results([], ["men"]),
    ]
    tables = [
        *map(format_latex, sweeps),
        *((path / "leaderboard.tex").read_text() for path in (results, grid_results)),
    ]
    assert tables[0].count(r"\begin{tabular}") == 1
    floating = rf"\begin{{table}}\centering {tables[0]}\caption{{Scores}}\end{{table}}"
    assert "Overfull" not in compile_latex(tmp_path, "\n\n".join([floating, *tables]), options)


@needs_latex
def test_methods_compile_with_every_citation_resolved(tmp_path, results):
    for name in ("methods.tex", "references.bib"):
        shutil.copy(results / name, tmp_path)
    body = r"\input{methods}\bibliographystyle{plain}\bibliography{references}"
    compile_latex(tmp_path, body)
    subprocess.run(["bibtex", "paper"], cwd=tmp_path, check=True, capture_output=True)
    compile_latex(tmp_path, body)
    assert "undefined" not in compile_latex(tmp_path, body)


def test_methods_describe_the_runs_and_cite_only_what_they_used(results, grid_results):
    text = read_section(grid_results, "paper")
    assert (
        "the corpus toy (1,234 tokens)" in text
        and "no subwords" in text
        and "window radius of 2 or 8" in text
    )
    assert "Each of the 6 settings was trained with 2 random seeds" in text
    assert "error rate of the 45 comparisons at 0.05" in text and "failed" not in text
    assert "We excluded 1 run that failed." in read_section(results, "paper")
    keys = set(re.findall(r"@\w+{(\w+)", (grid_results / "references.bib").read_text()))
    assert keys == {
        "gramsweep",
        "mikolov2013efficient",
        "ling2015two",
        "song2018directional",
        "romano2005stepwise",
    }


def test_methods_report_early_stopping_and_keys_that_differ_from_their_default():
    settings = {"model": "cbow", "epochs": 9, "holdout": 0.1, "add_context": 0.0, "subwords": "buckets"}
    runs = [RunRecord("run", settings, history=[{"epoch": 1}, {"epoch": 2}])]
    methods = write_methods(SweepResults(runs, [], {"run": []}, ReportSettings()), {"toy": {}})
    assert "Further options were holdout = 0.1. 1 run stopped early, after epoch 2." in methods.text
    assert "bojanowski2017enriching" in methods.bibtex


def test_every_known_benchmark_has_a_reference():
    assert [name for name, entry in KNOWN.items() if not find_references(entry.credit)] == []


def test_figures_are_standalone_files_of_column_width_that_the_page_embeds(grid_results):
    figures, page = grid_results / "figures", (grid_results / "report.html").read_text()
    names = {"scores", "time", "loss", "effect-context", *(f"map-{rank}-perplexity-10" for rank in (1, 2, 3))}
    assert {path.name for path in figures.iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf")
    }
    for name in names:
        svg, pdf = (figures / f"{name}.svg").read_bytes(), (figures / f"{name}.pdf").read_bytes()
        assert ElementTree.fromstring(svg).get("width") == "237.6pt" and b"var(" not in svg
        assert base64.b64encode(svg).decode() in page
        assert min(map(float, re.findall(rb"font-size: ([\d.]+)px", svg))) >= 6.5
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    texts = set(ElementTree.parse(figures / "effect-context.svg").getroot().itertext())
    assert {"skipgram", "structgram", "dirgram", "plurals"} <= texts


def test_figure_keeps_markup_and_control_characters_as_text():
    chart = render_chart("name", "title", lambda figure: figure.text(0, 0, "$\\bad{$ <b>\x01\udce9"), 1)
    assert "$\\bad{$ <b>\ufffd\ufffd" in ElementTree.fromstring(chart.svg).itertext()


def test_cjk_labels_use_an_installed_font(caplog):
    chart = render_chart("name", "title", lambda figure: figure.text(0, 0, "日本語"), 1)
    if "No installed font" in caplog.text:
        pytest.skip("needs a CJK font")
    assert b"LastResort" not in chart.pdf
    assert any(b"DejaVu" not in font for font in re.findall(rb"/BaseFont /(\S+)", chart.pdf))


@pytest.mark.filterwarnings("error")
def test_model_that_covers_nothing_gets_a_report(sweep):
    sweep.add_runs(0.5, model="skipgram")
    sweep.add_runs(0.5, words=["x", "y"], label="skipgram")
    results = sweep.write_report(perplexities=(50,))
    assert "A score is missing on pairs, plurals and pos." in read_section(results, "summary")
    assert "skipgram (baseline) baseline – – only 0% covered" in read_section(results, "leaderboard")


@pytest.mark.filterwarnings("error")
def test_unbounded_metric_keeps_its_own_scale(sweep):
    source = """def score(model):
    return {word: -500 + 9 * model.similarity(word, "many" + word[3:]) for word in model.words[::2]}"""
    (sweep.directory / "metric.py").write_text(source)
    sweep.benchmarks[1:] = [Benchmark.of(f"{sweep.directory}/metric.py:score")]
    for lr, noise, word_count in ((1, 0.1, 300), (2, 2, 300), (3, 0, 24), (4, 0, 4)):
        sweep.add_runs(noise, words=create_noisy_model(0).words[:word_count], lr=lr)
    leaderboard = read_section(sweep.write_report(), "leaderboard")
    assert re.findall(r"lr=(\d)", leaderboard) == ["1", "2", "3", "4"]
    assert re.search(r"-49\d\.\d ±0\.\d+ 100% covered", leaderboard)


def test_tsne_preserves_neighbourhoods_as_well_as_scikit_learn():
    vectors = np.array(create_noisy_model(0.1).vectors[:100])
    expected = TSNE(perplexity=10, method="exact", init="random", max_iter=500, random_state=0).fit_transform(
        vectors
    )
    assert trustworthiness(vectors, compute_tsne(vectors, 10)) > trustworthiness(vectors, expected) - 0.02
