"""Platt scaling: a logistic curve from scores to probabilities, whose slope may change at knots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from skstruct.compiled.arrays import Floats

_PRIOR_STRENGTH = 0.5  # of the pull towards slopes of 1 and an intercept of 0, for few scores
_MOST_SCORES, _BIN, _REACH = 10**6, 1e-3, 100.0


def platt_curve(scores: Floats, is_true: Floats, knots: Sequence[float] = ()) -> list[float]:
    """The slope of the log-odds on each side of every knot, and then their intercept."""
    counts: Any = 1.0
    if len(scores) > _MOST_SCORES:  # nearly equal ones are pooled, to bound the memory
        bins = ((np.clip(scores, -_REACH, _REACH) + _REACH) / _BIN).astype(np.intp)
        is_used = (counts := np.bincount(bins)) > 0
        sums: Any = [np.bincount(bins, own)[is_used] for own in (scores, is_true)]
        totals, is_true = sums
        scores, counts = totals / counts[is_used], counts[is_used]
    features = np.column_stack([*_pieces(scores, knots), np.ones(len(scores))])
    prior = np.append(np.ones(len(knots) + 1), 0.0)

    def loss(curve: Floats) -> tuple[float, Floats]:
        logits, pull = features @ curve, _PRIOR_STRENGTH * (curve - prior)
        value = np.sum(counts * np.logaddexp(0, logits) - is_true * logits)
        slopes = counts * scipy.special.expit(logits) - is_true
        return value + pull @ (curve - prior) / 2, slopes @ features + pull

    bounds = [(0, None)] * (len(knots) + 1) + [(None, None)]
    return list(map(float, scipy.optimize.minimize(loss, prior, jac=True, bounds=bounds).x))


def on_curve(curve: Sequence[float], scores: Floats, knots: Sequence[float] = ()) -> Floats:
    pieces = zip(curve[:-1], _pieces(scores, knots), strict=True)
    probabilities: Floats = scipy.special.expit(
        sum(slope * own for slope, own in pieces) + curve[-1]
    )
    return probabilities


def _pieces(scores: Floats, knots: Sequence[float]) -> list[Floats]:
    """How much of the way from 0 to each score lies between each two knots."""
    spans = zip([-np.inf, *knots], [*knots, np.inf], strict=True)
    return [np.clip(scores, low, high) - np.clip(0, low, high) for low, high in spans]
