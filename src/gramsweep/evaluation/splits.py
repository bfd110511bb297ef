"""Assigns benchmark items to the validation or the test part, by a hash of their split keys.

The hash depends on the key alone, so a key is in the same part in every benchmark, file order and release.
"""

import hashlib
from collections.abc import Iterable


def create_split_key(kind: str, *texts: str) -> str:
    """Return a key that ignores the order and letter case of `texts`. Keys of different `kind` differ."""
    return "\t".join([kind, *sorted(text.lower() for text in texts)])


def get_part(key: str) -> str:
    """Return "validation" or "test", each for half of all keys."""
    first_byte = hashlib.sha256(key.encode(errors="surrogatepass")).digest()[0]
    return "validation" if first_byte < 128 else "test"


def is_in_part(keys: Iterable[str], part: str) -> bool:
    """Return True if all `keys` are in `part`. An item with a key in each part belongs to neither."""
    return part == "all" or all(get_part(key) == part for key in keys)
