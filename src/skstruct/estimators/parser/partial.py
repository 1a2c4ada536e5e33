"""Trees as the engine holds them, where some heads may be unknown or have candidates."""

import itertools
from typing import Any, TypeAlias

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.inference.batch import Batch, extents_of
from skstruct.inference.completion import completed
from skstruct.inference.scores import Scorer
from skstruct.inference.tables import Layout, Tables
from skstruct.inference.targets import Masks
from skstruct.inference.tree.space import SINGLE_CHILD, Tree
from skstruct.validation.partial import annotate, has_open
from skstruct.validation.trees import NO_PARENT

Heads: TypeAlias = list[list[Any]]  # by sentence and word: a number, `None` or a set of numbers


def heads_by_row(heads: Heads) -> Ints:
    """Each sentence's root and then its words, end to end. An open head has a stand-in."""
    rooted = ((NO_PARENT, *own) for own in heads)
    if has_open(heads):
        return annotate(rooted).known
    return np.fromiter(itertools.chain.from_iterable(rooted), np.int32)


def head_masks(heads: Heads) -> Masks | None:
    """Laid out as `heads_by_row` is."""
    if not has_open(heads):
        return None
    annotation = annotate((NO_PARENT, *own) for own in heads)
    masks = Masks.create(*annotation)
    assert masks is not None
    return masks._replace(weights=np.where(annotation.known == NO_PARENT, 0.0, 1.0))


def allowed_trees(sizes: Ints, heads: Ints, masks: Masks, arcs: Scorer | None = None) -> Ints:
    """`heads` with each partial tree completed: by the best arcs, if they have a scorer."""
    space = Tree.create(int(sizes.max(initial=1)), rooting=SINGLE_CHILD, pairs=False)
    if arcs is None:
        layout = Layout.create(extents_of(space, sizes))
        arcs = Tables.create(layout, sizes, np.zeros(layout.unary_bounds[-1]), np.zeros(0))
    batch = Batch(space, sizes, np.zeros(len(sizes), np.uint64), heads, masks=masks)
    return completed(batch, arcs)
