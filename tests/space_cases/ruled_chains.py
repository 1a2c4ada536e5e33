import itertools

import numpy as np

from skstruct.inference.chain.constrained import ConstrainedChain, Rules
from skstruct.inference.chain.space import Chain
from space_cases.case import Case, random_costs


def ruled_case(name, length, n_labels, *, is_contiguous, forbidden=(), allowed=()):
    """The second of two examples. `allowed` has the labels of some positions."""
    allowed = dict(allowed)
    transitions = np.ones((n_labels, n_labels), bool)
    for pair in forbidden:
        transitions[pair] = False
    choices = [np.isin(range(n_labels), allowed.get(at, range(n_labels))) for at in range(length)]

    def is_valid(y):
        stretches = [label for label, _ in itertools.groupby(y)]
        return (
            set(itertools.pairwise(y)).isdisjoint(forbidden)
            and all(y[position] in labels for position, labels in allowed.items())
            and (not is_contiguous or len(stretches) == len(set(y)))
        )

    witness = next(filter(is_valid, itertools.product(range(n_labels), repeat=length)))
    rules = Rules.create(transitions, np.array(choices), np.r_[0, :length], is_contiguous)
    chain, bounds = Chain.create(random_costs(n_labels), length), np.array([0, 1, 1 + length])
    return Case(
        f"ruled-{name}",
        ConstrainedChain.create(chain, rules, bounds, np.array([0, *witness], np.int32)),
        length,
        range(n_labels),
        is_valid,
        lambda y: (list(enumerate(y)), list(itertools.pairwise(y))),
        example=1,
    )


CASES = [
    ruled_case("positions", 3, 3, is_contiguous=False, allowed={0: [2], 2: [0, 1]}),
    ruled_case("transitions", 4, 3, is_contiguous=False, forbidden=[(0, 2), (1, 1)]),
    ruled_case("contiguous", 6, 3, is_contiguous=True),
    ruled_case("contiguous-wide", 3, 9, is_contiguous=True),
    ruled_case(
        "all", 6, 4, is_contiguous=True, forbidden=[(0, 2), (1, 1)], allowed={2: [3], 5: [0, 1]}
    ),
]
