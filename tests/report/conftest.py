from pathlib import Path

import pytest
from support.toy_models import WORDS
from support.toy_sweeps import MARKUP, ToySweep

from gramsweep.report import RunRecord
from gramsweep.report.section import Chart


@pytest.fixture
def sweep(tmp_path):
    return ToySweep(tmp_path)


@pytest.fixture
def skip_charts(monkeypatch):
    """Do not draw figures, which take most of a small report's time."""
    monkeypatch.setattr(
        "gramsweep.report.charts.render_chart", lambda name, title, *_: Chart(name, title, b"", b"")
    )


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """A clear winner, two equal settings, a failed run and a baseline, with names that look like code."""
    sweep = ToySweep(tmp_path_factory.mktemp("sweep"))
    sweep.rename_benchmark(0, "=1+1")
    words = [*WORDS[:100], MARKUP, *WORDS[101:]]
    for model, noise in (("skipgram", 0.7), ("dirgram", 0.1), ("structgram", 0.7)):
        sweep.add_runs(noise, words=words, model=model, dims=16, target_size=None)
    settings = {"corpus": "toy", "seed": 4, "model": "dirgram", "dims": 16}
    sweep.runs.append(RunRecord("@lost", settings, failure=f"diverged {MARKUP}", log=Path("logs/lost.log")))
    sweep.add_runs(3, seeds=[1], label=f"a|b_&{MARKUP}")
    config = {"corpora": {"toy": "my corpus.txt"}, "report": {"title": MARKUP}}
    return sweep.write_report(config=config, title=MARKUP, words=(MARKUP, "absent"), perplexities=(5,))


@pytest.fixture(scope="session")
def grid_results(tmp_path_factory):
    """Three models, two contexts and two seeds. A wider context helps all models but structgram."""
    sweep = ToySweep(tmp_path_factory.mktemp("grid"))
    for model, noises in (("skipgram", (0.9, 0.1)), ("structgram", (0.5, 0.5)), ("dirgram", (1.2, 0.2))):
        for context, noise in zip((2, 8), noises, strict=True):
            sweep.add_runs(noise, seeds=(1, 2), model=model, context=context, subwords="none")
    return sweep.write_report(perplexities=(10,))
