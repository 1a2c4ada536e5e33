"""`demo --keep`: two tables and a model, with which to try the other commands.

Each example is two handwritten digits that are laid over each other, and its labels name both.
"""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skstruct import MultiLabel
from skstruct.cli.adapters.multilabel import MultiLabelAdapter
from skstruct.cli.digits import Digits, split_digits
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
    train, test = split_digits()
    random = np.random.default_rng(0)

    def overlay(digits: Digits, n_images: int) -> Overlays:
        orders = random.permuted(np.tile(np.arange(N_DIGITS), (n_images, 1)), axis=1)
        shown = orders[:, :PER_IMAGE]
        sources = digits.draw(shown, random)
        return Overlays(digits.pixels[sources].max(axis=1), _indicators(shown), sources)

    return overlay(train, 5000), overlay(test, 2000)


def _write_csv(images: Overlays, path: Path) -> None:
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(8, 8)]
    names += [f"digit_{digit}" for digit in range(N_DIGITS)]
    table = np.hstack([images.X, images.Y])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=",".join(names), comments="")


def _indicators(digits: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.eye(N_DIGITS, dtype=int)[digits].sum(axis=1))
