"""Formats sizes and durations for `gramsweep plan` and the logger plugin."""

import math
from datetime import timedelta

_DAY_SECONDS = 86400


def format_size(megabytes: float) -> str:
    return f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"


def format_duration(seconds: float) -> str:
    if seconds < _DAY_SECONDS:
        return str(timedelta(seconds=math.ceil(seconds)))
    return f"{seconds / _DAY_SECONDS:.1f} d"
