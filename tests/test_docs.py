"""The manual's commands and code run, its configs are valid, and its links resolve."""

import os
import random
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gramsweep
from gramsweep.settings.config import Config
from gramsweep.settings.yaml_file import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "config/README.md", *sorted(ROOT.glob("docs/*.md"))]
# Installers and scripts are not run here; .ci/run covers most of them.
EXCLUDED_PREFIXES = ("scripts/", "benchmarks/", ".ci/", "pip ", "micromamba ")
# A dry run is sufficient, because tests/sweep runs the workflow.
SHELL_PRELUDE = 'snakemake() { command snakemake --dry-run "$@"; }\n'
WORDS = ["the", "a", "king", "queen", "man", "woman", "rules", "walks", "land", "home"]


def extract_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def extract_script(page, language):
    """Concatenate the runnable lines of the page's code blocks in `language`."""
    lines = "".join(extract_blocks(page, language)).splitlines()
    return "\n".join(line for line in lines if not line.startswith(EXCLUDED_PREFIXES)).strip()


def extract_links(page):
    """Return the target and the anchor of each relative link."""
    return re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())


def parametrize_pages(extract):
    """Parametrize over the pages for which `extract` returns something to check."""
    pages = list(filter(extract, PAGES))
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """The files that the manual's examples read."""
    directory, rng = tmp_path_factory.mktemp("inputs"), random.Random(0)
    for name in ("corpus.txt", "more.txt"):
        (directory / name).write_text("".join(" ".join(rng.choices(WORDS, k=20)) + "\n" for _ in range(300)))
    sentences = (
        f"1\t{a}\t_\tX\t_\t_\t2\tdep\t_\t_\n2\t{b}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"
        for a in WORDS
        for b in WORDS
    )
    (directory / "treebank.conllu").write_text("".join(sentences) * 10)
    (directory / "pairs.tsv").write_text(
        "".join(f"{a}\t{b}\t{rng.random()}\n" for a in WORDS for b in WORDS if a < b)
    )
    model = gramsweep.train(directory / "corpus.txt", directory / "model.fifu", dims=12, buckets=10)
    for name in ("glove.txt", "a1.bin", "a2.bin", "b1.bin", "b2.bin"):
        model.save(directory / name, "text" if name.endswith("txt") else "word2vec")
    return directory


@parametrize_pages(lambda page: extract_script(page, "sh") or extract_script(page, "python"))
def test_commands_and_code_run(page, input_directory, tmp_path):
    directory = shutil.copytree(input_directory, tmp_path / "inputs")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shell_command = ["bash", "-ec", SHELL_PRELUDE + extract_script(page, "sh")]
    for command in (shell_command, [sys.executable, "-c", extract_script(page, "python")]):
        process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr


@parametrize_pages(lambda page: extract_blocks(page, "yaml"))
def test_configs_are_valid(page, tmp_path):
    for text in extract_blocks(page, "yaml"):
        (tmp_path / "config").write_text(text)
        config = Config.parse({"corpora": {"any": "any.txt"}} | read_yaml(tmp_path / "config"))
        assert config.parse_corpora() and config.expand_grids() and config.parse_report()
        assert len(config.parse_benchmarks()) == len(config.benchmarks)


@parametrize_pages(extract_links)
def test_links_resolve(page):
    for target, anchor in extract_links(page):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_settings_page_is_current():
    expected = runpy.run_path(str(ROOT / "docs/write_settings.py"))["render_page"]()
    assert (ROOT / "docs/settings.md").read_text() == expected
