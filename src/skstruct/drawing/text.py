"""A tree in box-drawing characters, with a line for each word.

Each head has an upright trunk, from which its dependents branch to the right. Where arcs cross, a
branch passes behind a trunk.
"""

from rich.cells import cell_len

from skstruct.drawing.layout import Node, stack

# At the top of a trunk, along it, and at its foot.
_AT_HEAD, _AT_DEPENDENT = "┬┼┴", "╭├╰"


def as_text(nodes: list[Node]) -> str:
    columns = (
        _branches([node.head for node in nodes]),
        [str(number).rjust(len(str(len(nodes)))) for number in range(1, len(nodes) + 1)],
        _padded([node.form for node in nodes]),
        _padded([node.tag for node in nodes]),
        [node.relation for node in nodes],
    )
    return "\n".join(" ".join(filter(None, cells)) for cells in zip(*columns, strict=True))


def _padded(cells: list[str]) -> list[str]:
    """Cells of one width on the screen, with a gap after them unless all are empty."""
    width = max(map(cell_len, cells), default=0)
    return [cell + " " * (width + bool(width) - cell_len(cell)) for cell in cells]


def _branches(heads: list[int]) -> list[str]:
    trunks = _trunks(heads)
    levels = dict(zip(trunks, stack(trunks.values(), len(heads) + 1), strict=True))
    width = 2 * max(levels.values(), default=0) + 1
    columns = {0: 0} | {head: width - 2 * level for head, level in levels.items()}
    rows = [[" "] * columns[head] + ["─"] * (width - columns[head]) for head in heads]
    for head, span in trunks.items():
        for word in span:
            joints = _AT_HEAD if word == head else _AT_DEPENDENT
            joint = joints[(word > span[0]) + (word == span[-1])]
            rows[word - 1][columns[head]] = joint if head in (word, heads[word - 1]) else "│"
    return list(map("".join, rows))


def _trunks(heads: list[int]) -> dict[int, range]:
    """The words that each head's trunk runs past. Dependents come before their heads."""
    dependents: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, start=1):
        dependents[head].append(word)
    downwards = list(dependents[0])
    for word in downwards:
        downwards.extend(dependents[word])
    return {
        head: range(min(head, own[0]), max(head, own[-1]) + 1)
        for head in reversed(downwards)
        if (own := dependents[head])
    }
