"""Reads rated word pairs. A layout is accepted only if exactly one choice of columns fits it."""

import re
from itertools import combinations
from typing import NamedTuple

from gramsweep.errors import SettingsError
from gramsweep.evaluation.catalogue import KNOWN
from gramsweep.evaluation.readers.documents import Document
from gramsweep.evaluation.readers.layout import Table, get_field, read_table
from gramsweep.io.tables import WHITESPACE, Row, normalise_name, parse_number
from gramsweep.settings.benchmark import BenchmarkSettings

# Matches names made of these terms only, so `Average Score` and `Human (mean)`, but not `score_sd`.
_RATING_NAME = re.compile(
    r"(score|similarity|sim|relatedness|rating|judge?ment|gold(standard)?|human|mean|average|avg)+\d*|simlex999"
)
_MEAN_NAME = re.compile(r"mean|average|avg")
_INVALID_RATING = re.compile(r"|n/?a|nan|null|none|-?inf|\W+|[-#\d].*|.*\d[.,]\d.*", re.IGNORECASE)


class RatedPair(NamedTuple):
    first: str
    second: str
    rating: float


def is_rated_pair(fields: list[str]) -> bool:
    return len(fields) >= 3 and any(parse_number(field) is not None for field in (fields[0], *fields[2:]))


def read_pairs(document: Document, settings: BenchmarkSettings) -> tuple[list[RatedPair], dict[str, str]]:
    """Return the pairs of `document`, and a description of the columns that they were read from."""
    table = read_table(
        document, is_rated_pair, [*(settings.word_columns or ()), *filter(None, [settings.column])]
    )
    if not table.rows:
        return [], {}
    columns = first, second, rating_column = _select_columns(table, settings)
    message = f"expected two words, and a rating in column {rating_column + 1}"
    for row in table.skipped_rows:
        has_words = table.delimiter != WHITESPACE and get_field(row, first) and get_field(row, second)
        is_header = table.names == ["", *row.fields]
        if has_words and not is_header and _INVALID_RATING.fullmatch(get_field(row, rating_column)):
            raise table.create_row_error(row, message)
    table.report_skipped_rows()
    _check_decimal_commas(table, rating_column)
    pairs = []
    for row in table.rows:
        first_word, second_word, rating_field = fields = [get_field(row, column) for column in columns]
        if any(fields):
            if (rating := parse_number(rating_field)) is None or not all(fields):
                raise table.create_row_error(row, message)
            pairs.append(RatedPair(first_word, second_word, rating))
        elif not row.fields[0].isdecimal():  # pandas writes an empty row with its index.
            raise table.create_row_error(row, message)
    return pairs, dict(zip(("word1", "word2", "rating"), map(table.describe_column, columns), strict=True))


def _select_columns(table: Table, settings: BenchmarkSettings) -> tuple[int, int, int]:
    """Return the columns of the two words and the rating. Settings override names, which override types."""
    published = _find_published_columns(table.rows[0])
    words = _get_named_word_columns(table, settings) or published[:2]
    numeric = [
        column for column, share in table.number_shares.items() if share >= 0.5 and column not in words
    ]
    named = _list_named_rating_columns(table)
    if settings.column is not None:
        named = numeric = [table.resolve_column("column", settings.column)]
    elif published:
        named = numeric = [published[2]]
    ratings = [column for column in named if column in numeric] or named or numeric
    layouts = [
        (first, second, rating)
        for rating in ratings
        for first, second in ([words] if words else _list_word_columns(table, rating, bool(named)))
    ]
    if len(layouts) == 1 and len(set(layouts[0])) == 3:
        return layouts[0]
    problems = []
    if len({layout[:2] for layout in layouts}) != 1 and not words:
        problems.append(("the two words", "`word_columns`"))
    if len({layout[2] for layout in layouts} or ratings) != 1 or not problems:
        problems.append(("the rating", "`column`"))
    contents, keys = (" and ".join(parts) for parts in zip(*problems, strict=True))
    raise table.create_layout_error(
        f"cannot determine which columns hold {contents}",
        f"Set {keys} to names or positions from 1, or set `task` if these are not rated pairs",
    )


