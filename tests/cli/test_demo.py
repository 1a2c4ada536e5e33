import re
import shlex
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from skstruct.cli import demo, sample_files


def figures(out, name):
    return map(float, re.search(rf"(?m)^{name} +(\d\.\d+) +(\d\.\d+)", out).groups())


def test_the_demo_shows_both_readings_and_leaves_nothing(shell):
    files = set(Path().iterdir())
    status, out, err = shell.run("demo")
    assert status == 0
    assert "loss" not in out + err
    assert set(Path().iterdir()) == files
    digits, grids = figures(out, "logistic regression")
    assert digits > 0.9  # the baseline is a good reader of digits
    assert grids < 0.3
    assert min(figures(out, "skstruct")) > 0.8

    cells = re.findall(r"(\[?)(\d)", "".join(line for line in out.splitlines() if "│" in line))
    marks, shown = np.reshape(cells, (9, 2, 9, 2)).T
    truth = demo.train_and_test()[1].digits[0].reshape(9, 1, 9).T
    assert ((marks == "[") == (shown.astype(int) != truth)).all()
    assert (marks == "[").any()


def test_the_suggestions_run_on_the_kept_files(shell):
    out = shell.ok("demo", "--keep", "my digits")
    # A guess is right for 1 pair in 45.
    assert shell.measures("my digits/digits.model", "my digits/test.csv")["exact_match"] > 0.6
    suggestions = re.findall(r"(?m)^  skstruct (.*)", out)
    assert {shell.run(*shlex.split(command)).status for command in suggestions} == {0}
    assert "exists already" in shell.error("demo", "--keep", "my digits")


def test_grids_are_solved_and_no_sample_is_on_both_sides():
    pixels, labels = load_digits(return_X_y=True)
    train, test = demo.train_and_test()
    assert set(train.sources.flat).isdisjoint(test.sources.flat)
    assert (labels[test.sources] == test.digits).all()
    assert (pixels[test.sources] == 16 * test.pixels).all()
    rows = test.digits.reshape(-1, 9, 9)
    for groups in (rows, rows.swapaxes(1, 2), rows.reshape(-1, 3, 3, 3, 3).swapaxes(2, 3)):
        assert (np.sort(groups.reshape(-1, 9)) == np.arange(1, 10)).all()


def test_images_show_their_labels_and_no_sample_is_on_both_sides():
    pixels, labels = load_digits(return_X_y=True)
    train, test = sample_files.train_and_test()
    assert set(train.sources.flat).isdisjoint(test.sources.flat)
    for image, row, (top, bottom) in zip(*test, strict=True):
        assert (image == np.maximum(pixels[top], pixels[bottom])).all()
        assert list(np.flatnonzero(row)) == sorted([labels[top], labels[bottom]])
