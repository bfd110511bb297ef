"""Errors that a user can correct. Each message states the cause and a corrective action."""

from collections.abc import Iterable
from difflib import get_close_matches


class GramsweepError(Exception):
    """Base class of the errors that the command line and the workflow print without a traceback.

    Examples
    --------
    >>> try:
    ...     gramsweep.train("corpus.txt", dims=0)
    ... except gramsweep.GramsweepError as error:
    ...     print(type(error).__name__)
    SettingsError
    """


class SettingsError(GramsweepError, ValueError):
    """A setting is unknown, is out of range, or conflicts with another setting."""


class InputError(GramsweepError, ValueError):
    """A corpus, model or benchmark is missing or invalid."""


class ResourceError(GramsweepError):
    """A job requires more memory or disk space than is available."""


class DivergedError(GramsweepError, ArithmeticError):
    """Training diverged: the weights grew without bound."""


def suggest_choice(invalid_value: object, choices: Iterable[str]) -> str:
    """Return a hint that names the choice closest to `invalid_value`, or all `choices` if none is close."""
    names = list(choices)
    matches = get_close_matches(str(invalid_value).lower(), names, n=1)
    return f"did you mean {matches[0]!r}?" if matches else f"choose from {', '.join(names)}"


def describe_error(error: GramsweepError | OSError) -> str:
    """Return the message of `error`, with the file name and without the errno of an `OSError`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
