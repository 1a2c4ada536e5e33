"""`skstruct demo`: naming two handwritten digits that are laid over each other."""

import shlex
import tempfile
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

from skstruct import MultiLabel
from skstruct.cli.adapters import load_for_files
from skstruct.cli.adapters.multilabel import MultiLabelAdapter
from skstruct.cli.terminal import print_table
from skstruct.cli.training import Training
from skstruct.escaping import printable
from skstruct.metrics import multilabel_report

N_DIGITS = 10
PER_IMAGE = 2
_FILES = ("train.csv", "test.csv", "digits.model")
_MEASURES = ("exact_match", "example_f1", "hamming_loss")
_INTRODUCTION = """\
Each image is two of scikit-learn's handwritten digits, one on top of the other. Which two?
Training and test images are made from different handwriting samples.
"""
_COMPARISON = """
Both models are linear, untuned, and told to choose two digits. The baseline learns each digit
alone. skstruct learns to rank whole sets, by finding candidate sets with randomized search.
"""


class Overlays(NamedTuple):
    X: NDArray[Any]  # (image, pixel)
    Y: NDArray[Any]  # (image, digit): whether the image holds it
    sources: NDArray[Any]  # (image, layer): the sample of scikit-learn's that the layer shows


def run_demo(keep: str | None) -> None:
    with tempfile.TemporaryDirectory(prefix="skstruct-demo-") as scratch:
        paths = _new_paths(Path(scratch if keep is None else keep))
        print(_INTRODUCTION, flush=True)
        _compare(*paths)
    print(_COMPARISON)
    print("Try next:")
    for command in _suggestions(None if keep is None else paths):
        print(f"  skstruct {printable(command)}")


def _new_paths(folder: Path) -> list[Path]:
    paths = [folder / name for name in _FILES]
    for path in filter(Path.exists, paths):
        raise ValueError(f"{path} exists already; give --keep another folder")
    folder.mkdir(parents=True, exist_ok=True)
    return paths


def _compare(train_path: Path, test_path: Path, model_path: Path) -> None:
    """Train and score as `train labels` and `evaluate` do: through files and a saved model."""
    train, test = train_and_test()
    _write_csv(train, train_path)
    _write_csv(test, test_path)
    adapter = MultiLabelAdapter(MultiLabel(cardinality=PER_IMAGE), labels=str(N_DIGITS))
    Training(train=[str(train_path)], output=str(model_path), search="augmented").run(adapter)
    reports = {
        "skstruct": load_for_files(str(model_path)).report(str(test_path)),
        "logistic regression": multilabel_report(test.Y, _baseline(train, test.X)),
    }
    rows = [(name, *map(report.get, _MEASURES)) for name, report in reports.items()]
    print()
    print_table([(f"{len(test.Y):,} test images", *_MEASURES), *rows])


def _suggestions(kept: list[Path] | None) -> list[str]:
    if kept is None:
        return [
            "demo --keep digits                      # the same, with files to explore",
            "train tag train.conllu -o tags.model    # your own tagged sentences",
            "train labels train.arff -o sets.model   # your own table, in ARFF or CSV",
        ]
    train, test, model = (shlex.quote(str(path)) for path in kept)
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


def _baseline(train: Overlays, X: NDArray[Any]) -> NDArray[Any]:
    """A logistic regression for each digit, of which the likeliest `PER_IMAGE` are chosen."""
    model = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000)))
    scores = model.fit(train.X, train.Y).decision_function(X)
    return _indicators(np.argsort(scores, axis=1)[:, -PER_IMAGE:])


def _write_csv(images: Overlays, path: Path) -> None:
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(8, 8)]
    names += [f"digit_{digit}" for digit in range(N_DIGITS)]
    table = np.hstack([images.X, images.Y])
    np.savetxt(path, table, fmt="%d", delimiter=",", header=",".join(names), comments="")


def _indicators(digits: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.eye(N_DIGITS, dtype=int)[digits].sum(axis=1))
