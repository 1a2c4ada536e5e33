"""Chains: plain, with the costs that `Tagger` trains with, and under its constraints."""

import itertools
from dataclasses import dataclass

import numpy as np

from skstruct.compiled.arrays import bounds_of
from skstruct.inference.chain.constrained import ConstrainedChain, Rules
from skstruct.inference.chain.reranked import RerankedChain, RerankedScores
from skstruct.inference.chain.space import Chain
from skstruct.structures import Chains
from space_cases.case import Case, hamming, random_costs


class SharedCase(Case):
    """Its transitions have no batch axis."""

    def call(self, tables, lengths):
        return self.structure.given(tables[0], tables[1][1], lengths=lengths)


def chain_case(n, n_labels, name="chain", structure=None, is_valid=lambda y: True):
    costs = random_costs(n_labels)
    return SharedCase(
        f"{name}-{n}x{n_labels}",
        structure or Chains(),
        n,
        lambda n: [(n, n_labels), (n_labels, n_labels)],
        range(n_labels),
        is_valid,
        lambda y: (enumerate(y), itertools.pairwise(y)),
        (lambda truth, y: costs[truth, y].sum()) if structure else hamming,
        is_public=structure is None,
    )


def stepwise_case(n, n_labels):
    return Case(
        f"stepwise-chain-{n}x{n_labels}",
        Chains(),
        n,
        lambda n: [(n, n_labels), (n - 1, n_labels, n_labels)],
        range(n_labels),
        lambda y: True,
        lambda y: (enumerate(y), [(i, *pair) for i, pair in enumerate(itertools.pairwise(y))]),
        least=min(n, 2),
    )


@dataclass(repr=False, eq=False)
class MadeBy(Chains):
    make: object  # from a chain with random costs, and the lengths, to a space

    def _space(self, shapes):
        chain = Chain.create(random_costs(shapes.most("labels")), shapes.most("n"))
        return self.make(chain, shapes["n"])


def constrained_case(name, n, n_labels, *, is_contiguous, forbidden=(), allowed=(), check=None):
    """`allowed` has the labels of some positions, and `check` is a constraint in Python."""
    allowed = dict(allowed)
    transitions = np.ones((n_labels, n_labels), bool)
    for pair in forbidden:
        transitions[pair] = False
    choices = [np.isin(range(n_labels), allowed.get(at, range(n_labels))) for at in range(n)]

    def is_valid(y):
        segments = [label for label, _ in itertools.groupby(y)]
        return (
            set(itertools.pairwise(y)).isdisjoint(forbidden)
            and all(y[position] in labels for position, labels in allowed.items())
            and (not is_contiguous or len(segments) == len(set(y)))
            and (check is None or check(y))
        )

    def make(chain, lengths):
        fallback = next(filter(is_valid, itertools.product(range(n_labels), repeat=n)))
        rules = Rules.create(transitions, np.array(choices), np.r_[0, :n], is_contiguous)
        fallbacks = np.array([fallback[0], *fallback], np.int32)
        constrained = ConstrainedChain.create(chain, rules, bounds_of(lengths), fallbacks)
        return constrained if check is None else Checked(constrained, evaluate, 0, None)

    def evaluate(example, y):
        return np.zeros(0) if example == 0 or check(tuple(y)) else None

    return chain_case(n, n_labels, name, MadeBy(make), is_valid)


class TableScores(RerankedScores):
    """Lets the scorer of tables, which clears the pairs of each example, serve this space."""

    def __init__(self, constrained):
        super().__init__(constrained)
        self.pair, self.add_pair, self.clear = self.parts.pair, self.parts.add_pair, self._begin

    def _begin(self, extents):
        self.parts.clear(extents)
        self.restart(1)


class Checked(RerankedChain):
    def new_scores(self):
        return TableScores(self.constrained)


CASES = [
    *(chain_case(*shape) for shape in [(1, 3), (3, 1), (4, 3), (2, 11)]),
    *(stepwise_case(*shape) for shape in [(1, 2), (4, 3), (3, 9)]),
    chain_case(4, 3, "costly-chain", MadeBy(lambda chain, lengths: chain)),
    constrained_case("positions", 3, 3, is_contiguous=False, allowed={0: [2], 2: [0, 1]}),
    constrained_case("transitions", 4, 3, is_contiguous=False, forbidden=[(0, 2), (1, 1)]),
    constrained_case("contiguous", 6, 3, is_contiguous=True),
    constrained_case("contiguous", 3, 9, is_contiguous=True),
    constrained_case(
        "all", 6, 4, is_contiguous=True, forbidden=[(0, 2), (1, 1)], allowed={2: [3], 5: [0, 1]}
    ),
    constrained_case("checked", 3, 3, is_contiguous=False, check=lambda y: y.count(1) == 1),
]
