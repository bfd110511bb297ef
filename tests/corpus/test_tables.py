import csv
import gzip
import io
from datetime import datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import gramsweep
from gramsweep.cli import main
from gramsweep.corpus import delimited, dictionary_encoder, sources
from gramsweep.corpus.sequences import read_sequences
from gramsweep.errors import InputError, SettingsError
from gramsweep.settings.text import TextSettings

KEYS = {"group_column": "session", "token_column": "item", "order_column": "time"}
CSV = 'session,item,time\ns2,NA,10\ns1,"red, big shoe",2\ns2,007,9\ns1,1.50,1\ns2,12" disc,11\n'
EXPECTED = [("s1", ["1.50", "red, big shoe"]), ("s2", ["007", "NA", '12" disc'])]
FRAME = pd.read_csv(io.StringIO(CSV), dtype={"item": str}, keep_default_na=False)
VARIANTS = {
    "csv": CSV.encode(),
    "crlf-bom": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CSV.replace("\n", "\r").rstrip().encode(),
    "title": f"Export of sessions\n\n{CSV}".encode(),
    "upper-case": CSV.replace("session,item,time", "Session,ITEM,Time").encode(),
    "empty-rows": CSV.replace("10\n", "10\n\n,,\n  \n,\n").encode(),
    "padded": CSV.replace(",", ", ").replace(",  big", ", big").replace("\n", " \n").encode(),
    "concatenated": CSV.replace("10\n", "10\nsession,item,time\n").encode(),
    "trailing-delimiters": CSV.replace("\n", ",\n").encode(),
    "semicolons": FRAME.to_csv(sep=";", quoting=csv.QUOTE_ALL).encode(),
    "tsv-gz": gzip.compress(FRAME.to_csv(sep="\t", index=False).encode()),
    "parquet": FRAME.astype({"item": "category"}).to_parquet(row_group_size=2),
    "parquet-gz": gzip.compress(FRAME.to_parquet()),
}


@pytest.fixture(scope="module")
def read_table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table"

    def read_table(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_sequences(path, **KEYS | options))

    return read_table


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_give_the_same_sequences(read_table, variant):
    assert read_table(VARIANTS[variant]) == EXPECTED


def test_tables_in_memory_give_the_same_sequences():
    rows = FRAME.to_dict("records")
    for source in (FRAME, pa.table(FRAME), FRAME.to_dict("list"), rows, FRAME.itertuples(), io.StringIO(CSV)):
        assert list(read_sequences(source, **KEYS)) == EXPECTED


def test_column_of_mixed_types_is_read_as_text():
    frame = pd.DataFrame({"session": [1, "1", 1], "item": ["a", 5, pd.NA], "time": [2, 1.5, 3]})
    assert list(read_sequences(frame, **KEYS)) == [("1", ["5", "a"])]


def test_groups_span_files_of_different_formats(tmp_path):
    FRAME[:2].to_csv(tmp_path / "a.csv")
    FRAME[2:].to_parquet(tmp_path / "b.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert list(read_sequences(tmp_path, **KEYS)) == EXPECTED


ids = st.text('ab ,\t"\n\vé', min_size=1, max_size=4).filter(str.strip)


@given(
    st.lists(st.tuples(ids, ids, st.integers(-3, 3)), min_size=1), st.sampled_from(",\t;"), st.integers(1, 40)
)
def test_sequences_match_a_stable_sort_at_any_block_size(read_table, rows, delimiter, block_length):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([KEYS.values(), *rows])
    groups = {}
    for group, item, _ in sorted(rows, key=lambda row: (row[0], row[2])):
        groups.setdefault(group, []).append(item)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "READ_BYTES", 20)
        patch.setattr(delimited, "BLOCK_LENGTH", block_length)
        patch.setattr(dictionary_encoder, "BUFFER_BYTES", 1)
        assert read_table(file.getvalue()) == list(groups.items())


def test_row_order_is_used_without_order_column(read_table):
    assert read_table(CSV, order_column=None) == [
        ("s1", ["red, big shoe", "1.50"]),
        ("s2", ["NA", "007", '12" disc']),
    ]


@pytest.mark.parametrize(
    ("ascending", "options"),
    [
        (["-1", " 9", "10"], {}),
        (["2", "2.5", "1e1"], {}),
        (["1700000000000000001", "1700000000000000002", "1700000000000000003"], {}),
        (["2020-01-02", "2020-01-02 09:00", "9999-12-31T00:00:00.5"], {}),
        (["2020-01-02T10:00:00+05:00", "2020-01-02T06:00:00Z", "2020-01-02T02:00:00-05:00"], {}),
        (["2020-01-02 10:00:00 UTC", "2020-01-02 10:00:00.25 UTC", "2020-01-03 00:00:00 UTC"], {}),
        (["12/31/2019 9:05", "12/31/2019 10:00", "1/2/2020 8:26"], {}),
        (["31.12.2019", "02.01.2020", "01.02.2020"], {}),
        (["2019/12/31", "2020/01/02", "2020/02/01"], {}),
        (["1/2/2020 11:00 AM", "1/2/2020 1:00 PM", "1/2/2020 2:00 PM"], {}),
        (["31 Dec 2019", "02 Jan 2020", "01 Feb 2020"], {}),
        (["03/01/20", "02/02/20", "01/03/20"], {"order_format": "%d/%m/%y"}),
        (["9:00:00.5", "9:00:00.75", "10:00:00.0"], {"order_format": "%H:%M:%S.%f"}),
    ],
)
def test_order_column_as_text(read_table, ascending, options):
    rows = "".join(f"s,{index},{ascending[index]}\n" for index in (2, 0, 1))
    assert read_table(f"session,item,time\n{rows}", **options) == [("s", ["0", "1", "2"])]


