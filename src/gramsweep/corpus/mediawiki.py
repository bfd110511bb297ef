"""Extracts the prose of the articles in a MediaWiki XML dump."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from xml.etree import ElementTree

from gramsweep.corpus.sentences import batch_strings
from gramsweep.corpus.wikitext import CANONICAL_NAMESPACES, find_namespace, normalise_prefix, strip_markup
from gramsweep.errors import InputError
from gramsweep.parallel import create_process_pool, map_in_order

_REDIRECT = re.compile(r"\s*#REDIRECT", re.IGNORECASE)


def extract_articles(chunks: Iterable[str], name: str, threads: int) -> Iterator[str]:
    """Yields the prose of the last revision of each page in the main namespace, except redirects."""
    namespaces = dict(CANONICAL_NAMESPACES)
    # `siteinfo` precedes the pages, so `namespaces` is complete before the first batch is sent to a worker.
    batches = batch_strings(_iterate_wikitext(chunks, name, namespaces))
    return map_in_order(partial(strip_markup, namespaces=namespaces), batches, threads, create_process_pool)


def _iterate_wikitext(chunks: Iterable[str], name: str, namespaces: dict[str, int]) -> Iterator[str]:
    """Yields the wikitext of each article, and adds the entries of `siteinfo` to `namespaces`."""
    parser: ElementTree.XMLPullParser[ElementTree.Element] = ElementTree.XMLPullParser(["start", "end"])
    root, wikitext = None, ""
    try:
        for chunk in chunks:
            parser.feed(chunk)
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, ElementTree.Element)
                root = element if root is None else root
                match event, element.tag.rpartition("}")[2]:
                    case "end", "namespace" if element.text:
                        namespaces[normalise_prefix(element.text)] = int(element.get("key", "1"))
                    case "end", "revision":
                        wikitext = element.findtext("{*}text", "")
                        element.clear()
                    case "end", "page":
                        if _is_article(element, wikitext, namespaces):
                            yield wikitext
                        root.clear()
                        wikitext = ""
        parser.close()
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(
            f"{name}: {error}; `layout: mediawiki` needs a complete MediaWiki XML dump"
        ) from None


def _is_article(page: ElementTree.Element, wikitext: str, namespaces: Mapping[str, int]) -> bool:
    # Dumps from before 2012 have no `ns` element, and the oldest have no `redirect` element.
    namespace = page.findtext("{*}ns") or find_namespace(page.findtext("{*}title", ""), namespaces)
    return int(namespace) == 0 and page.find("{*}redirect") is None and not _REDIRECT.match(wikitext)
