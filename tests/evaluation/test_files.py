import csv
import gzip
import io
import random
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gramsweep.errors import InputError, SettingsError
from gramsweep.evaluation import Benchmark
from gramsweep.evaluation.readers import analogies
from gramsweep.io.tables import parse_number

PAIRS = [("null", "NA", 7.35), ("007", "nan", 10.0), ("Straße", "7", -0.5), ("tiger", "cat", 1.0)]
CLEAN = "null\tNA\t7.35\n007\tnan\t10\nStraße\t7\t-0.5\ntiger\tcat\t1\n"
QUESTIONS = [
    ("one two", "null", "NA", "007", "7"),
    ("one two", "a", "b", "c", "d"),
    ("x", "km/h", "f", "g", "h"),
]
SECTIONS = ": one two\nnull NA 007 7\na b c d\n: x\nkm/h f g h\n"


def read_items(directory, content, name="benchmark.txt", **settings):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_items(path, **settings)


def load_items(path, **settings):
    return list(zip(*Benchmark.of(path, **settings).load().task.describe_items().values(), strict=True))


def format_rows(template):
    return "".join(
        template.format(*line.split("\t"), n=n) + "\n" for n, line in enumerate(CLEAN.splitlines())
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace("\t", separator) for separator in (",", ";", "|", ":", " ", "   ", ", ", " \t ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "  \n", "\n\n", "\n\t\t\n", "\t\t\n")),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Word 1\tWord 2\tHuman (mean)\n" + CLEAN,
        "Word 1 Word 2 Human (mean)\n" + CLEAN.replace("\t", " "),
        "left\tright\tjudgement\n" + CLEAN,
        "My pairs, spring 2026\n\nWORD1;WORD2;SCORE\n" + CLEAN.replace("\t", ";").replace(".", ","),
        "Word pairs 2026\nword1 word2 score\n" + CLEAN.replace("\t", " "),
        "Word 1, Word 2, Human (mean)\n" + CLEAN.replace("\t", ", "),
        "sep=;\n" + CLEAN.replace("\t", ";"),
        "# From 3 raters\n# a\tb\t5\n" + CLEAN + "# The end\n",
        "Our pairs\n" + "# Cite us: A, B, 2021, p. 7\n" * 300 + "#\nword1\tword2\tscore\n" + CLEAN,
        format_rows('"{}","{}","{}"'),
        format_rows('"{}" "{}" {}'),
        format_rows("\t{}\t{}\t{}"),
        "Word1,Word2,r1,r2,r3,Average Score\n" + format_rows("{},{},1,2,3,{}"),
        "word1,word2,n_raters,mean\n" + format_rows("{},{},12,{}"),
        "word1,word2,score_sd,avg_rating\n" + format_rows("{},{},0.5,{}"),
        "Word 1,Word 2,Human (mean),1,2\n" + format_rows("{},{},{},3,4"),
        "Word 1 Word 2 Human (mean) 1 2\n" + format_rows("{} {} {} 3 4"),
        "left,right,Human (mean),1,2\n" + format_rows("{},{},{},3,4"),
        '"word1" "word2" "score"\n' + format_rows('"1{n}" "{}" "{}" {}'),
        "left\tright\tvalue\n" + format_rows("1{n}\t{}\t{}\t{}"),
        ",word1,word2,score\n" + format_rows("{n},{},{},{}") + "252,,,\n",
        format_rows("{n},{},{},{}") + "252,,,\n",
        "word1,word2,score1,score2,Average Score (0-10)\n" + format_rows("{},{},1,2,{}"),
        "word1,word2,ratings,score\n" + format_rows("{},{},12,{}"),
        "0,1,2\n" + format_rows("{},{},{}"),
        ",0,1,2\n" + format_rows("{n},{},{},{}"),
        format_rows("{n}\t{}\t{}\t{}"),
        format_rows("{2}\t{0}\t{1}"),
        ",word1,word2,similarity\n" + format_rows("{n},{},{},{}"),
        "pos,word2,word1,raters,score\n" + format_rows("N,{1},{0},12,{2}"),
    ],
)
def test_pairs_are_equal_in_every_layout(tmp_path, text):
    assert read_items(tmp_path, text) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        SECTIONS,
        "\ufeff" + SECTIONS.replace("\n", " \r\n\r\n"),
        SECTIONS.replace("\n", "\r"),
        "Analogies that I wrote down\n# A comment\n" + SECTIONS,
        ":one two,,,\nnull,NA,007,7\na,b,c,d\n: x,,,\nkm/h,f,g,h\n",
        ": one two\nnull\tNA\t007\t7\na\tb\tc\td\n: x\nkm/h\tf\tg\th\n",
        "id,type,word1,word2,word3,target,\n"
        + "".join(f"#{n},{','.join(row)},{n}\n" for n, row in enumerate(QUESTIONS)),
        ",type,word1,word2,word3,target\n"
        + "".join(f"{n},{','.join(row)}\n" for n, row in enumerate(QUESTIONS)),
    ],
)
def test_analogies_are_equal_in_every_layout(tmp_path, text):
    assert read_items(tmp_path, text) == QUESTIONS


