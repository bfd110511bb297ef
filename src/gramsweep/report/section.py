"""The parts that a page is assembled from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Chart:
    """A rendered figure. The page embeds the SVG; both formats are written as `name` with their suffix."""

    name: str
    title: str
    svg: bytes
    pdf: bytes


@dataclass(frozen=True)
class Section:
    """A section of the page, and its entry in the table of contents.

    The template `templates/<name>.html` renders the body from `context`, `charts` and the variables that
    `page.render_page` shares. `name` is also the HTML id.
    """

    name: str
    title: str
    context: Mapping[str, Any] = field(default_factory=dict)
    charts: Sequence[Chart] = ()
    methods: str = ""  # sentences for the methods paragraph; `methods.cite_reference` marks a citation
    tables: Sequence[str] = ()  # further files in the output directory to offer for download
