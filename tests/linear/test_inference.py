"""Prediction, the k best outputs and marginals, against enumeration."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from problems import LISTED
from scipy import special

from skstruct.compiled.threads import Threads
from skstruct.inference import searched_branches
from skstruct.inference.search import SEARCHES
from skstruct.linear.prediction import best_outputs, decode, marginals

SEARCHABLE = [
    (name, search)
    for name, listed in LISTED.items()
    for search in ("exact", "greedy", "exhaustive")
    if SEARCHES[search].suits(listed.problem.space)
]


def prepare(name, search, scale=1.0):
    listed = LISTED[name]
    problem, weights = replace(listed.problem, truths=None), scale * listed.random_weights(5)
    proposer = SEARCHES[search].proposer(problem.space, problem.sizes, 60)
    return listed, problem, weights, proposer


def index_of(listed, y):
    return listed.outputs.tolist().index(y.tolist())


@pytest.mark.parametrize(("name", "search"), SEARCHABLE)
def test_prediction_has_the_highest_score(name, search):
    listed, problem, weights, proposer = prepare(name, search)
    decoded = decode(problem, weights, proposer, Threads(1), 0).reshape(6, -1)
    for y, scores in zip(decoded, listed.phi @ weights.ravel(), strict=True):
        assert scores[index_of(listed, y)] == pytest.approx(scores.max())


@pytest.mark.parametrize(("name", "search"), SEARCHABLE)
@pytest.mark.parametrize("scale", [0.0, 1.0, 8e5])
def test_ranking_lists_every_output_once_and_in_order(name, search, scale, monkeypatch):
    monkeypatch.setattr(searched_branches, "_MAX_PLACES", 2)
    listed, problem, weights, proposer = prepare(name, search, scale)
    scores = listed.phi[1] @ weights.ravel()
    for k in (4, 1000):
        outputs, reported = zip(*best_outputs(problem, weights, proposer, 0, k)[1], strict=True)
        found = [index_of(listed, y) for y in outputs]
        assert len(set(found)) == len(found)
        assert reported == pytest.approx(scores[found], abs=1e-6)
        assert reported == pytest.approx(np.sort(scores)[::-1][:k], abs=1e-6)


@pytest.mark.parametrize("name", LISTED)
def test_marginals(name):
    listed, problem, weights, _ = prepare(name, "greedy")
    scores, result = listed.phi @ weights.ravel(), marginals(problem, weights, Threads(1))
    assert result.log_partitions == pytest.approx(special.logsumexp(scores, axis=1))
    for example, chances in enumerate(special.softmax(scores, axis=1)):
        space, counts = problem.space_of(example), Counter()
        visitor = SimpleNamespace(
            add_unary=lambda row, column, amount, counts=counts: counts.update(
                {(row, column): amount}
            ),
            add_pair=lambda row, column, amount: None,
        )
        for y, chance in zip(listed.outputs, chances, strict=True):
            space.visit(y, y[:0], chance, visitor)
        expected = [counts[cell] for cell in np.ndindex(space.extents(problem.sizes[example])[:2])]
        cells = result.cells[result.bounds[example] : result.bounds[example + 1]]
        assert cells == pytest.approx(expected)
