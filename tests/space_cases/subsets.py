import numpy as np

from skstruct.inference.subset import Subset
from skstruct.structures import Sets
from space_cases.case import Case, element_parts, hamming

COSTS = np.random.default_rng(0).uniform(0.5, 2, (2, 9))


class CostlySets(Sets):
    """As `MultiLabel` trains: a cost for adding each element, and one for missing it."""

    def _space(self, shapes):
        space = super()._space(shapes)
        return Subset.create(COSTS, least=space.least, most=space.most, pairs=space.pairs)


def costly_loss(truth, y):
    return sum(COSTS[a, place] for place, (a, b) in enumerate(zip(truth, y, strict=True)) if a != b)


def subset_case(n, least, most, pairs, has_costs=False):
    return Case(
        f"subset-{least}to{most}of{n}" + "-pairs" * pairs + "-costs" * has_costs,
        (CostlySets if has_costs else Sets)(cardinality=(least, most)),
        n,
        lambda n: [(n,), (n, n)][: 1 + pairs],
        range(2),
        lambda y: least <= sum(y) <= (n if most is None else most),
        lambda y: element_parts(np.argwhere(y).tolist()),
        costly_loss if has_costs else hamming,
        least=max(least, 1),
        is_public=not has_costs,
    )


CASES = [
    subset_case(*shape, pairs, has_costs=shape[0] == 7)
    for shape in [(1, 0, None), (6, 0, None), (9, 3, 3), (7, 0, 2), (6, 2, None), (6, 1, 7)]
    for pairs in (False, True)
]