def _list_named_rating_columns(table: Table) -> list[int]:
    """Return the columns whose name marks a rating. A mean overrides numbered names, such as `score1`."""
    names = list(map(normalise_name, table.names))
    columns = [column for column, name in enumerate(names) if _RATING_NAME.fullmatch(name)]
    if means := [column for column in columns if _MEAN_NAME.search(names[column])]:
        return [column for column in columns if column in means or not names[column][-1].isdecimal()]
    # A name such as `average of raters` does not identify the rating, but makes `score` ambiguous.
    return columns and columns + [column for column, name in enumerate(names) if _MEAN_NAME.search(name)]


def _find_published_columns(row: Row) -> tuple[int, ...]:
    """Identify a known benchmark that has several rating or text columns by its first item."""
    numbers = list(map(parse_number, row.fields))
    for first, second, rating in filter(None, (entry.first_pair for entry in KNOWN.values())):
        if first in row.fields and second in row.fields and rating in numbers:
            return row.fields.index(first), row.fields.index(second), numbers.index(rating)
    return ()


def _get_named_word_columns(table: Table, settings: BenchmarkSettings) -> tuple[int, ...]:
    if settings.word_columns:
        if len(settings.word_columns) != 2:
            raise SettingsError(f"word_columns: rated pairs have 2 words, not {len(settings.word_columns)}")
        return tuple(table.resolve_column("word_columns", value) for value in settings.word_columns)
    columns = tuple(column for position in (0, 1) if (column := table.find_word_column(position)) is not None)
    if len(columns) == 1 and len(table.names) > 2:
        raise table.create_layout_error("the header names only one word column", "Set `word_columns`")
    text_column_count = sum(share < 0.5 for share in table.number_shares.values())
    may_be_shifted = table.width > len(table.names) and text_column_count > 2
    return columns if len(columns) == 2 and not may_be_shifted else ()


def _list_word_columns(table: Table, rating_column: int, is_rating_named: bool) -> list[tuple[int, ...]]:
    """Return each pair of columns whose type allows them to hold the words."""
    shares = {column: share for column, share in table.number_shares.items() if column != rating_column}
    mostly_text = [column for column, share in shares.items() if share < 0.5]
    text = mostly_text if len(mostly_text) > 1 else [column for column, share in shares.items() if share < 1]
    if text or len(shares) != 2:
        return list(combinations(text[:3], 2))  # Three columns are enough to show an ambiguity.

    def has_only_integers(column: int) -> bool:
        return all(get_field(row, column).isdecimal() for row in table.rows)

    # Integers may be item ids, if the rating differs from them by its name or by its type.
    is_rating_distinct = is_rating_named or not has_only_integers(rating_column)
    return [tuple(shares)] if is_rating_distinct and all(map(has_only_integers, shares)) else []


def _check_decimal_commas(table: Table, rating_column: int) -> None:
    """Reject rows in which the delimiter, or a comma, may be part of the rating or of a word."""
    has_decimal_points = any("." in get_field(row, rating_column) for row in table.rows)
    is_last_column = max(len(table.names) or table.width, 3) == rating_column + 1
    for row in table.rows:
        rating, next_field = get_field(row, rating_column), get_field(row, rating_column + 1)
        if has_decimal_points and re.fullmatch(r"\d{1,3},\d{3}", rating):
            raise table.create_row_error(row, f"{rating} may be a decimal or thousands; remove the comma")
        may_be_split = table.delimiter == WHITESPACE or (table.delimiter == "," and "." not in rating)
        if is_last_column and may_be_split and None not in map(parse_number, (rating, next_field)):
            raise table.create_row_error(
                row,
                f"{rating}{table.delimiter}{next_field} may be one rating or two; use decimal points, "
                "and quote words that contain the delimiter",
            )
