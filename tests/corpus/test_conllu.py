import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.corpus.conllu import NO_HEAD, Sentence, parse_sentences, read_sentences
from gramsweep.corpus.lines import iterate_numbered_lines
from gramsweep.errors import InputError


def format_row(word_id, form, tag="_", head="_", relation="_"):
    return f"{word_id}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"


TREEBANK = "".join(
    [
        "# text = Zum 10 000\n",
        format_row("1-2", "Zum"),
        format_row(1, "Zu", "ADP", 3, "case"),
        format_row(2, "dem", "DET", 3, "det"),
        format_row(3, "10 000", "NUM", 0, "root"),
        format_row("3.1", "geht", "VERB"),
        "\n",
        format_row(1, "#", "SYM"),
        format_row(2, "null", "X", 0, "root"),
    ]
)
SENTENCES = [
    Sentence(["Zu", "dem", "10 000"], ["ADP", "DET", "NUM"], [3, 3, 0], ["case", "det", "root"]),
    Sentence(["#", "null"], ["SYM", "X"], [NO_HEAD, 0], ["_", "root"]),
]


@pytest.mark.parametrize(
    "content",
    [
        *(TREEBANK.replace("\n", line_end).encode() for line_end in ("\n", "\r\n", "\r", " \n", "\n\n")),
        TREEBANK.replace("\n\n", "\n").rstrip().encode(),
        TREEBANK.replace("\n\n", "\n\n\ufeff").encode("utf-8-sig"),
        lzma.compress(TREEBANK.encode()),
    ],
    ids=range(8),
)
def test_file_variants_parse_to_the_same_sentences(tmp_path, content):
    (tmp_path / "treebank").write_bytes(content)
    assert list(read_sentences(tmp_path / "treebank")) == SENTENCES


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (format_row(3, "x", head=99), "line 10: the head is '99'; it must be 0 to 3"),
        (format_row(3, "x", head=-1), "line 10: the head is '-1'"),
        (format_row(3, "x", head=3), "line 10: word 3 is its own ancestor"),
        (
            format_row(3, "x", head=4) + format_row(4, "y", head=5) + format_row(5, "z", head=4),
            "line 11: word 4 is its own ancestor",
        ),
        (format_row(5, "x"), "line 10: the id is '5' but 3 was expected"),
        (format_row(3, "x").replace("\t", " "), "line 10: CoNLL-U has 10 columns separated by tabs, not 1"),
    ],
)
def test_invalid_row_raises_input_error_with_line_number(rows, message):
    with pytest.raises(InputError, match=f"treebank, {message}"):
        list(parse_sentences([TREEBANK + rows], "treebank"))


@given(st.lists(st.integers(0, 6), min_size=6, max_size=6))
def test_heads_are_rejected_if_and_only_if_they_contain_a_cycle(heads):
    ancestors = list(heads)
    for _ in heads:
        ancestors = [position and heads[position - 1] for position in ancestors]
    text = [format_row(position, "x", head=head) for position, head in enumerate(heads, 1)]
    if any(ancestors):
        with pytest.raises(InputError, match="its own ancestor"):
            list(parse_sentences(text, "treebank"))
    else:
        assert [sentence.heads for sentence in parse_sentences(text, "treebank")] == [heads]


@given(st.lists(st.text("ab\r\n", max_size=4)))
def test_line_numbers_do_not_depend_on_chunk_boundaries(chunks):
    expected = [(number, line) for number, line in enumerate("".join(chunks).splitlines(), 1) if line]
    assert [(number, line) for number, line in iterate_numbered_lines(chunks, "text") if line] == expected


def test_real_treebank_has_its_published_word_count(shared):
    sentences = read_sentences(shared / "data/ud/en_ewt-ud-dev.conllu.xz")
    assert sum(len(sentence.forms) for sentence in sentences) == 25_147
