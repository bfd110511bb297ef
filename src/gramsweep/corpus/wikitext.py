"""Converts MediaWiki markup to the prose that a reader of the page sees."""

import re
from collections.abc import Iterable, Mapping

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

_FILE, _CATEGORY = 6, 14
# Every wiki accepts these English names, besides the local ones in `siteinfo`.
CANONICAL_NAMESPACES = {
    **{"media": -2, "special": -1, "talk": 1, "user": 2, "project": 4, "file": _FILE, "image": _FILE},
    **{"mediawiki": 8, "template": 10, "help": 12, "category": _CATEGORY},
}
# `siteinfo` omits aliases, such as `Bild` for `Datei`, so files are also recognised by their extension.
_MEDIA_FILE = re.compile(
    r"(?i)[^:]+:.+\.(jpe?g|png|gif|svg|tiff?|webp|xcf|pdf|djvu|og[gav]|webm|mp3|wav|flac|mid)"
)
_INTERWIKI_PREFIX = re.compile(r"([a-z]{1,3}(-[a-z]+)*|simple|commons|meta|species|wik[a-z]+):(?!\s*$)")
_SKIPPED_TAGS = {
    *("ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "mapframe", "maplink"),
    *("math", "chem", "ce", "hiero", "score", "source", "syntaxhighlight", "templatedata", "style"),
    *("includeonly", "inputbox", "categorytree"),
}
_BLOCK_TAGS = {"p", "div", "center", "blockquote", "li", "dt", "dd"}
# Removed before parsing: an unbalanced pair of quotes would leave the markup around it unparsed, and the
# parser does not recognise an indented table.
_EMPHASIS_OR_TABLE_INDENT = re.compile(r"'{2,}|^:+ *(?=\{\|)", re.MULTILINE)
_BEHAVIOUR_SWITCH = re.compile(r"__(?!\d)\w+?__")
# Language conversion, as in -{zh-hans:A;zh-hant:B}-. The first variant is kept.
_VARIANTS = re.compile(r"-\{(?:([A-Za-z])\|)?\s*+(?:[a-z]{2}-[a-z]{2,4}:([^;{}]*+)[^{}]*+|([^{}]*+))\}-")


def normalise_prefix(prefix: str) -> str:
    return " ".join(prefix.replace("_", " ").casefold().split())


def find_namespace(title: str, namespaces: Mapping[str, int]) -> int:
    """Returns the number of the namespace of `title`, which is 0 for articles."""
    prefix, colon, _ = title.partition(":")
    return namespaces.get(normalise_prefix(prefix), 0) if colon else 0


def strip_markup(articles: Iterable[str], namespaces: Mapping[str, int]) -> str:
    """Returns the prose of `articles`, without templates, tables, references, files and categories."""
    parsed = (mwparserfromhell.parse(_EMPHASIS_OR_TABLE_INDENT.sub("", article)) for article in articles)
    prose = "".join(_render_code(code, namespaces) + "\n" for code in parsed)
    prose = _BEHAVIOUR_SWITCH.sub(lambda match: "" if match[0].isupper() else match[0], prose)
    return _VARIANTS.sub(lambda match: "" if match[1] in ("H", "T") else match[2] or match[3] or "", prose)


def _render_code(code: Wikicode, namespaces: Mapping[str, int]) -> str:
    return "".join(_render_node(node, namespaces) for node in code.nodes)


def _render_node(node: nodes.Node, namespaces: Mapping[str, int]) -> str:
    match node:
        case nodes.Text():
            return str(node.value)
        case nodes.Wikilink():
            return _render_link(node, namespaces)
        case nodes.HTMLEntity():
            return str(node.normalize()).encode(errors="ignore").decode()
        case nodes.Heading() | nodes.ExternalLink() if node.title:
            return _render_code(node.title, namespaces)
        case nodes.Tag() if (tag := str(node.tag).lower()) not in _SKIPPED_TAGS:
            contents = _render_code(node.contents, namespaces) if node.contents else " "
            return f" {contents} " if tag in _BLOCK_TAGS else contents
    return ""


def _render_link(link: nodes.Wikilink, namespaces: Mapping[str, int]) -> str:
    title = _render_code(link.title, namespaces).strip()
    # A leading colon makes a visible link of what would otherwise embed a file or assign a category.
    if find_namespace(title, namespaces) in (_FILE, _CATEGORY) or _MEDIA_FILE.fullmatch(title):
        return ""
    if link.text:
        return _render_code(link.text, namespaces)
    title = title.removeprefix(":")
    if find_namespace(title, namespaces) or _INTERWIKI_PREFIX.match(title):
        return ""
    return title.replace("_", " ")
