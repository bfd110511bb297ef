"""The style of all figures, and their rendering as SVG and PDF."""

import contextlib
import io
import logging
import re
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager, style
from matplotlib.artist import Artist
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from gramsweep.report.section import Chart

log = logging.getLogger(__name__)

COLUMN_WIDTH = 3.3  # inches: one column of a two-column paper
# From the palette of Okabe and Ito for colour-blind readers. The markers also distinguish the series.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#8a8a8a")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "p")
LEGEND_ROW_HEIGHT = 0.145  # inches

_FONT = "DejaVu Sans"
_LEGEND_LINE_LENGTH = 50  # characters
_STYLE: dict[str, Any] = {
    "font.family": [_FONT, "sans-serif"],
    "font.size": 7.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "#e3e6ea",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gramsweep",
    "pdf.fonttype": 42,  # TrueType: publishers reject Type 3 fonts.
}


def render_chart(name: str, title: str, draw: Callable[[Figure], object], height: float) -> Chart:
    """Call `draw` once on a figure of column width and `height` inches, and render both formats."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # `_add_fallback_fonts` reports missing glyphs once.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((COLUMN_WIDTH, height), dpi=72, layout="constrained")
        FigureCanvasSVG(figure)  # Text is measured as the SVG renderer does.
        draw(figure)
        texts = figure.findobj(Text)
        for text in texts:
            # A ligature makes the PDF embed its font a second time, which is the slowest step.
            text.set_fontfeatures(["-liga"])
        _add_fallback_fonts([text for text in texts if not re.fullmatch("[ -~]*", text.get_text())])
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)  # With any engine, even "none", each `savefig` draws twice.
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Chart(name, title, svg.getvalue(), pdf.getvalue())


def get_series_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def shorten_text(text: str, max_length: int) -> str:
    """Replace the middle of a long text with an ellipsis; labels often differ only at their end."""
    half = (max_length - 1) // 2
    return text if len(text) <= max_length else f"{text[:half]}…{text[-half:]}"


def _wrap_label(label: str) -> list[str]:
    return textwrap.wrap(shorten_text(label, 3 * _LEGEND_LINE_LENGTH), _LEGEND_LINE_LENGTH) or [""]


def _count_legend_columns(labels: Sequence[str]) -> int:
    return max(min(56 // (max(map(len, labels)) + 6), len(labels)), 1)


def compute_legend_height(labels: Sequence[str]) -> float:
    """Return the height in inches of the legend that `add_legend` draws."""
    line_count = sum(len(_wrap_label(label)) for label in labels)
    return 0.1 + LEGEND_ROW_HEIGHT * -(-line_count // _count_legend_columns(labels))


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    figure.legend(
        handles,
        ["\n".join(_wrap_label(label)) for label in labels],
        loc="outside lower center",
        ncols=_count_legend_columns(labels),
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1,
        borderpad=0,
    )


def _add_fallback_fonts(texts: list[Text]) -> None:
    """Make each text valid in XML, and add installed fonts for the characters that `_FONT` lacks."""
    for text in texts:
        text.set_text(re.sub("[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text.get_text()))
    characters = {character for text in texts for character in text.get_text() if not character.isspace()}
    if fonts := _find_fallback_fonts(frozenset(characters)):
        for text in texts:
            text.set_fontfamily([_FONT, *(font.name for font in fonts), "sans-serif"])
        if not all(font.fname.lower().endswith(".ttf") for font in fonts):
            # Type 42 cannot embed the CFF outlines of OpenType fonts such as Noto CJK.
            matplotlib.rcParams["pdf.fonttype"] = 3


@cache
def _find_fallback_fonts(characters: frozenset[str]) -> list[font_manager.FontEntry]:
    def find_missing(path: str, required: frozenset[str]) -> frozenset[str]:
        font = FT2Font(path)
        return frozenset(character for character in required if not font.get_char_index(ord(character)))

    missing, fonts = find_missing(font_manager.findfont(_FONT), characters), []
    # Regular sans-serif fonts first. Last Resort has only placeholder glyphs.
    for entry in sorted(
        (entry for entry in font_manager.fontManager.ttflist if missing and "Last Resort" not in entry.name),
        key=lambda entry: (
            entry.style != "normal",
            entry.weight != 400,
            "Sans" not in entry.name,
            entry.fname,
        ),
    ):
        with contextlib.suppress(OSError):  # matplotlib's cache may list a font that was uninstalled.
            if missing and (remaining := find_missing(entry.fname, missing)) != missing:
                missing = remaining
                fonts.append(entry)
    if missing:
        log.warning("No installed font has %r, so PDF figures show a box for it.", min(missing))
    return fonts
