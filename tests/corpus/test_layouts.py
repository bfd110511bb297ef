import io
import json
import subprocess
import sys
import textwrap
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.errors import InputError, SettingsError

corpora = st.lists(st.lists(st.sampled_from(["a", "b", "c", "é" * 9]), min_size=1, max_size=12), min_size=1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_json_lines(read_corpus, line_end):
    bodies = ["one\u2028two\nthree", None, ["null", "007"]]
    rows = line_end.join(json.dumps({"doc": {"body": body}}, ensure_ascii=False) for body in bodies)
    actual = read_corpus(rows.encode("utf-8-sig"), layout="jsonl", json_field="doc.body")
    assert actual == "one two\nthree\nnull 007\n"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b'{"Text": "a"}', "line 2: no field 'text' .* did you mean 'Text'"),
        (b'{"text": 5}', "line 2: 'text' is 5"),
        (b'{"text": "a"', "line 2: not JSON"),
        (b"[1]", "line 2: no object contains"),
        (b"[" * 5000, "line 2: not JSON"),
    ],
    ids=["field", "type", "truncated", "array", "nested"],
)
def test_invalid_json_raises_input_error_with_line_number(read_corpus, row, message):
    with pytest.raises(InputError, match=message):
        read_corpus(b'{"text": "a"}\r\n' + row, layout="jsonl")


@pytest.mark.parametrize(
    ("name", "content", "layout"),
    [
        ("corpus", '{"text": "a"}\n', "jsonl"),
        ("corpus", "<mediawiki> </mediawiki>\n", "mediawiki"),
        ("corpus.CSV", "session;item\n1;a\n", "table"),
        ("corpus", "PAR1\x15\x04\n", "table"),
    ],
)
def test_structured_file_needs_an_explicit_layout(read_corpus, name, content, layout):
    with pytest.raises(InputError, match=f"set `layout: {layout}`"):
        read_corpus(content.encode(), name=name)
    assert read_corpus(content.encode(), name=name, layout="text") == content


def test_csv_suffix_without_delimiters_is_plain_text(read_corpus):
    assert read_corpus(b"1 2 3\na , b\n", name="walks.csv") == "1 2 3\na , b\n"


DUMP = b"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">
<page><title>A</title><ns>0</ns><revision><text>old</text></revision><revision><text>{{Infobox|a={{b}}}}
'''Cats''' are [[Mammal|mammals]]&lt;ref&gt;Doe&lt;/ref&gt; &amp;amp; [[pet]]s.[[File:Cat.jpg|thumb|A cat]]
== Care ==
{|
| cell
|}
* See [http://example.org the guide]&lt;!-- note --&gt;
[[Category:Cats]]</text></revision></page>
<page><title>B</title><ns>0</ns><redirect title="A"/><revision><text>#REDIRECT</text></revision></page>
<page><title>Talk:A</title><ns>1</ns><revision><text>chat</text></revision></page>
</mediawiki>"""


def create_dump(pages):
    namespaces = {0: "", 1: "Thảo luận", 6: "Tập tin", 12: "Trợ giúp", 14: "Thể loại"}
    siteinfo = "".join(f'<namespace key="{key}">{name}</namespace>' for key, name in namespaces.items())
    body = "".join(
        f"<page><title>{title}</title><revision><text>{escape(wikitext)}</text></revision></page>"
        for title, wikitext in pages.items()
    )
    return f"<mediawiki><siteinfo><namespaces>{siteinfo}</namespaces></siteinfo>{body}</mediawiki>".encode()


@pytest.mark.parametrize("threads", [1, 2])
def test_mediawiki_yields_the_prose_of_articles(read_corpus, threads):
    assert read_corpus(DUMP, threads, layout="mediawiki") == "Cats are mammals & pets.\nCare\nSee the guide\n"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[[Thể loại:Chó]][[thể_loại : Chó|key]][[Category: Dogs]][[ CATEGORY:Dogs]]", ""),
        ("[[File: a.jpg|thumb|250px|x]][[Tập tin:a|nhỏ|a [[b]] c]][[Hình:a.PNG|nhỏ|x]]", ""),
        ("[[de:Hund]][[zh-min-nan:Káu]][[Trợ giúp:Mục lục]][[:Category:Dogs]]", ""),
        (
            "[[:Category:Dogs|dogs]] [[wikt:cat|cats]] [[Trợ giúp:A|help]] [[:File:a.jpg|photo]]",
            "dogs cats help photo",
        ),
        (
            "[[Star Wars: Andor]] [[Mission:Impossible]] [[2:1 ratio|ratio]]",
            "Star Wars: Andor Mission:Impossible ratio",
        ),
        ("__NOTOC__ __БЕЗ_ОГЛАВЛЕНИЯ__ __init__ <chem>H2O</chem>", "__init__"),
        ("one<br>two<div>three</div>four", "one two three four"),
        ("-{zh-hans:计算机;zh-hant:電腦}- -{GNU}- -{H|zh-cn:a;zh-tw:b}-", "计算机 GNU"),
        ("\n:{| class=wikitable\n| cell\n|}\n", ""),
    ],
)
def test_wiki_markup_is_removed_and_prose_is_kept(read_corpus, markup, expected):
    actual = read_corpus(create_dump({"A": f"start {markup} end"}), layout="mediawiki")
    assert actual.split() == ["start", *expected.split(), "end"]


@pytest.mark.parametrize("threads", [1, 2])
def test_dump_without_ns_elements_uses_the_title_prefix(read_corpus, threads):
    pages = {"A: B": "kept[[Thể loại:Chó|x]]", "Thảo luận:A": "talk", "C": "#redirect [[A]]"}
    assert read_corpus(create_dump(pages), threads, layout="mediawiki") == "kept\n"


def test_truncated_dump_raises_input_error(read_corpus):
    with pytest.raises(InputError, match="complete MediaWiki XML dump"):
        read_corpus(DUMP[:-20], layout="mediawiki")


def test_worker_processes_run_from_a_script_without_a_main_guard(tmp_path):
    (tmp_path / "dump.xml").write_bytes(DUMP)
    (tmp_path / "script.py").write_text(
        "import multiprocessing, gramsweep\n"
        "multiprocessing.set_start_method('forkserver')\n"
        "options = dict(layout='mediawiki', threads=2, mincount=1, discard=1, subwords='none')\n"
        "print(len(gramsweep.train('dump.xml', **options)))\n"
    )
    result = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert result.stdout == "9\n"


@given(corpora, st.integers(10, 30), st.sampled_from(["\n", "\r\n", "\r", " \n"]))
def test_wrapped_paragraphs_are_unwrapped(read_corpus, lines, width, line_end):
    wrapped = "\n\n".join(textwrap.fill(" ".join(line), width) for line in lines)
    expected = "".join(" ".join(line) + "\n" for line in lines)
    assert read_corpus(wrapped.replace("\n", line_end).encode(), layout="paragraphs") == expected
    assert read_corpus(io.StringIO(wrapped), layout="paragraphs") == expected


def test_encoding_of_a_python_iterable_raises_settings_error(read_corpus):
    with pytest.raises(SettingsError, match="encoding: has no effect"):
        read_corpus([["a"]], encoding="cp1252")
