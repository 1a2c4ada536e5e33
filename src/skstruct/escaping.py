"""Escaping the characters that a terminal would interpret, or that XML cannot hold."""

import re

# Control characters, line separators, changes of direction, lone surrogates and non-characters.
CONTROL_CHARACTER = re.compile(
    "[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str, *, keep: str = "") -> str:
    """The text with its control characters written as escapes, except those in `keep`."""
    return CONTROL_CHARACTER.sub(
        lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text
    )