@pytest.mark.parametrize(
    "header",
    ["", "A,B,C,D\n", "a,b,c,expected\n", "first,second,third,fourth\n", "Word 1,Word 2,Word 3,Word 4\n"],
)
def test_a_header_is_not_a_question(tmp_path, header):
    assert read_items(tmp_path, f"{header}man,king,woman,queen\n") == [("", "man", "king", "woman", "queen")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("101 202 0.5\n7 007 1\n", [("101", "202", 0.5), ("7", "007", 1)]),
        ("#nlp\t#ai\t3\nred shoe\tboot\t4\n", [("#nlp", "#ai", 3), ("red shoe", "boot", 4)]),
        ('"\t\'\t3\n5"\tinch\t4\n', [('"', "'", 3), ('5"', "inch", 4)]),
        ("word1,word2,score\n#,number,7\na,b,1\n", [("#", "number", 7), ("a", "b", 1)]),
        ('a b 1\n"#" number 7\n', [("a", "b", 1), ("#", "number", 7)]),
        ("item1,item2,score\n101,202,3\n", [("101", "202", 3)]),
        ('"a, b",c,"3,5"\n', [("a, b", "c", 3.5)]),
        ("word1 word2 3\nword2 word3 4\n", [("word1", "word2", 3), ("word2", "word3", 4)]),
    ],
)
def test_unusual_words_are_preserved(tmp_path, text, expected):
    assert read_items(tmp_path, text) == expected


def test_the_rating_column_may_be_named(tmp_path):
    text = "word1,word2,Ann,Bob K.\ncat,dog,1.5,2.5\n"
    assert read_items(tmp_path, text, column="bob k.") == [("cat", "dog", 2.5)]
    with pytest.raises(InputError, match=r"no column 'bobb'; did you mean 'Bob K.'"):
        read_items(tmp_path, text, column="bobb")


@pytest.mark.parametrize(
    ("text", "key", "settings"),
    [
        (format_rows("{}\t{}\tV\t{}\tSYNONYMS"), "word_columns", {"word_columns": "1,2"}),
        (format_rows("{}\t{}\t{}\t3\t4"), "column", {"column": 3}),
        ("word1,word2,r1,r2\n" + format_rows("{},{},1,{}"), "column", {"column": "R2"}),
        ("word1,word2,score,mean\n" + format_rows("{},{},1,{}"), "column", {"column": "mean"}),
        ("word1,word2,score,Average of raters\n" + format_rows("{},{},1,{}"), "column", {"column": 4}),
        (
            "word1,word2,rating,rating.1,Mittel\n" + format_rows("{},{},1,2,{}"),
            "column",
            {"column": "mittel"},
        ),
        (
            "word1\tword2\tr1\tmean\n" + format_rows("row{n}\t{}\t{}\t1\t{}"),
            "word_columns",
            {"word_columns": [2, 3], "column": 5},
        ),
        ("word1,word2,1,2\n" + format_rows("{},{},{},9"), "column", {"column": 1}),
        (
            "#num,eng1,sv1,eng2,sv2,avg_rating\n" + format_rows("{n},x,{},y,{},{}"),
            "word_columns",
            {"word_columns": ["sv1", "sv2"]},
        ),
        (
            "first,pos1,second,pos2,score\n" + format_rows("{},N,{},V,{}"),
            "word_columns",
            {"word_columns": "first, second"},
        ),
    ],
)
def test_ambiguous_columns_raise_an_error_that_names_the_setting(tmp_path, text, key, settings):
    with pytest.raises(InputError, match=rf"first row was parsed as \[.*'null'.*\]. Set `{key}` to"):
        read_items(tmp_path, text)
    assert read_items(tmp_path, text, **settings) == PAIRS


