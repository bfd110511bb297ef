import base64
import json
import re
import shlex
from itertools import product

import jinja2
import pytest
from click.testing import CliRunner
from support.toy_models import WORDS, create_model, create_noisy_model
from support.toy_sweeps import MARKUP, read_section, read_table
from support.toy_task import WordNorm, write_word_list

import gramsweep
from gramsweep.cli import main
from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.tasks import TASKS
from gramsweep.report import RunRecord, Section
from gramsweep.report.methods import cite_reference
from gramsweep.report.neighbours import compute_stability, find_neighbours
from gramsweep.report.usage import list_commands

pytestmark = pytest.mark.usefixtures("skip_charts")


def test_page_opens_with_the_summary(results):
    summary = read_section(results, "summary")
    assert summary.startswith("dirgram is the best choice: it wins on")
    assert "dirgram wins on =1+1" in summary
    assert "1 run failed. The scores leave out @lost." in summary
    assert "Seed noise is unknown." in summary


def test_sections_describe_the_sweep(results):
    assert MARKUP not in (results / "report.html").read_text()
    assert f"@lost diverged {MARKUP} Log: logs/lost.log" in read_section(results, "failed")
    assert re.search(r"skipgram → dirgram \+[\d.]+ better", read_section(results, "effects"))
    assert "absent no vector" in read_section(results, "neighbours")
    provenance = read_section(results, "provenance")
    assert "my corpus.txt 1,234 tokens, digest c0ffee" in provenance
    assert "corpora: {toy: my corpus.txt}" in provenance
    benchmarks = read_section(results, "benchmarks")
    assert "case folded; unknown words skipped; answers among the first 300,000" in benchmarks
    assert re.search(r"rating from column 3; first item: word1=\w+, word2=\w+", benchmarks)
    assert "perplexity 5" in read_section(results, "maps")
    stability = dict(re.findall(r"(\w+gram) (\d+)%", read_section(results, "neighbours")))
    assert int(stability["dirgram"]) > 75 > 50 > int(stability["skipgram"])


def test_subwords_are_not_mentioned_for_models_without_them(grid_results):
    assert "built from subwords" not in (grid_results / "report.html").read_text().lower()


def test_effects_are_shown_per_model_with_their_verdicts(grid_results):
    rows = dict(re.findall(r"(\w+gram) 2 → 8 ([-+][\d.]+ \w+)", read_section(grid_results, "effects")))
    comparisons = read_table(grid_results, "comparisons").set_index(["a", "b", "benchmark"])
    for model, verdict in (("skipgram", "better"), ("structgram", "undecided"), ("dirgram", "better")):
        difference = -comparisons.difference[f"{model} context=2", f"{model} context=8", "pairs"]
        assert rows[model] == f"{100 * difference:+.1f} {verdict}"


def test_summary_lists_only_wins_that_have_a_verdict(sweep):
    del sweep.benchmarks[1:]
    for model, noise in (("a", 0.3), ("b", 0.31), ("c", 0.34), ("d", 1)):
        sweep.add_runs(noise, model=model)
    results = sweep.write_report()
    comparisons = read_table(results, "comparisons").query("verdict != 'undecided'")
    assert comparisons[["a", "b", "verdict"]].to_numpy().tolist() == [[name, "d", "a"] for name in "abc"]
    assert re.search("On pairs: [abc], [abc] and [abc] beat d.", read_section(results, "summary"))


def test_page_says_what_would_decide_each_undecided_comparison(grid_results):
    comparisons = read_table(grid_results, "comparisons").query("verdict == 'undecided'")
    verdicts = read_section(grid_results, "verdicts")
    assert verdicts.count("undecided: needs about") == (comparisons.remedy != "none").sum() > 0
    assert verdicts.count("undecided: too small to decide") == (comparisons.remedy == "none").sum()
    first = comparisons.query("remedy == 'items'").iloc[0]
    assert f"needs about {first.items_needed:,.0f} " in verdicts and first.items_needed > first.shared


def test_sixth_setting_is_in_every_section(grid_results):
    for name in ("leaderboard", "models", "verdicts", "benchmarks", "neighbours"):
        assert "6 dirgram context=2" in read_section(grid_results, name)
    assert "the best 3 of 6 settings" in read_section(grid_results, "maps")


