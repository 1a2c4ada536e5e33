"""Data whose labels are partly random, so that models make mistakes at a known rate."""

import numpy as np
from scipy import special

# Labels are 1 with these chances, given a point of the grid.
GRID = np.array([(a, b) for a in np.linspace(-2, 2, 9) for b in np.linspace(-2, 2, 9)])
SLOPES = np.array([[3.0, 0.0, 2.0], [0.0, -3.0, 2.0]])


def chances(X):
    return special.ndtr(X @ SLOPES / 2)


def draw_labels(X, rng):
    return (rng.random((len(X), SLOPES.shape[1])) < chances(X)).astype(int)


def on_grid(n, rng):
    X = GRID[rng.integers(len(GRID), size=n)]
    return X, draw_labels(X, rng)


def anywhere(n, rng):
    X = rng.uniform(-2, 2, (n, 2))
    return X, draw_labels(X, rng)


def true_distortion(chances_of_predicting_one):
    """The exact risk of a decoder, given what it does at each point of the grid."""
    ones = chances_of_predicting_one
    return float(np.mean(ones * (1 - chances(GRID)) + (1 - ones) * chances(GRID)))


def gibbs_chances(model, X, scale):
    """Without pairs, a label is chosen if its score, which is Gaussian, is above 0."""
    scaler = model._task.scaler
    lengths = np.sqrt(1 + np.square((X - scaler.shifts) / scaler.scales).sum(axis=1))
    return special.ndtr(model.decision_function(X) / (scale * lengths[:, None]))