@pytest.mark.parametrize("lengths", [range(3, 10), *([length] * 7 for length in range(3, 10))])
def test_sequences_of_numeric_ids_are_not_a_benchmark(tmp_path, lengths):
    rng = random.Random(0)
    text = "".join(" ".join(str(rng.randrange(1000)) for _ in range(length)) + "\n" for length in lengths)
    with pytest.raises(InputError, match="cannot determine which columns"):
        read_items(tmp_path, text)


def test_analogy_columns_are_selected_by_name_or_position(tmp_path):
    text = "gloss,x,y,z,w\nroyal,man,king,woman,queen\n"
    with pytest.raises(InputError, match=r"the four words; .* Set `word_columns`"):
        read_items(tmp_path, text)
    expected = [("", "man", "king", "woman", "queen")]
    assert read_items(tmp_path, text, word_columns="x,y,z,w") == expected
    assert read_items(tmp_path, text.partition("\n")[2], word_columns=[2, 3, 4, 5]) == expected
    assert read_items(tmp_path, '"a" "b" "c" "d"\n"1" "man" "king" "woman" "queen"\n') == expected


def test_columns_and_first_item_are_reported(tmp_path):
    (tmp_path / "pairs.csv").write_text("n_raters,Word 1,Word 2,mean\n12,tiger,cat,7.35\n")
    assert Benchmark.of(tmp_path / "pairs.csv").load().describe_input() == (
        "word1 from column 2 (Word 1), word2 from column 3 (Word 2), rating from column 4 (mean); "
        "first item: word1=tiger, word2=cat, rating=7.35"
    )