def test_equal_settings_are_not_told_apart(sweep):
    sweep.add_runs(0.5, context=5)
    sweep.add_runs(0.5, context=10)
    summary = read_section(sweep.write_report(), "summary")
    assert summary.startswith("No setting can be told apart from another")
    assert "Nothing can be told apart on pairs, plurals and pos." in summary


def test_large_sweep_describes_leaders_and_says_which_settings_are_omitted(sweep):
    del sweep.benchmarks[1:]
    for dims, context in product((10, 300), range(1, 10)):
        sweep.add_runs(0.1 if dims == 300 else 3, seeds=(1, 2), dims=dims, context=context)
    results = sweep.write_report()
    assert read_section(results, "summary").startswith("All 9 settings with dims=300 are the best choices")
    assert "beats 9 of the other 17 settings. It is one of 9 leaders." in read_section(results, "summary")
    effects = read_section(results, "effects")
    assert re.search(r"10 → 300 \+[\d.]+ better in 9 of 9", effects)
    assert effects.count("undecided") == 2 * 8
    for name in ("verdicts", "charts", "neighbours"):
        assert "the best 8 of 18 settings" in read_section(results, name)


def test_only_the_best_settings_of_a_very_large_sweep_get_verdicts(sweep, monkeypatch):
    monkeypatch.setattr("gramsweep.report.results.MAX_COMPARED", 2)
    for noise in (3, 0.1, 1):
        sweep.add_runs(noise, seeds=[1], lr=noise)
    results = sweep.write_report()
    assert "Only the best 2 settings are compared." in read_section(results, "summary")
    assert "lr=3" in read_section(results, "leaderboard")
    assert "lr=3" not in (results / "comparisons.tsv").read_text()


def test_reference_limits_the_comparisons(sweep):
    for model, noise in (("cbow", 3), ("skipgram", 0.6), ("dirgram", 0.1)):
        sweep.add_runs(noise, model=model)
    results = sweep.write_report(reference="skipgram")
    comparisons = read_table(results, "comparisons")
    assert (len(comparisons), set(comparisons.b)) == (2 * 3, {"skipgram"})
    summary = read_section(results, "summary")
    assert summary.startswith("dirgram beats the reference, skipgram, on at least one benchmark")
    assert "dirgram beats skipgram. skipgram beats cbow." in summary
    assert re.search(r"cbow → dirgram \+[\d.]+ not tested", read_section(results, "effects"))
    assert "each setting with skipgram" in read_section(results, "paper")


def test_failed_reference_is_reported_and_all_pairs_are_compared(sweep):
    sweep.add_runs(0.1, model="a")
    sweep.add_runs(1, model="b")
    sweep.runs.append(RunRecord("lost", {"corpus": "toy", "model": "c"}, failure="diverged"))
    summary = read_section(sweep.write_report(reference="c"), "summary")
    assert summary.startswith("a is the best choice") and "Every run of the reference failed." in summary


def test_unequal_vocabularies_get_a_caveat(sweep):
    sweep.add_runs(0.5, mincount=1)
    sweep.add_runs(0.5, words=WORDS[:150], mincount=9)
    summary = read_section(sweep.write_report(), "summary")
    assert "Coverage differs on pairs, plurals and pos." in summary
    assert "set candidates to 150" in summary


def test_low_coverage_is_flagged(sweep):
    sweep.benchmarks = sweep.benchmarks[2:]
    sweep.add_runs(0.5, words=WORDS[:60])
    results = sweep.write_report()
    assert "Coverage is low on pos (20%)." in read_section(results, "summary")
    assert "only 20% covered" in read_section(results, "leaderboard")


def test_task_that_only_a_test_defines_gets_tables_and_verdicts(sweep, monkeypatch):
    monkeypatch.setitem(TASKS, WordNorm.name, WordNorm)
    sweep.benchmarks = [Benchmark.of(write_word_list(sweep.directory / "words.txt"), task=WordNorm.name)]
    sweep.add_runs(0.1, model="good")
    sweep.add_runs(1, model="poor")
    results = sweep.write_report()
    assert "good wins on words." in read_section(results, "summary")
    scores = read_table(results, "scores")
    assert set(scores.metric) == set(read_table(results, "comparisons").metric) == {"agreement"}
    benchmarks = read_section(results, "benchmarks")
    assert WordNorm.description in benchmarks and "Squared cosine Constant vector control" in benchmarks
    assert f"good {100 * scores.score[:3].mean():.1f} {100 * scores.constant[0]:.1f} 300" in benchmarks


