"""The page in Chromium, offline, at three widths and by keyboard."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from support.toy_models import WORDS
from support.toy_sweeps import MARKUP, ToySweep, read_table

import gramsweep
from gramsweep.report import RunRecord

sync_api = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

# Returns the words that are split across lines, other than paths and other very long ones.
FIND_BROKEN_WORDS = r"""() => {
  const broken = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.closest("script, pre, code") || /\S{29}/.test(node.data)) continue;
    for (const match of node.data.matchAll(/\p{L}{2,}/gu)) {
      const range = new Range();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(match[0]);
    }
  }
  return broken;
}"""
# Returns the lowest WCAG contrast ratio of any text against the nearest opaque background.
MEASURE_CONTRAST = r"""() => {
  const parseColour = (colour) => colour.match(/[\d.]+/g).map(Number);
  const getLuminance = (colour) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const value = colour[index] / 255;
    return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const getBackground = (element) => {
    const colour = parseColour(getComputedStyle(element).backgroundColor);
    return colour.length === 3 ? colour : getBackground(element.parentElement);
  };
  return Math.min(...[...document.querySelectorAll("body *")].map((element) => {
    const colour = parseColour(getComputedStyle(element).color);
    const ratio = getLuminance(getBackground(element)) / getLuminance(colour);
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        arguments = [
            "--disable-background-networking",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a copy of the page without its directory, and fail on any console message or other request."""
    context, events = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))

    def open_page(directory, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(shutil.copy(directory / "report.html", tmp_path / "report.html").as_uri())
        return page

    yield open_page
    context.close()
    assert events == []


@pytest.fixture(scope="module")
def subword_results(tmp_path_factory):
    """Trained models with and without subwords, a failed run, a baseline, a probe and a reference."""
    sweep = ToySweep(tmp_path_factory.mktemp("subwords"))
    sentences = np.random.default_rng(0).choice(WORDS[:240], (300, 10)).tolist()
    for keys in ({"subwords": "buckets", "buckets": 10}, {"subwords": "none"}):
        for seed in (1, 2):
            model = gramsweep.train(
                sentences, dims=8, epochs=1, mincount=1, discard=1, seed=seed, threads=1, **keys
            )
            sweep.add_model(model, {"corpus": "toy", "seed": seed, **keys}, seconds=1.5)
    sweep.runs.append(RunRecord("lost-" * 12, {"corpus": "toy", "subwords": "ngrams"}, failure="diverged"))
    sweep.add_runs(0.2, seeds=[1], label="published vectors")
    return sweep.write_report(reference="subwords=none", words=["one149"], perplexities=(5,))


@pytest.mark.parametrize("sweep_name", ["results", "grid_results", "subword_results"])
def test_layout_fits_three_widths(open_report, request, sweep_name):
    page = open_report(request.getfixturevalue(sweep_name))
    page.evaluate("document.querySelectorAll('details').forEach((details) => (details.open = true))")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.evaluate(MEASURE_CONTRAST) >= 4.5
    for width, maps_per_row in ((1280, 3), (640, 1), (390, 1)):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(FIND_BROKEN_WORDS) == []
        boxes = [image.bounding_box() for image in page.locator("#maps img").all()]
        assert len({box["x"] for box in boxes}) == maps_per_row and min(box["width"] for box in boxes) >= 317
        clipped = page.locator(".scroll").evaluate_all(
            "(all) => all.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.ariaLabel)"
        )
        assert bool(clipped) == (width < 1280) or width == 640, clipped


def test_user_text_is_not_run_as_markup(open_report, results):
    page = open_report(results)
    assert (page.locator("h1").text_content(), page.locator("script").count()) == (MARKUP, 2)
    assert page.locator("#search-status").text_content() == f"Neighbours of “{MARKUP}”"


def test_contents_and_sorting_work_by_keyboard(open_report, results):
    page = open_report(results)
    for section in page.locator("section").evaluate_all(
        "(sections) => sections.map((section) => section.id)"
    ):
        page.keyboard.press("Tab")
        assert page.locator(":focus").get_attribute("href") == f"#{section}"

    def sort_column(index, key):
        page.keyboard.press(key)
        return page.locator("#leaderboard tbody tr").evaluate_all(
            f"(rows) => rows.map((row) => row.cells[{index}].dataset.value)"
        )

    for _ in range(2):
        page.keyboard.press("Tab")
    assert sort_column(0, "Enter") == [f"a|b_&{MARKUP}", "dirgram", "skipgram", "structgram"]
    for _ in range(3):
        page.keyboard.press("Tab")
    descending, ascending = (list(map(float, sort_column(3, key))) for key in ("Enter", "Space"))
    assert ascending == sorted(ascending) == descending[::-1]

    page.locator("nav a[href='#verdicts']").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert "dirgram" in page.locator("#verdicts details[open] tr.better").first.inner_text()


@pytest.mark.parametrize("width", [1280, 390])
def test_search_marks_the_neighbours_that_all_seeds_share(open_report, grid_results, width):
    page = open_report(grid_results, width)
    page.locator("nav a[href='#neighbours']").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type(" ONE42 \n")
    paths = read_table(grid_results, "runs").query("setting == 'dirgram context=8'").path
    lists = {path: [word for word, _ in gramsweep.load(path).similar("one42")] for path in paths}
    selected = page.locator(".model summary", has_text="dirgram context=8").locator("code").text_content()
    row = page.locator("#search-results dt:has-text('dirgram context=8') + dd")
    assert row.text_content().split(", ") == lists[selected]
    assert set(row.locator("mark").all_text_contents()) == set.intersection(*map(set, lists.values()))
    assert 0 < row.locator("mark").count() < 10
    page.keyboard.type("x")
    assert "not among the words" in page.locator("#search-status").text_content() and not row.text_content()


def test_subwords_give_neighbours_and_coverage_to_unknown_words(open_report, subword_results):
    page = open_report(subword_results)
    assert page.locator("#search-results dt:has-text('subwords=none') + dd").text_content() == "no vector"
    assert page.locator("#search-results dt:has-text('subwords=buckets') + dd > *").count() == 10
    assert "20% subwords" in page.locator("#leaderboard tr", has_text="subwords=buckets").text_content()
    assert "unknown words built from subwords" in page.locator("#benchmarks").text_content()


def test_tables_and_figures_download_by_keyboard(open_report, grid_results):
    page = open_report(grid_results)
    for name in ("comparisons.tsv", "leaderboard.tex", "figures/effect-context.svg"):
        with page.expect_download() as download:
            page.locator(f"a[download='{name.rpartition('/')[2]}']").press("Enter")
        assert download.value.path().read_bytes() == (grid_results / name).read_bytes()
    assert ElementTree.parse(download.value.path()).getroot().tag.endswith("svg")
