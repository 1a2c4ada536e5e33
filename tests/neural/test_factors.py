"""The compiled scores of a network's factors, and their gradient, against autograd."""

import numpy as np
import pytest
from space_cases.dependencies import parts_of

from skstruct.compiled.lanes import table
from skstruct.estimators.parser.factors import ArcFactors
from skstruct.inference.tree import factors
from skstruct.inference.tree.high_order import Dependency
from skstruct.inference.tree.parts import ARC, NOBODY, VALENCY

torch = pytest.importorskip("torch")
from skstruct.neural.parser_head import _arc_scores  # noqa: E402

N_ROLES = 0, 3, 3, 4, 4, 3, 4, 4


def score_of(values, heads, order):
    arcs, score = _arc_scores(values, torch.tensor([len(values)])), 0
    for kind, *words in parts_of(heads, order).elements():
        if kind == ARC:
            score = score + arcs[words[1], words[0]]
        elif kind != VALENCY:
            roles = values[:, factors.ROLE_COLUMNS :].split(factors.PART_RANK, 1)
            own = zip(roles[sum(N_ROLES[:kind]) : sum(N_ROLES[: kind + 1])], words, strict=False)
            score = score + torch.stack([role[w] for role, w in own if w != NOBODY]).prod(0).sum()
    return score


class Reader:
    def __init__(self, features, scales):
        self.part = lambda *part: part[2] * features.factors.score(1, *part[:2], scales)


@pytest.mark.parametrize("order", [2, 3])
def test_scores_and_gradients_are_those_of_the_definition(order):
    y, truth = np.int32([[-1, 3, 4, 0, 3, 3, 3, *[1] * 18], [-1, 2, 0, *range(2, 24)]])
    values = np.random.default_rng(0).normal(size=(26, factors.n_factors(order)))
    features = ArcFactors(factors.Factors(values), np.array([1, 26]), np.zeros_like(values))
    space, tensor = Dependency.create(25, order), torch.tensor(values[1:], requires_grad=True)
    expected = [score_of(tensor, own[1:].tolist(), order) for own in (y, truth)]
    scales = table(*features.weights_shape()) + 1
    assert space.score(y, Reader(features, scales)) == pytest.approx(expected[0].item())
    features.backward().add_difference(0, space, y, truth, 2.0)
    (2 * (expected[0] - expected[1])).backward()
    np.testing.assert_allclose(features.slopes[1:], tensor.grad, atol=1e-9)
