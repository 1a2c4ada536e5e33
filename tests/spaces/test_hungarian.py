"""The compiled assignment solver, against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from skstruct.compiled.jit import kernel
from skstruct.inference.matching.hungarian import Hungarian

sides = st.integers(0, 60)


@kernel
def solve_into(solver, y, scores, partial):
    solver.solve(y, scores.shape[1], scores, partial)


def solve(scores, partial):
    """The matched rows and their columns."""
    y = np.empty(len(scores), np.int32)
    solve_into(Hungarian.create(*sorted(scores.shape)), y, scores, partial)
    rows = np.flatnonzero(y >= 0)
    assert len(set(y[rows])) == len(rows)
    assert partial or len(rows) == min(scores.shape)
    return rows, y[rows]


@pytest.mark.parametrize("partial", [False, True])
@given(n_left=sides, n_right=sides, seed=st.integers(0, 2**32), ties=st.booleans())
def test_scores_as_high_as_scipy(partial, n_left, n_right, seed, ties):
    scores = np.random.default_rng(seed).normal(-1.5, 1, (n_left, n_right))
    scores = scores.round() if ties else scores
    offered = np.hstack([scores, np.zeros((n_left, n_left * partial))])
    best = offered[linear_sum_assignment(offered, maximize=True)].sum()
    assert scores[solve(scores, partial)].sum() == pytest.approx(best)


def test_scores_that_overflowed_still_give_an_assignment():
    for seed in range(20):
        scores = np.random.default_rng(seed).choice([np.nan, np.inf, -np.inf, 1], (6, 6))
        with np.errstate(invalid="ignore"):
            assert sorted(solve(scores, False)[1]) == list(range(6))
