"""`skstruct demo`: reading handwritten Sudoku grids, one cell at a time and as a whole."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from skstruct import GraphLabeler
from skstruct.cli.digits import Digits, split_digits
from skstruct.cli.progress import progress
from skstruct.cli.sample_files import new_paths, write_samples
from skstruct.cli.terminal import print_table, shows_colours
from skstruct.escaping import printable

_N_TRAINING, _N_TEST = 30, 100
_MOST_INK = 16  # in a pixel of scikit-learn's digits
_GRID_WIDTH, _GAP = 29, " " * 8
_INTRODUCTION = f"""\
Reading solved Sudoku grids, filled with scikit-learn's handwritten digits.
Two linear models learn from {_N_TRAINING} grids, and are tested on other handwriting samples.
"""
_EXPLANATION = """
Logistic regression reads each cell alone. skstruct is told which cells share a
row, column or box, learns that those differ, and searches for the best whole grid.
"""
_COMMANDS = [
    "demo --keep digits                     # also writes files to try the commands on",
    "train spans train.jsonl -o ner.model   # entities in your own text",
    "train ud train.conllu -o ud.model      # a parser, from a treebank",
]


class Grids(NamedTuple):
    pixels: NDArray[Any]  # (grid, cell, pixel)
    digits: NDArray[Any]  # (grid, cell)
    sources: NDArray[Any]  # (grid, cell): the sample of scikit-learn's that the cell shows


def run_demo(keep: str | None) -> None:
    paths = None if keep is None else new_paths(Path(keep))
    print(_INTRODUCTION, flush=True)
    train, test = train_and_test()
    with progress(quiet=False):
        readings = {
            "logistic regression": _read_cells(train, test),
            "skstruct": _read_grids(train, test),
        }
    _show(test, readings)
    commands = _COMMANDS
    if paths is not None:
        commands = write_samples(*paths)
        print("The files hold another task: to name two digits that are laid over each other.")
    print("Try next:")
    for command in commands:
        print(f"  skstruct {printable(command)}")


def train_and_test() -> tuple[Grids, Grids]:
    train, test = split_digits()
    random = np.random.default_rng(0)

    def fill(digits: Digits, n_grids: int) -> Grids:
        solutions = np.array([_solution(random) for _ in range(n_grids)])
        sources = digits.draw(solutions, random)
        return Grids(digits.pixels[sources] / _MOST_INK, solutions, sources)

    return fill(train, _N_TRAINING), fill(test, _N_TEST)


def _solution(random: np.random.Generator) -> NDArray[Any]:
    """One solved grid, with its digits, rows and columns shuffled in ways that keep it solved."""
    rows, columns = (
        np.concatenate([3 * band + random.permutation(3) for band in random.permutation(3)])
        for _ in range(2)
    )
    pattern = ((3 * rows + rows // 3)[:, None] + columns) % 9
    return np.ravel(1 + random.permutation(9)[pattern])


def _read_cells(train: Grids, test: Grids) -> NDArray[Any]:
    model = LogisticRegression(max_iter=1000).fit(np.vstack([*train.pixels]), train.digits.ravel())
    return np.array([model.predict(grid) for grid in test.pixels])


def _read_grids(train: Grids, test: Grids) -> NDArray[Any]:
    rows, columns = np.divmod(np.arange(81), 9)
    groups = np.array([rows, columns, rows // 3 * 3 + columns // 3])
    edges = np.argwhere(np.triu((groups[:, None] == groups[..., None]).any(axis=0), k=1))
    model = GraphLabeler().fit([(grid, edges) for grid in train.pixels], list(train.digits))
    return np.array(model.predict([(grid, edges) for grid in test.pixels]))


def _show(test: Grids, readings: dict[str, NDArray[Any]]) -> None:
    print("The top row of the first test grid:\n")
    print(*_handwriting(test.pixels[0, :9]), sep="\n")
    print("\nThe whole grid, as each model reads it. Mistakes are in [brackets].\n")
    print(_GAP.join(f" {name}".ljust(_GRID_WIDTH) for name in readings).rstrip())
    for halves in zip(*(_grid(own[0], test.digits[0]) for own in readings.values()), strict=True):
        print(_GAP.join(halves).rstrip())
    print()
    are_right = {name: own == test.digits for name, own in readings.items()}
    rows = [(name, own.mean(), own.all(axis=1).mean()) for name, own in are_right.items()]
    print_table([(f"{_N_TEST} test grids", "digits right", "whole grids right"), *rows])
    print(_EXPLANATION, flush=True)


def _handwriting(images: NDArray[Any]) -> Iterator[str]:
    """Images of 8 by 8 pixels in a row. One character shows two pixels, one above the other."""
    has_ink = np.hstack([image.reshape(8, 8) for image in images]) >= 0.5
    for line in has_ink[::2] + 2 * has_ink[1::2]:
        yield "".join(" ▀▄█"[pair] for pair in line).rstrip()


def _grid(digits: NDArray[Any], truth: NDArray[Any]) -> Iterator[str]:
    mistake = "\x1b[1;31m[{}]\x1b[0m" if shows_colours("-") else "[{}]"
    cells = [
        f" {digit} " if digit == true else mistake.format(digit)
        for digit, true in zip(digits, truth, strict=True)
    ]
    for number, row in enumerate(np.reshape(cells, (9, 3, 3))):
        if number in (3, 6):
            yield "┼".join(["─" * 9] * 3)
        yield "│".join(map("".join, row))
