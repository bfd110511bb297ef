import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramsweep.errors import InputError
from gramsweep.io.tables import CSV_DELIMITERS, detect_delimiter, find_header, iterate_rows, split_line

COLUMNS = {"text_column": "text", "label_column": "label"}


def read_columns(text):
    lines = io.StringIO(text, newline="")
    header = find_header(lines, COLUMNS, "table.csv")
    rows = iterate_rows(lines, header, "table.csv")
    return [tuple(row.fields[index] for index in header.indices.values()) for row in rows]


fields = st.text('ab,;|\t"\n ', max_size=6).map("x{}".format)


@given(st.lists(st.tuples(fields, fields)), st.sampled_from(CSV_DELIMITERS), st.sampled_from(["\n", "\r\n"]))
def test_rows_written_by_csv_are_read_back(rows, delimiter, line_end):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator=line_end)
    writer.writerows([["Reviews, 2026"], [], ["Text", " LABEL "], *rows, ["", ""]])
    assert read_columns(file.getvalue()) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\nbody,label\nx,y\n", r"no column 'text'; .*\['body', 'label'\]. Set `text_column`"),
        ("text,label,label\n", "2 columns match `label_column: label`"),
        ('text,label\n"a\nb",c\nred, fox,d\n', "line 4: 3 fields, but the header has 2"),
        ('text,label\na,b\n"c,d\ne,f\n', "line 3: invalid quoting"),
        ("", "no column 'text'"),
    ],
)
def test_invalid_table_raises_input_error(text, message):
    with pytest.raises(InputError, match=message):
        read_columns(text)


@pytest.mark.parametrize("delimiter", [*CSV_DELIMITERS, " ", ", "])
def test_detected_delimiter_gives_the_same_fields(delimiter):
    lines = [delimiter.join(['"a b"', "c", "7.5"]), delimiter.join(["d", '5"', "1"])]
    detected = detect_delimiter(lines, lambda row: len(row) == 3)
    assert split_line(lines[1], detected) == ["d", '5"', "1"]
    assert split_line(lines[0], detected) == ["a b", "c", "7.5"]
