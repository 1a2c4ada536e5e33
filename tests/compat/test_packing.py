"""The packed risk, against the engine's usual one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from skstruct.compat.data import chain_problem
from skstruct.compat.packing import pack
from skstruct.compiled.threads import Threads
from skstruct.inference.objectives import OBJECTIVES
from skstruct.inference.search import EXACT
from skstruct.linear.risks import chunks_of, make_risk
from skstruct.linear.solvers.flat import FlatRisk

N_ATTRIBUTES = 300


def draw_problem(lengths, n_labels, share_free, has_values=True):
    random, n_items = np.random.default_rng(0), sum(lengths)
    shape = n_items, N_ATTRIBUTES
    values = random.normal(size=shape) if has_values else 1.0
    items = sparse.csr_array(values * (random.random(shape) < 0.01))
    return replace(
        chain_problem(items, np.array(lengths), n_labels),
        truths=random.integers(n_labels, size=n_items, dtype=np.int32),
        free=random.random((N_ATTRIBUTES + n_labels, n_labels)) < share_free,
    )


def risk_of(problem, threads):
    return make_risk(problem, OBJECTIVES["conditional"], EXACT, 1, threads)


def loss_and_gradient(risk):
    weights, gradient = risk.new_vector(), risk.new_vector()
    weights[:] = np.random.default_rng(1).normal(size=len(weights))
    for _ in range(2):  # the first must leave nothing behind
        loss = risk.evaluate(weights, 0, gradient)
    return np.append(gradient, loss)


@pytest.mark.parametrize(
    ("lengths", "n_labels", "share_free", "has_values"),
    [
        ([1, 7, 12] * 400, 19, 0.1, True),
        ([1, 7, 12] * 400, 8, 1.0, False),
        ([2, 7000], 3, 0.5, True),  # some chunks are empty
    ],
)
def test_the_same_loss_and_gradient_on_any_threads(lengths, n_labels, share_free, has_values):
    problem = draw_problem(lengths, n_labels, share_free, has_values)
    assert len(chunks_of(problem)) > 2
    usual = risk_of(problem, Threads(1))
    alone = loss_and_gradient(pack(usual))
    np.testing.assert_allclose(alone, loss_and_gradient(FlatRisk(usual)), rtol=1e-9, atol=1e-11)
    with Threads(3) as threads:
        assert (loss_and_gradient(pack(risk_of(problem, threads))) == alone).all()


@pytest.mark.parametrize(("share_free", "is_packed"), [(0.02, True), (1.0, False)])
def test_long_full_rows_are_not_packed(share_free, is_packed):
    risk = risk_of(draw_problem([5, 5], 100, share_free), Threads(1))
    assert (pack(risk) is not risk) == is_packed
