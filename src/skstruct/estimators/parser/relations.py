"""Features for choosing relations. The dependents of each head are labelled as one chain."""

from typing import NamedTuple

import numpy as np

from skstruct.compiled.arrays import Ints, bounds_of
from skstruct.compiled.jit import compiled_methods, kernel
from skstruct.compiled.random import Hash
from skstruct.estimators.parser.syntax import EACH_CHILD, EACH_SIBLING, Words
from skstruct.inference.tree.parts import GRANDPARENT, NOBODY
from skstruct.linear.hashing import Templates
from skstruct.linear.nodes import NodeFeatures
from skstruct.linear.rows import Rows

_MOST_RELATIVES = 12  # of the siblings to each side, and of the children


class Families(NamedTuple):
    """Trees, by the rows of `Words`. The word under the root belongs to no family."""

    starts: Ints  # by row: where its sentence starts
    heads: Ints  # by row: its head's place in the sentence
    members: Ints  # rows, grouped by head
    bounds: Ints  # by row: where its dependents start in `members`

    @staticmethod
    def of(words: Words, heads: Ints) -> "Families":
        """`heads` has an entry for each row but the first."""
        sizes = np.diff(words.bounds, prepend=0)
        starts, heads = np.repeat(words.bounds - sizes, sizes), np.append(NOBODY, heads)
        members = np.flatnonzero(heads > 0)
        above = (starts + heads)[members]
        bounds = bounds_of(np.bincount(above, minlength=len(heads)))
        return Families(starts, heads, members[np.argsort(above, kind="stable")], bounds)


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
    words: Words, templates: Templates, families: Families, n_labels: int
) -> NodeFeatures:
    """A node for each of `families.members`, and an example for each head that has any."""
    bounds, columns = np.zeros(len(families.members) + 1, np.int64), np.zeros(0, np.int32)
    for _ in ("count", "list"):
        columns = np.empty(bounds[-1], np.int32)
        _list_features(words, templates, families, _Lister(columns, np.zeros(1, np.int64)), bounds)
    rows = Rows(bounds, columns, np.zeros(0, np.float32), templates.n_weights())
    return NodeFeatures(rows, np.unique(families.bounds), n_labels)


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
        for group, relatives in (
            (EACH_SIBLING, families.members[first:last]),
            (EACH_CHILD, children[:_MOST_RELATIVES]),
        ):
            for relative in relatives:
                if relative != row:
                    part = head, word, relative - start, NOBODY
                    words.part(templates, start, group, part, lister)
        words.part(templates, start, GRANDPARENT, (head, word, above, NOBODY), lister)
        bounds[node + 1] = lister.taken[0]
