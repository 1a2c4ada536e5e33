"""The branches of a chain's k-best search, all read from the table of one Viterbi pass."""

import numpy as np

from skstruct.compiled.arrays import Floats, Ints
from skstruct.compiled.jit import inline, kernel
from skstruct.inference.lawler import Branch


class ChainBranches:
    """A branch fixes the end of a labelling, so its best start is the best Viterbi prefix.

    prefixes
        (position, label), unpadded: the best score of a prefix that ends in that label.
    pair, stride
        The scores of transitions, as in `Chain`.
    """

    def __init__(self, prefixes: Floats, pair: Floats, stride: int) -> None:
        self._tables = np.array(prefixes), pair, stride
        self.order: Ints = np.arange(len(prefixes))[::-1]

    def solve(self, branch: Branch) -> tuple[Ints, float]:
        y = branch.parent.copy()
        return y, _solve(*self._tables, y, len(y) - 1 - branch.depth, branch.banned)

    def split(self, branch: Branch) -> Floats:
        scores = np.empty(len(branch.parent) - branch.depth)
        _split(*self._tables, branch.parent, branch.banned, scores)
        return scores


@kernel
def _solve(prefixes: Floats, pair: Floats, stride: int, y: Ints, last: int, banned: Ints) -> float:
    """Choose `y[: last + 1]` anew, with no banned label at `last`, and return the score."""
    for position in range(last, -1, -1):
        excluded = banned if position == last else banned[:0]
        y[position], best = _best_label(prefixes, pair, stride, y, position, excluded)
        if best == -np.inf:
            return best
    return _score(prefixes, pair, stride, y, last)


@kernel
def _split(
    prefixes: Floats, pair: Floats, stride: int, y: Ints, banned: Ints, scores: Floats
) -> None:
    last = len(scores) - 1
    score = _score(prefixes, pair, stride, y, last)
    for position in range(last, -1, -1):
        excluded = banned if position == last else y[position : position + 1]
        _, best = _best_label(prefixes, pair, stride, y, position, excluded)
        own = _joined(prefixes, pair, stride, y, position, y[position])
        scores[last - position] = score + (best - own)


@inline
def _score(prefixes: Floats, pair: Floats, stride: int, y: Ints, last: int) -> float:
    """The score of `y`, whose labels before `last` are the best that lead there."""
    score = float(prefixes[len(y) - 1, y[len(y) - 1]])
    for position in range(last, len(y) - 1):
        _, best = _best_label(prefixes, pair, stride, y, position, y[:0])
        score -= best - _joined(prefixes, pair, stride, y, position, y[position])
    return score


@inline
def _best_label(
    prefixes: Floats, pair: Floats, stride: int, y: Ints, position: int, excluded: Ints
) -> tuple[int, float]:
    best_label, best = 0, -np.inf
    for label in range(prefixes.shape[1]):
        score = _joined(prefixes, pair, stride, y, position, label)
        for other in excluded:
            score = -np.inf if label == other else score
        if score > best:
            best_label, best = label, score
    return best_label, best


@inline
def _joined(
    prefixes: Floats, pair: Floats, stride: int, y: Ints, position: int, label: int
) -> float:
    """The best score of a prefix that ends in this label, with its transition into `y`."""
    is_last = position + 1 == len(y)
    transition = 0.0 if is_last else pair[position * stride + label, y[position + 1]]
    return float(prefixes[position, label] + transition)
