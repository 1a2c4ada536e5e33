"""Expansion moves (Boykov, Veksler and Zabih 2001): any set of nodes may take one label.

A link is *submodular* for a move if its scores when neither end switches and when both do add up
to at least its two scores when just one does. If all links are, a minimum cut finds the best set.
With two labels, the move from all zeros then gives the best labelling. Any other link has one of
the latter scores lowered until it is submodular, so the move still cannot lose.
"""

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import Reference, follow, inline, outline, widened
from skstruct.inference.graph.flow import Network, cut
from skstruct.inference.graph.links import Links
from skstruct.inference.scores import Scores

_ROUNDING = 1e-12


@outline
def is_submodular(links: Links, scores: Reference[Scores]) -> bool:
    """Of a graph with two labels."""
    for node in range(links.stop - links.start):
        for entry in links.entries(node):
            if links.neighbour(entry) > node:
                change = widened(0), widened(1)
                neither, this, that, both = _corners(
                    scores, links, entry, widened(2), change, change
                )
                if (both - this) + (neither - that) < -_ROUNDING:
                    return False
    return True


@outline
def expand(
    y: Ints,
    label: int,
    n_labels: int,
    links: Links,
    unary: Floats,
    scores: Reference[Scores],
    network: Network,
) -> None:
    """The nodes on the source's side of the cut switch: of the best sets, the smallest."""
    supplies, n_arcs = network.supplies, widened(0)
    network.clear(len(y))
    for node in range(len(y)):
        own = widened(y[node])
        if own == label:
            continue
        supplies[node] += unary[node, label] - unary[node, own]
        for entry in links.entries(node):
            other = links.neighbour(entry)
            theirs = widened(y[other])
            if other < node and theirs != label:
                continue
            changes = (own, label), (theirs, label)
            neither, this, that, both = _corners(scores, links, entry, n_labels, *changes)
            if other == node or theirs == label:
                supplies[node] += both - neither
                continue
            # Differences are taken first, so that a huge score rounds no other away.
            forward, backward = both - this, neither - that
            gain, other_gain, total = both - neither, 0.0, forward + backward
            if forward < 0:
                gain, other_gain, forward, backward = this - neither, forward, 0.0, total
            elif backward < 0:
                gain, other_gain, forward, backward = both - that, -backward, total, 0.0
            supplies[node] += gain
            supplies[other] += other_gain
            if total > 0:
                network.set_arc(n_arcs, node, other, forward)
                network.set_arc(n_arcs + 1, other, node, backward)
                n_arcs += 2
    cut(network, len(y))
    for node in range(len(y)):
        if network.is_with_source(node):
            y[node] = label


@inline
def _corners(
    scores: Reference[Scores],
    links: Links,
    entry: int,
    n_labels: int,
    rows: tuple[int, int],
    columns: tuple[int, int],
) -> tuple[float, float, float, float]:
    """A link's scores if neither end switches, this one, that one, or both."""
    face, (old, new) = links.face(entry), columns
    if links.n_faces() < links.stop - links.start:  # links share tables, which are worth making
        start, pair = follow(scores).pair_block(face, n_labels), follow(scores).pair
        row, new_row = start + rows[0], start + rows[1]
        return pair[row, old], pair[new_row, old], pair[row, new], pair[new_row, new]
    row, new_row = face * n_labels + rows[0], face * n_labels + rows[1]
    neither, this = _score(scores, row, old), _score(scores, new_row, old)
    return neither, this, _score(scores, row, new), _score(scores, new_row, new)


@outline
def _score(reference: Reference[Scores], row: int, column: int) -> float:
    return follow(reference).pair_score(row, column)
