import numpy as np

from skstruct.inference.subset import Subset
from space_cases.case import Case, element_parts


def subset_case(n, least, most, pairs):
    costs = np.random.default_rng(0).uniform(0.5, 2, (2, n + 2))
    return Case(
        f"subset-{least}to{most}of{n}" + "-pairs" * pairs,
        Subset.create(costs, least=least, most=most, pairs=pairs),
        n,
        range(2),
        lambda y: least <= sum(y) <= (n if most is None else most),
        lambda y: element_parts(np.flatnonzero(y).tolist(), pairs),
    )


CASES = [
    subset_case(*shape, pairs)
    for shape in [(1, 0, None), (6, 0, None), (9, 3, 3), (7, 0, 2), (6, 2, None), (6, 1, 7)]
    for pairs in (False, True)
]
