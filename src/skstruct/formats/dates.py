"""Dates in the patterns of Java's SimpleDateFormat, which ARFF declares."""

import re
from datetime import UTC, datetime

from skstruct.formats.errors import quoted

_PIECE = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVES = dict(zip("yYMLdDHhmsSaEuzZX", "YYmmdjHIMSfpauZzz", strict=True))
_BY_LENGTH = {"yy": "y", "YY": "y", "MMM": "b", "MMMM": "B", "LLL": "b", "LLLL": "B", "EEEE": "A"}


def strptime_format(pattern: str) -> str:
    """Raises `ValueError` if the pattern has a field that `strptime` lacks, or has one twice."""
    used = set()

    def translate(piece: re.Match[str]) -> str:
        if piece[2] is None:
            literal = "%" if piece[1] is None else piece[1] or "'"
            return literal.replace("%", "%%")
        directive = _BY_LENGTH.get(piece[0][:4]) or _DIRECTIVES.get(piece[2])
        if directive is None or directive in used:
            raise ValueError(f"{quoted(piece[0])} in the format {quoted(pattern)} is not supported")
        used.add(directive)
        return "%" + directive

    return _PIECE.sub(translate, pattern)


def seconds(text: str, format: str) -> float | None:
    """Since 1970, or `None` for no date. An empty format is ISO 8601, and no zone is UTC."""
    try:
        time = datetime.strptime(text, format) if format else datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
