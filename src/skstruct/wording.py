"""Grammar for messages."""


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun.

    >>> counted(1, "label"), counted(1200, "label"), counted(0, "axis", "axes")
    ('1 label', '1,200 labels', '0 axes')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def agreeing(count: int, phrase: str) -> str:
    """The phrase, with the words in braces made to agree with a subject of this number.

    >>> [agreeing(count, "lie{s} inside, and {were} left out") for count in (1, 2)]
    ['lies inside, and was left out', 'lie inside, and were left out']
    """
    if count == 1:
        return phrase.format(s="s", es="es", are="is", were="was", do="does", they="it")
    return phrase.format(s="", es="", are="are", were="were", do="do", they="they")


def are(count: int) -> str:
    """A number as the subject of "to be"."""
    return f"{count:,} {agreeing(count, '{are}')}"
