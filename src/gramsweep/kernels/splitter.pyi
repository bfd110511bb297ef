from collections.abc import Callable

ISOLATED: int
DROPPED: int
ENDS_LINE: int
ENDS_SENTENCE: int
JOINS_WORDS: int
JOINS_DIGITS: int

class Splitter:
    def __init__(self, create_rule: Callable[[str], int]) -> None: ...
    def split_text(self, text: str) -> bytes: ...
