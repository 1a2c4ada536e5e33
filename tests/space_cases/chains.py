import itertools

from skstruct.inference.chain.space import Chain
from space_cases.case import Case, random_costs


def chain_case(length, n_labels):
    return Case(
        f"chain-{length}x{n_labels}",
        Chain.create(random_costs(n_labels), length + 2),
        length,
        range(n_labels),
        lambda y: True,
        lambda y: (list(enumerate(y)), list(itertools.pairwise(y))),
    )


CASES = [chain_case(*shape) for shape in [(1, 3), (3, 1), (4, 3), (2, 11)]]
