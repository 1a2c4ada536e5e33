"""Running text, in pieces that can be annotated one at a time."""

from collections.abc import Iterator

from skstruct.formats.lines import Lines

_USUAL_PIECE = 100_000  # characters, past which the next paragraph begins a new piece
_LONGEST_PIECE = 1_000_000  # past which the next line does


def text_pieces(lines: Lines) -> Iterator[str]:
    """Every line ends with a line feed, and every piece but the first begins with a word's line."""
    piece: list[str] = []
    length, has_words = 0, False
    for _, line in lines:
        if line.strip():
            if has_words and length > (_LONGEST_PIECE if piece[-1].strip() else _USUAL_PIECE):
                # The indentation stays behind, as white space after the last token.
                indent = line[: len(line) - len(line.lstrip())]
                yield "".join([*piece, indent])
                piece, length, line = [], 0, line.lstrip()
            has_words = True
        piece.append(line + "\n")
        length += len(line) + 1
    yield "".join(piece)
