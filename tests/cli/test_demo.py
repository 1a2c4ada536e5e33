import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from skstruct.cli import demo


def exact_match(out, name):
    return float(re.search(rf"(?m)^{name} +(0\.\d+)", out)[1])


def test_the_demo_learns_and_leaves_nothing(shell):
    files = set(Path().iterdir())
    out = shell.ok("demo")
    # A guess is right for 1 pair in 45.
    assert exact_match(out, "skstruct") > 0.6
    assert exact_match(out, "logistic regression") > 0.6
    assert set(Path().iterdir()) == files


def test_kept_files_give_the_same_figures_and_the_suggestions_run(shell):
    out = shell.ok("demo", "--keep", "my digits")
    measures = shell.measures("my digits/digits.model", "my digits/test.csv")
    assert measures["exact_match"] == pytest.approx(exact_match(out, "skstruct"), abs=1e-4)
    suggestions = re.findall(r"(?m)^  skstruct (.*)", out)
    assert {shell.run(*shlex.split(command)).status for command in suggestions} == {0}
    assert "exists already" in shell.error("demo", "--keep", "my digits")


def test_images_show_their_labels_and_no_sample_is_on_both_sides():
    pixels, labels = load_digits(return_X_y=True)
    train, test = demo.train_and_test()
    assert set(train.sources.flat).isdisjoint(test.sources.flat)
    for image, row, (top, bottom) in zip(*test, strict=True):
        assert (image == np.maximum(pixels[top], pixels[bottom])).all()
        assert list(np.flatnonzero(row)) == sorted([labels[top], labels[bottom]])