def test_compressed_files_and_other_encodings(tmp_path):
    assert read_items(tmp_path, gzip.compress(CLEAN.encode()), "pairs.tsv.gz") == PAIRS
    assert read_items(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16") == PAIRS
    with pytest.raises(InputError, match=r"benchmark.txt: line 3.*not valid utf-8; set `encoding`"):
        read_items(tmp_path, CLEAN.encode("cp1252"))
    with pytest.raises(SettingsError, match="'utf9' is not an encoding"):
        read_items(tmp_path, CLEAN, encoding="utf9")


def test_a_directory_of_pair_lists_gives_all_permutations(tmp_path):
    (tmp_path / "nouns").mkdir()
    (tmp_path / "nouns/E09 [things - color].txt").write_text("ant\tblack/red/\r\nsky\tblue\r\n")
    (tmp_path / "I01.txt").write_text("cat cats\ndog dogs\n")
    (tmp_path / "metadata.json").write_text("{}")
    assert load_items(tmp_path) == [
        ("E09 [things - color]", "ant", "black", "sky", "blue"),
        ("E09 [things - color]", "sky", "blue", "ant", "black/red"),
        ("I01", "cat", "cats", "dog", "dogs"),
        ("I01", "dog", "dogs", "cat", "cats"),
    ]


def test_msr_in_its_two_original_files(tmp_path):
    (tmp_path / "word_relationship.questions").write_text("good better rough\nyear years law\n")
    (tmp_path / "word_relationship.answers").write_text("JJ_JJR rougher\nNN_NNS laws\n")
    expected = [("JJ_JJR", "good", "better", "rough", "rougher"), ("NN_NNS", "year", "years", "law", "laws")]
    assert load_items(tmp_path) == expected
    (tmp_path / "word_relationship.answers").write_text("JJ_JJR rougher\n")
    with pytest.raises(InputError, match=r"has 2 questions and .* has 1 answers"):
        load_items(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "dog\tcat\tabout 3\n", "line 5: expected two words, and a rating in column 3"),
        (CLEAN + "dog\t\t3\n", "line 5: expected two words"),
        (CLEAN + "dog\tcat\tnan\n", "line 5: expected two words"),
        ("dog\tcat\tn/a\n" + CLEAN, "line 1: expected two words"),
        ("dog\tcat\t#DIV/0!\n" + CLEAN, "line 1: expected two words"),
        ("Word 1,Word 2,Human (mean)\n", "holds no pairs"),
        ("word1,pos,score\nold,A,1.5\n", "names only one word column"),
        (",word1,word2\n0,dog,cat\n", "cannot determine which columns hold the rating"),
        ("dog\tcat\t\n" + CLEAN, "line 1: expected two words"),
        (CLEAN + "dog\tcat\t1,234\n", "line 5: 1,234 may be a decimal or thousands"),
        ("dog,cat,7,35\ncup,mug,9\n", "line 1: 7,35 may be one rating or two"),
        ("dog,cat,7,35\ncup,mug,9,5\n", "cannot determine which columns hold the rating"),
        ("word1,word2,score\ndog,cat,7,35\ncup,mug,9,5\n", "line 2: 7,35 may be one rating or two"),
        ("dog cat 7\ncup mug 9\napple iphone 7 3\n", "line 3: 7 3 may be one rating or two"),
        ("dog cat 7\n# number 7\n", "line 2: either a comment or an item"),
        ("word,count,score\ndog,120,4.5\n", "cannot determine which columns hold the two words"),
        (CLEAN + "dog\0\tcat\t3\n", "line 5: contains a NUL"),
        ('"red\nshoe"\tboot\t3\n' + CLEAN, "line 1: a quoted field does not end"),
        (SECTIONS + "e f g\n", "line 6: expected four words"),
        ("<!DOCTYPE html>\n<title>404 Not Found</title>\n", "neither two words and a rating, nor four words"),
        ("dog\tcat\ncup\tmug\n", "neither two words and a rating"),
        ("".join(f"1\ta\t_\tT{n}\t_\t_\t0\troot\t_\t_\n" for n in range(1001)), "over 1,000 tags"),
        ("", "neither two words"),
        ("word " * 400_000, "line 1: the line exceeds 1,000,000 characters"),
    ],
    ids=lambda value: value[-30:],
)
def test_invalid_file_raises_an_error_with_its_location(tmp_path, text, message):
    with pytest.raises(InputError, match=f"benchmark.txt.*{message}"):
        read_items(tmp_path, text)


def test_too_many_questions_raise_input_error(tmp_path, monkeypatch):
    monkeypatch.setattr(analogies, "MAX_QUESTIONS", 1000)
    with pytest.raises(InputError, match="over 1,000 questions"):
        read_items(tmp_path, "".join(f"a{n} b{n}\n" for n in range(10_000)), task="analogy")


words = st.sampled_from(["null", "NA", "007", "1e5", "None"]) | st.text(
    st.characters(categories=["L", "Nd"], include_characters="-_'/"), min_size=1, max_size=8
)
ratings = st.integers(-999, 999).map(lambda hundredths: hundredths / 100)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from("\t,; |"),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    }
)


def format_table(rows, dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@given(st.lists(st.tuples(words, words, ratings), min_size=1, max_size=12), st.booleans(), dialects)
def test_pairs_round_trip_in_any_dialect(tmp_path_factory, pairs, header, dialect):
    # Without a header, a column of numbers cannot be identified as words.
    assume(header or all(any(parse_number(pair[column]) is None for pair in pairs) for column in (0, 1)))
    text = format_table([("word1", "word2", "score")] * header + pairs, dialect)
    assert read_items(tmp_path_factory.getbasetemp(), text) == pairs


@given(st.lists(st.tuples(words, words, words, words), min_size=1, max_size=12), dialects)
def test_questions_round_trip_in_any_dialect(tmp_path_factory, questions, dialect):
    text = format_table([(": all",), *questions], dialect)
    assert read_items(tmp_path_factory.getbasetemp(), text, task="analogy") == [
        ("all", *row) for row in questions
    ]


@given(st.text('ab1 \t,;:#"./\n', max_size=40), st.sampled_from([None, "similarity", "analogy", "tagging"]))
def test_any_text_gives_items_or_input_error(tmp_path_factory, text, task):
    with suppress(InputError):
        assert read_items(tmp_path_factory.getbasetemp(), text, task=task)
