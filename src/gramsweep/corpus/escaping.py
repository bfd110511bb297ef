"""Escapes the white space within a token, since spaces and line feeds separate tokens in normalised text.

No tokenizer writes a tab or a vertical tab. A tab stands for a space, and a vertical tab starts an escape.
"""

# In the order of application. Tokens contain no NUL, so all of them are processed as one string.
_ESCAPES = {"\v": "\vv", "\t": "\vt", "\n": "\vn", " ": "\t"}


def escape_tokens(tokens: list[str]) -> list[str]:
    escaped = joined = "\0".join(tokens)
    for character, escape in _ESCAPES.items():
        escaped = escaped.replace(character, escape)
    return tokens if escaped == joined else escaped.split("\0")


def unescape_tokens(tokens: list[str]) -> list[str]:
    unescaped = joined = "\0".join(tokens)
    for character, escape in reversed(_ESCAPES.items()):
        unescaped = unescaped.replace(escape, character)
    return tokens if unescaped == joined else unescaped.split("\0")
