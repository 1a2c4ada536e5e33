"""The true β of the paper's Assumption A under uniform draws, where a formula is known."""

import math

from skstruct.compiled.arrays import Ints
from skstruct.inference.chain.space import Chain
from skstruct.inference.space import Space
from skstruct.inference.subset import Subset
from skstruct.inference.tree import space as tree


def known_beta(space: Space, truth: Ints, measure: str) -> float | None:
    """The share of outputs whose distortion from `truth` is below 1."""
    n_outputs = space.n_outputs(len(truth))
    if measure == "binary" or n_outputs == 1:
        return 1 / n_outputs
    n_farthest = _count_farthest(space, truth)
    return None if n_farthest is None else (n_outputs - n_farthest) / n_outputs


def _count_farthest(space: object, truth: Ints) -> int | None:
    size = len(truth)
    if isinstance(space, Chain):
        return int((space.n_labels() - 1) ** size)
    if isinstance(space, tree.Tree) and space.rooting == tree.ANY_ROOT:
        return int((size - 1) ** (size - 1))
    if isinstance(space, Subset):  # none of the true elements, and as many others as fit
        n_others = size - int(truth.sum())
        n_chosen = min(n_others, space.most)
        return math.comb(n_others, n_chosen) if n_chosen >= space.least else 0
    return None
