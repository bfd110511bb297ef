"""Checks of the values that a model file declares."""

from gramsweep.errors import InputError
from gramsweep.vocabulary.indexers import MAX_NGRAM_LENGTH, FloretIndexer

MAX_DIMS = 65_536


def create_format_error(reason: str) -> InputError:
    return InputError(f"{reason}; the file is corrupt or in another format")


def create_count_error(declared_count: int, actual_count: int, name: str) -> InputError:
    return InputError(
        f"the header declares {declared_count:,} {name} but the file contains {actual_count:,}; "
        "the file is truncated or the header is incorrect"
    )


def check_format(condition: object, reason: str) -> None:
    if not condition:
        raise create_format_error(reason)


def check_dims(dims: int) -> None:
    check_format(
        1 <= dims <= MAX_DIMS, f"vectors have {dims:,} dimensions, but 1 to {MAX_DIMS:,} are allowed"
    )


def check_ngram_settings(minn: int, maxn: int, bucket_count: int = 1) -> None:
    reason = f"n-grams have {minn} to {maxn} characters, but 1 to {MAX_NGRAM_LENGTH} are allowed"
    check_format(1 <= minn <= maxn <= MAX_NGRAM_LENGTH, reason)
    check_format(1 <= bucket_count < 2**31, f"the bucket count is {bucket_count:,}")


def create_floret_indexer(
    minn: int, maxn: int, size: int, hash_count: int, seed: int, *brackets: str
) -> FloretIndexer:
    minn = max(minn, 1)
    # If maxn < minn, floret hashes only the whole word.
    check_ngram_settings(minn, max(minn, maxn), size)
    check_format(maxn >= 0, f"maxn is {maxn}")
    check_format(1 <= hash_count <= 4 and seed < 2**32, f"floret has {hash_count:,} hashes and seed {seed}")
    check_format(all(len(text) <= 8 and text.isprintable() for text in brackets), "invalid floret brackets")
    return FloretIndexer(minn, maxn, size, hash_count, seed, *brackets)
