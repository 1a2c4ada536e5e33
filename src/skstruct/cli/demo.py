"""`skstruct demo`."""

import shlex
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from skstruct.cli.terminal import print_table
from skstruct.cli.training import Training
from skstruct.escaping import printable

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


def demo(
    keep: Annotated[
        str | None, Option(metavar="FOLDER", help="Keep the data and the model in this folder.")
    ] = None,
) -> None:
    """Train and score a model on overlaid digits. Needs no download."""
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
    """Go the way of `train labels` and `evaluate`: through files, and a saved model."""
    from skstruct import MultiLabel
    from skstruct.cli import digits
    from skstruct.cli.kinds import load_for_files
    from skstruct.cli.kinds.label_sets import LabelSets
    from skstruct.metrics import multilabel_report

    train, test = digits.train_and_test()
    digits.write_csv(train, train_path)
    digits.write_csv(test, test_path)
    kind = LabelSets(MultiLabel(cardinality=digits.PER_IMAGE), labels=str(digits.N_DIGITS))
    Training(train=[str(train_path)], output=str(model_path), search="augmented").run(kind)
    reports = {
        "skstruct": load_for_files(str(model_path)).report(str(test_path)),
        "logistic regression": multilabel_report(test.Y, digits.baseline(train, test.X)),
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
