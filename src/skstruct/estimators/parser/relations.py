"""Features for choosing relations. The dependents of each head are labelled as one chain."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.random import Hash
from skstruct.estimators.parser.syntax import EACH_CHILD, EACH_SIBLING, Words
from skstruct.inference.tree.parts import GRANDPARENT, NOBODY
from skstruct.linear.hashing import Templates
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.rows import Rows

_MOST_RELATIVES = 12  # of the siblings to each side, and of the children
# Room is guessed for features, so that they seldom have to be counted first.
_USUAL_FEATURES, _MOST_GUESSED = 100, 2**21


class Families(NamedTuple):
    """Trees, by the rows of `Words`. The word under the root belongs to no family."""

    starts: Ints  # by row: where its sentence starts
    heads: Ints  # by row: its head's place in the sentence
    members: Ints  # rows, grouped by head
    bounds: Ints  # by row: where its dependents start in `members`
    chains: Ints  # `bounds` without repeats

    @staticmethod
    def of(words: Words, heads: Ints) -> "Families":
        """`heads` has an entry for each row but the first."""
        starts, own, members, bounds, chains = np.zeros((5, len(heads) + 3), np.int64)
        own[1 : len(heads) + 1] = heads
        n_members, n_chains = _group(words.bounds, starts, own, members, bounds, chains)
        return Families(starts, own, members[:n_members], bounds, chains[: n_chains + 1])


@kernel
def _group(
    sentences: Ints, starts: Ints, heads: Ints, members: Ints, bounds: Ints, chains: Ints
) -> tuple[int, int]:
    """A counting sort, in which `bounds[row + 1]` moves from a family's start to its end."""
    n_rows, n_chains = sentences[-1], 0
    for sentence in range(len(sentences) - 1):
        for row in range(sentences[sentence], sentences[sentence + 1]):
            starts[row] = sentences[sentence]
            if heads[row] > 0:
                bounds[starts[row] + heads[row] + 2] += 1
    for row in range(n_rows):
        bounds[row + 2] += bounds[row + 1]
        if bounds[row + 2] > chains[n_chains]:
            n_chains += 1
            chains[n_chains] = bounds[row + 2]
    for row in range(n_rows):
        if heads[row] > 0:
            after = starts[row] + heads[row] + 1
            members[bounds[after]] = row
            bounds[after] += 1
    return chains[n_chains], n_chains


@compiled_methods
class _Lister(NamedTuple):
    """Counts features, and lists those that there is room for."""

    columns: Ints
    taken: Ints

    def take(self, index: Hash) -> float:
        if self.taken[0] < len(self.columns):
            self.columns[self.taken[0]] = index
        self.taken[0] += 1
        return 0.0


def relation_features(
    words: Words, templates: Templates, heads: Ints, n_labels: int
) -> tuple[NodeFeatures, Ints]:
    """An example for each head that has dependents, and the row of each of its nodes."""
    families = Families.of(words, heads)
    bounds = np.zeros(len(families.members) + 1, np.int64)
    columns = np.empty(min(_USUAL_FEATURES * len(families.members), _MOST_GUESSED), np.int32)
    _list_features(words, templates, families, _Lister(columns, np.zeros(1, np.int64)), bounds)
    if bounds[-1] > len(columns):
        columns = np.empty(bounds[-1], np.int32)
        _list_features(words, templates, families, _Lister(columns, np.zeros(1, np.int64)), bounds)
    rows = Rows(bounds, columns[: bounds[-1]], np.zeros(0, np.float32), templates.n_weights())
    return NodeFeatures(rows, families.chains, n_labels), families.members


@kernel
def _list_features(
    words: Words, templates: Templates, families: Families, lister: _Lister, bounds: Ints
) -> None:
    for node, row in enumerate(families.members):
        start, head = families.starts[row], families.heads[row]
        word, above = row - start, families.heads[start + head]
        words.arc(templates, start, head, word, 0, lister)
        first = max(families.bounds[start + head], node - _MOST_RELATIVES)
        last = min(families.bounds[start + head + 1], node + _MOST_RELATIVES + 1)
        children = families.members[families.bounds[row] : families.bounds[row + 1]]
        # Siblings, then children, then the grandparent, in one loop so that it compiles once.
        n_siblings, n_children = last - first, min(len(children), _MOST_RELATIVES)
        for place in range(n_siblings + n_children + 1):
            group, relative = GRANDPARENT, start + above
            if place < n_siblings:
                group, relative = EACH_SIBLING, families.members[first + place]
            elif place < n_siblings + n_children:
                group, relative = EACH_CHILD, children[place - n_siblings]
            if relative != row:
                words.part(templates, start, group, (head, word, relative - start, NOBODY), lister)
        bounds[node + 1] = lister.taken[0]
