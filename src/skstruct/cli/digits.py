"""scikit-learn's handwritten digits, from which the demo makes its examples."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split


class Digits(NamedTuple):
    pixels: NDArray[Any]  # (sample, pixel)
    values: NDArray[Any]  # (sample,)
    samples: NDArray[Any]  # those that may be drawn

    def draw(self, wanted: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        """For each wanted digit, a sample that shows it."""
        sources = np.empty_like(wanted)
        for digit in np.unique(wanted):
            places, own = wanted == digit, self.samples[self.values[self.samples] == digit]
            sources[places] = random.choice(own, places.sum())
        return sources


def split_digits() -> tuple[Digits, Digits]:
    """For training and for testing. No sample is on both sides."""
    pixels, values = load_digits(return_X_y=True)
    train, test = train_test_split(
        np.arange(len(values)), test_size=0.3, stratify=values, random_state=0
    )
    return Digits(pixels, values, train), Digits(pixels, values, test)