def test_extra_section_gets_a_link_and_methods_sentence(sweep, monkeypatch):
    loaders = [
        jinja2.DictLoader({"extra.html": "<p>{{ word }}</p>"}),
        jinja2.PackageLoader("gramsweep.report"),
    ]
    monkeypatch.setattr("gramsweep.report.page.PackageLoader", lambda _: jinja2.ChoiceLoader(loaders))
    sweep.add_runs(0.5, seeds=[1])
    methods = f"We tuned{cite_reference('Akiba et al. 2019')}."
    results = sweep.write_report(sections=[Section("extra", "Extra", {"word": MARKUP}, methods=methods)])
    assert read_section(results, "extra") == f"Extra {MARKUP}"
    assert '<a href="#extra">' in (results / "report.html").read_text()
    assert "We tuned (Akiba et al. 2019)." in read_section(results, "paper")
    assert "akiba2019optuna" in (results / "references.bib").read_text()


def test_report_needs_neither_benchmarks_nor_finished_runs(sweep):
    sweep.runs.append(RunRecord("lost", {"model": "cbow"}, failure="diverged"))
    assert read_section(sweep.write_report(), "summary").startswith("No run finished.")
    sweep.benchmarks.clear()
    sweep.add_runs(0.5, model="skipgram")
    results = sweep.write_report()
    assert read_section(results, "summary").startswith("No benchmark was given")
    assert (results / "scores.tsv").read_text().count("\n") == 1


def test_page_names_the_seed_with_the_highest_mean_score(results):
    scores = read_table(results, "scores").query("metric != '3cosmul'").groupby("run").score.mean()
    best = read_table(results, "runs").set_index("run").loc[scores[["run0", "run1", "run2"]].idxmax()]
    assert f"skipgram seed {best.seed:.0f} {best.path}" in read_section(results, "models")


def test_commands_load_query_and_reproduce_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus, path = tmp_path / "-my corpus.txt", tmp_path / "it's $HOME.fifu"
    corpus.write_text("-a b c d\n" * 50)
    gramsweep.train(corpus, dims=4, epochs=1, subwords="none", discard=1, threads=1).save(path)
    run = RunRecord("run", {"seed": 1}, path, corpus_paths=[corpus.name])
    code, *commands = list_commands(run, "-a").values()
    exec(code, namespace := {})
    assert len(namespace["model"]) == 4
    results = [CliRunner().invoke(main, shlex.split(command)[1:]) for command in commands]
    assert [result.exit_code for result in results] == [0, 0]


def test_large_table_is_linked_instead_of_embedded(sweep, monkeypatch):
    monkeypatch.setattr("gramsweep.report.output.MAX_EMBEDDED_BYTES", 500)
    sweep.add_runs(0.5)
    page = (sweep.write_report() / "report.html").read_text()
    assert '<a href="scores.tsv" download>' in page
    embedded = re.search(r'base64,([^"]*)" download="comparisons.tsv"', page)[1]
    assert base64.b64decode(embedded) == (sweep.directory / "results/comparisons.tsv").read_bytes()


def test_search_words_limits_the_search_index(sweep):
    sweep.add_runs(0.5)
    page = (sweep.write_report(search_words=20, words=["one149"]) / "report.html").read_text()
    index = json.loads(re.search('id="search-index">(.*?)</script>', page)[1])
    queries = index["words"][: index["queryCount"]]
    assert queries[:20] == WORDS[:20] and "one149" in queries and "many149" not in queries


def test_neighbours_and_stability_agree_with_similar():
    models = create_noisy_model(0.3, 1), create_noisy_model(0.3, 2)
    lists = [find_neighbours(model, ["one1", "absent"]) for model in models]
    assert lists == [{"one1": [word for word, _ in model.similar("one1")]} for model in models]
    assert (
        compute_stability(lists, ["one1", "absent"])
        == len(set(lists[0]["one1"]) & set(lists[1]["one1"])) / 10
    )
    assert compute_stability([find_neighbours(create_model(a=[1, 0], b=[0, 1]), ["a"])] * 2, ["a"]) == 1
