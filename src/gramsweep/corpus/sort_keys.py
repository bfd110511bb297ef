"""Converts the numbers or dates of `order_column` to sort keys."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gramsweep.errors import InputError

# Numbers, then ISO 8601 with and without a time zone. Nanoseconds cover only the years 1678 to 2261.
_TYPES = [
    pa.int64(),
    pa.float64(),
    *(pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")),
]


def compute_sort_keys(chunks: list[pa.Array], order_format: str | None) -> NDArray[Any]:
    """Returns one number per value, in the order of the values. No value is null."""
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(pa.string()) for chunk in chunks]
    values = pa.chunked_array(chunks)
    if order_format and pa.types.is_temporal(values.type):
        raise InputError(
            f"order_format: has no effect, since `order_column` has the type {values.type}; remove it"
        )
    if order_format:
        values = _parse_dates(values.cast(pa.string()), [order_format])
    elif pa.types.is_string(values.type):
        values = _parse_strings(values)
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int64() if values.type.bit_width == 64 else pa.int32())
    elif not pa.types.is_integer(values.type):
        values = values.cast(pa.float64())
    keys: NDArray[Any] = values.to_numpy()
    if np.isnan(keys).any():
        raise InputError("`order_column` contains NaN; give every row a number or a date")
    return keys


def _parse_strings(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if values[0].as_py().endswith(" UTC"):
        values = pc.replace_substring(values, " UTC", "Z")
    for value_type in _TYPES:
        with suppress(pa.ArrowInvalid):
            return values.cast(value_type)
    return _parse_dates(values, _list_date_formats(values[0].as_py()))


def _list_date_formats(value: str) -> list[str]:
    """Returns the day-first and month-first strptime formats that fit `value`."""
    from pandas.tseries.api import guess_datetime_format

    stem = value.removesuffix(" AM").removesuffix(" PM")  # pandas finds no format for hours after noon.
    with warnings.catch_warnings(action="ignore"):  # pandas warns if it overrides `dayfirst`.
        guesses = {guess_datetime_format(stem, dayfirst=is_day_first) for is_day_first in (False, True)}
    formats = sorted(guess for guess in guesses if guess and not re.match("%Y.?%d", guess))
    return formats if stem == value else [f"{guess.replace('%H', '%I')} %p" for guess in formats]


def _parse_dates(values: pa.ChunkedArray, formats: list[str]) -> pa.ChunkedArray:
    """Returns the timestamps if some of `formats` fit every value, and all that fit agree on the order."""
    parsed = {date_format: _parse_format(values, date_format) for date_format in formats}
    valid = {date_format: dates for date_format, dates in parsed.items() if not dates.null_count}
    if not valid:
        if parsed:
            is_invalid = pc.is_null(min(parsed.values(), key=lambda dates: dates.null_count))
        else:
            is_invalid = pc.invert(pc.match_substring_regex(values, r"^[-+]?[\d.]+$"))
        value = values[max(pc.index(is_invalid, True).as_py(), 0)].as_py()
        expected = (
            f"a date in the format {' or '.join(formats)}" if formats else "a number or an ISO 8601 date"
        )
        raise InputError(
            f"`order_column` contains {value!r:.60}, which is not {expected}; correct it, or set "
            "`order_format` to the format of the dates, such as '%d/%m/%y %H:%M'"
        )
    first, *others = valid.values()
    if any(not pc.sort_indices(first).equals(pc.sort_indices(other)) for other in others):
        raise InputError(
            f"the dates of `order_column`, such as {values[0].as_py()!r}, are ambiguous; "
            f"set `order_format` to {' or '.join(map(repr, valid))}"
        )
    return first


def _parse_format(values: pa.ChunkedArray, date_format: str) -> pa.ChunkedArray:
    """Returns timestamps, with null where a value does not match `date_format`."""
    if "%f" not in date_format and "%Z" not in date_format:
        return pc.strptime(values, date_format, "s", error_is_null=True)
    import pandas as pd  # Several times slower than Arrow, which lacks these two directives.

    try:
        return pa.chunked_array(
            [pa.array(pd.to_datetime(values.to_pandas(), format=date_format, errors="coerce", utc=True))]
        )
    except ValueError as error:
        raise InputError(f"order_format: {error}") from None
