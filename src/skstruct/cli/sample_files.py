"""`demo --keep`: two tables and a model, with which to try the other commands.

Each example is two handwritten digits that are laid over each other, and its labels name both.
"""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skstruct import MultiLabel
from skstruct.cli.adapters.multilabel import MultiLabelAdapter
from skstruct.cli.training import Training

N_DIGITS = 10
PER_IMAGE = 2
_FILES = ("train.csv", "test.csv", "digits.model")


class Overlays(NamedTuple):
    X: NDArray[Any]  # (image, pixel)
    Y: NDArray[Any]  # (image, digit): whether the image holds it
    sources: NDArray[Any]  # (image, layer): the sample of scikit-learn's that the layer shows


def new_paths(folder: Path) -> list[Path]:
    paths = [folder / name for name in _FILES]
    for path in filter(Path.exists, paths):
        raise ValueError(f"{path} exists already; give --keep another folder")
    folder.mkdir(parents=True, exist_ok=True)
    return paths


def write_samples(train_path: Path, test_path: Path, model_path: Path) -> list[str]:
    """Write the files, and return commands that use them."""
    for images, path in zip(train_and_test(), (train_path, test_path), strict=True):
        _write_csv(images, path)
    adapter = MultiLabelAdapter(MultiLabel(cardinality=PER_IMAGE), labels=str(N_DIGITS))
    training = Training(
        train=[str(train_path)], output=str(model_path), search="augmented", quiet=True
    )
    training.run(adapter)
    train, test, model = (shlex.quote(str(path)) for path in (train_path, test_path, model_path))
    return [
        f"evaluate {model} {test}",
        f"inspect {model} --label digit_7",
        f"predict {model} {test} --scores",
        f"train labels {train} -o {model} --labels 10 --cardinality 2 --objective max-loss",
    ]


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
            chosen = shown == digit
            sources[chosen] = random.choice(samples[digits[samples] == digit], chosen.sum())
        return Overlays(pixels[sources].max(axis=1), _indicators(shown), sources)

    return overlay(train, 5000), overlay(test, 2000)


def _write_csv(images: Overlays, path: Path) -> None:
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(8, 8)]
    names += [f"digit_{digit}" for digit in range(N_DIGITS)]
    table = np.hstack([images.X, images.Y])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=",".join(names), comments="")


def _indicators(digits: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.eye(N_DIGITS, dtype=int)[digits].sum(axis=1))
