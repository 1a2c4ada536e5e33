"""Trees as users see them."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from skstruct.compiled.arrays import Ints
from skstruct.inference.chart.projective import Eisner, check_projective
from skstruct.inference.chart.space import ChartSpace
from skstruct.inference.given import Scored, scored
from skstruct.inference.shapes import Axes, Shapes
from skstruct.inference.space import Space
from skstruct.inference.structure import BuiltIn
from skstruct.inference.tree.second_order import SecondOrderTree
from skstruct.inference.tree.space import ROOTINGS, Tree
from skstruct.validation.checks import describe, require
from skstruct.validation.trees import NO_PARENT, check_tree
from skstruct.wording import counted

_SECOND_ORDER = "siblings", "grandparents"


@dataclass(kw_only=True, repr=False, eq=False)
class Trees(BuiltIn):
    """Directed spanning trees over n nodes.

    `x[parent, child]` holds the features of an edge, and `y[node]` is a node's parent, or -1 for
    the root. `root` is "any"; "fixed", for node 0; or "single", for node 0 with just one child.
    With `projective`, each subtree is a run of neighbouring nodes, and only edges are scored.
    """

    root: str = "any"
    projective: bool = False

    _axes = "n", "n"
    _names = "arcs", "pairs"
    _part_name = "edge"

    def given(  # type: ignore[override]
        self,
        arcs: Any,
        *,
        siblings: Any = None,
        grandparents: Any = None,
        pairs: Any = None,
        lengths: Any = None,
        n_jobs: int | None = None,
    ) -> Scored:
        """The trees under a batch of scores, which is padded on the right. -inf forbids a part.

        arcs
            (batch, parent, child). The diagonal is not used, nor are arcs into a fixed root.
        siblings
            (batch, parent, inner, outer): two children on one side of their parent, with no other
            between them. `inner` is the nearer to the parent.
        grandparents
            (batch, grandparent, parent, child).
        pairs
            (batch, parent, child, parent, child). Arcs a and b add `pairs[a, b] + pairs[b, a]`.
        lengths
            (batch,): the number of nodes of each example, with the root. By default, n.

        >>> Trees(root="single").given([[[0, 3, 2], [0, 0, 1], [0, 1, 0]]]).argmax()
        [array([-1,  0,  1])]
        """
        is_alone = pairs is None or (siblings is None and grandparents is None)
        require(is_alone, "pairs cannot be given with siblings or grandparents")
        tables = {"arcs": arcs, "siblings": siblings, "grandparents": grandparents, "pairs": pairs}
        return scored(self, tables, lengths, n_jobs)

    def _space(self, shapes: Shapes) -> Space:
        is_known = isinstance(self.root, str) and self.root in ROOTINGS
        require(is_known, f"root must be 'any', 'fixed' or 'single', not {self.root!r}")
        rooting, pairs = ROOTINGS.index(self.root), bool(shapes.pair_axes)
        is_flag = isinstance(self.projective, bool | np.bool_)
        require(is_flag, f"projective must be True or False, not {self.projective!r}")
        if self.projective:
            others = " or ".join(shapes.pair_names or ["pairs"])
            require(not pairs, f"projective=True scores arcs alone, and takes no {others}")
            return ChartSpace.create(Eisner(rooting), shapes.of(self._axes), miss_costs=0.0)
        if self._are_pairs_in_order(shapes):
            has = (name in shapes.pair_names for name in _SECOND_ORDER)
            return cast(Space, SecondOrderTree.create(shapes.most("n"), rooting, *has))
        return Tree.create(shapes.most("n"), rooting=rooting, pairs=pairs)

    def _forms_of(self, name: str) -> list[Axes]:
        return [("n", "n", "n")] if name in _SECOND_ORDER else self._pair_forms()

    def _are_pairs_in_order(self, shapes: Shapes) -> bool:
        return len(shapes.pair_axes) == 3

    def _output_shapes(self, shapes: Shapes) -> Ints:
        for example in np.flatnonzero(shapes["n"] == 0):
            raise ValueError(f"example {example} has no nodes, but a tree needs a root")
        return super()._output_shapes(shapes)

    def _values(self, shape: tuple[int, ...]) -> range:
        return range(NO_PARENT, shape[0])

    def _encode(self, y: Any, shape: tuple[int, ...], name: str) -> Ints:
        parents = np.asarray(y, object).tolist()
        fits = isinstance(parents, list) and len(parents) == shape[0]
        require(
            fits,
            f"{name} must give a parent for each of {counted(shape[0], 'node')}, not {describe(y)}",
        )
        check_tree(parents, name, root=self.root)
        if self.projective:
            check_projective(list(map(int, parents)), name)
        return np.array(parents, np.int32)