@pytest.mark.parametrize(
    "convert",
    [
        float,
        Decimal,
        timedelta,
        lambda day: datetime(2020, 1, day),
        lambda day: datetime(2020, 1, day).date(),
    ],
)
def test_typed_columns(read_table, convert):
    frame = pd.DataFrame({"session": 7, "item": [1e16, 2.0, None], "time": map(convert, [10, 9, 1])})
    assert read_table(frame.to_parquet()) == [("7", ["2", "10000000000000000"])]


def test_rows_without_group_or_item_are_skipped_with_a_warning(read_table, caplog):
    assert read_table(f"{CSV},x,1\ns1, ,\n") == EXPECTED
    assert "Skipped 2 rows" in caplog.text


def test_quotes_that_are_not_csv_are_literal_in_tsv(read_table):
    content = 'session\titem\ttime\ns\t"open\t1\ns\t"Heroes" live\t2\ns\t"last\t3\n'
    assert read_table(content) == [("s", ['"open', '"Heroes" live', '"last'])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.replace("item", "product"), "no column 'item'.*token_column"),
        (FRAME.rename(columns={"item": "items"}).to_parquet(), "`token_column`: no column 'item'.*'items'"),
        (FRAME.to_parquet()[:-9], "cannot be read as Parquet"),
        (f"{CSV}s1,a,b,1\n", "line 7: the header has 3 fields.* this row has 4"),
        (f'{CSV}s1,"open,1\ns1,b,2\n', "line 7: invalid quoting"),
        (f"{CSV}s1,a,\n", "group 's1' has no value for `order_column`"),
        (f"{CSV}s1,a,soon\n", "contains 'soon', which is not a number"),
        (f"{CSV}s1,a,nan\n", "contains NaN"),
        (
            "session,item,time\ns,a,01/02/2020\ns,b,02/01/2020\n",
            "ambiguous; set `order_format` to '%d/%m/%Y' or",
        ),
        ("session,item,time\ns,a,2020-01-02\ns,b,2020-13-01\n", "contains '2020-13-01'"),
        ("session,item,time\n", "no row with values"),
    ],
    ids=range(11),
)
def test_invalid_table_raises_input_error(read_table, content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


def test_text_column(read_corpus):
    frame = pd.DataFrame({"id": [1, 2, 3], "Body": ['Red "fox", here', None, "one\ntwo"]})
    expected = "red fox here\none\ntwo\n"
    for source in (
        frame.to_csv().encode(),
        frame[["Body"]].to_csv(index=False).encode(),
        frame.to_parquet(),
        frame,
    ):
        assert read_corpus(source, text_column="body", tokenizer="unicode", lowercase=True) == expected
    assert read_corpus(b"text\nno, quotes\n", text_column="text") == "no, quotes\n"
    assert read_corpus(pa.table({"text": [["a", None, "b"], None]}), text_column="text") == "a b\n"


def test_groups_of_one_row_raise_input_error(read_corpus):
    with pytest.raises(InputError, match="set `group_column`"):
        read_corpus(FRAME, group_column="time", token_column="item")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "table"}, "needs either `text_column`"),
        ({"token_column": "a"}, "needs either `text_column`"),
        ({"text_column": "a"} | KEYS, "needs either `text_column`"),
        (KEYS | {"tokenizer": "unicode"}, "tokenizer: has no effect"),
        ({"text_column": "a", "order_column": "b"}, "order_column: has an effect only with"),
        ({"layout": "jsonl", "text_column": "a"}, "text_column: has an effect only with"),
        ({"digits": "zero"}, "digits: has an effect only with"),
        ({"phrase_threshold": 0.5}, "phrase_threshold: has an effect only with"),
    ],
)
def test_conflicting_text_settings_raise_settings_error(options, message):
    with pytest.raises(SettingsError, match=message):
        TextSettings.parse(options)


def test_item_ids_survive_training_saving_and_lookup(tmp_path):
    items = ["green tea", "green  tea", " green tea", "Green\tTea", "green\xa0tea", "a\nb", "007", "7", "NA"]
    frame = pd.DataFrame({"session": [row // 4 for row in range(90)], "item": items * 10, "time": range(90)})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "clicks.csv", index=False)
    options = KEYS | {"dims": 8, "epochs": 1, "discard": 1, "subwords": "none"}
    arguments = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    result = CliRunner().invoke(
        main, ["skipgram", str(tmp_path / "clicks.csv"), str(tmp_path / "m.fifu"), *arguments]
    )
    assert result.exit_code == 0, result.output
    loaded, trained = gramsweep.load(tmp_path / "m.fifu"), gramsweep.train(frame, **options)
    assert sorted(loaded.words) == sorted(items)
    assert [loaded.words[loaded.index(item)] for item in items] == items
    assert "green" not in loaded
    assert loaded.metadata["corpus"] == trained.metadata["corpus"]
    assert (loaded.vectors == trained.vectors).all()
