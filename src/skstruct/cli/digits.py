"""The demo's task: handwritten digits laid over each other, and a baseline for it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

N_DIGITS = 10
PER_IMAGE = 2


class Overlays(NamedTuple):
    X: NDArray[Any]  # (image, pixel)
    Y: NDArray[Any]  # (image, digit): whether the image holds it
    sources: NDArray[Any]  # (image, layer): the sample of scikit-learn's that the layer shows


def train_and_test() -> tuple[Overlays, Overlays]:
    """The samples are split before they are overlaid, so that none is on both sides."""
    pixels, digits = load_digits(return_X_y=True)
    train, test = train_test_split(
        np.arange(len(digits)), test_size=0.3, stratify=digits, random_state=0
    )
    random = np.random.default_rng(0)

    def overlay(samples: NDArray[Any], n_images: int) -> Overlays:
        orders = random.permuted(np.tile(np.arange(N_DIGITS), (n_images, 1)), axis=1)
        shown = orders[:, :PER_IMAGE]
        sources = np.empty_like(shown)
        for digit in range(N_DIGITS):
            places = shown == digit
            sources[places] = random.choice(samples[digits[samples] == digit], places.sum())
        return Overlays(pixels[sources].max(axis=1), _indicators(shown), sources)

    return overlay(train, 5000), overlay(test, 2000)


def baseline(train: Overlays, X: NDArray[Any]) -> NDArray[Any]:
    """A logistic regression for each digit, of which the likeliest `PER_IMAGE` are chosen."""
    model = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000)))
    scores = model.fit(train.X, train.Y).decision_function(X)
    return _indicators(np.argsort(scores, axis=1)[:, -PER_IMAGE:])


def write_csv(images: Overlays, path: Path) -> None:
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(8, 8)]
    names += [f"digit_{digit}" for digit in range(N_DIGITS)]
    table = np.hstack([images.X, images.Y])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=",".join(names), comments="")


def _indicators(digits: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.eye(N_DIGITS, dtype=int)[digits].sum(axis=1))
