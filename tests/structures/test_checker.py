"""Each mistake is planted in a sound structure, and must be found and named."""

import numpy as np
import pytest
from estimators.samples import refused
from structures.mine import (
    AugmentedClasses,
    CompiledRankings,
    Hyphenations,
    Rankings,
    rankings,
    words,
)

from skstruct import StructuredModel
from skstruct.structures import CompiledStructure, Structure, check_structure

X, Y = rankings([4, 5])
POINTS = np.random.default_rng(0).normal(size=(4, 2)), [0, 1, 2, 0]


def broken(base, **methods):
    return type("Broken", (base,), methods)()


def test_sound_structures_pass():
    for structure, data in [
        (Rankings(), (X, Y)),
        (CompiledRankings(), (X, Y)),
        (CompiledRankings(), (X,)),
        (AugmentedClasses(), POINTS),
        (Hyphenations(), words(3)),
    ]:
        assert check_structure(structure, *data) is None


def swap_in_place(self, x, y):
    y[0], y[1] = y[1], y[0]
    yield y


def reuse_one_list(self, x, y):
    moved = list(y)
    for _ in range(2):
        moved.reverse()
        yield moved


@pytest.mark.parametrize(
    ("method", "function", "fault"),
    [
        ("draw", lambda self, x, rng: [0] * len(x), "is_valid refuses"),
        ("draw", lambda self, x, rng: np.random.default_rng().permutation(len(x)), "one seed"),
        ("neighbours", lambda self, x, y: [y[1:]], "is_valid refuses"),
        ("neighbours", lambda self, x, y: None, "gave None"),
        ("neighbours", swap_in_place, "changed its argument"),
        ("neighbours", reuse_one_list, "after yielding"),
        ("distortion", lambda self, a, b: 2 * (a != b), "outside [0, 1]"),
        ("distortion", lambda self, a, b: np.nan, "outside [0, 1]"),
        ("distortion", lambda self, a, b: a == b, "not 0"),
        ("distortion", lambda self, a, b: None, "no number"),
        ("is_valid", lambda self, x, y: False, "refuses the true output"),
    ],
)
def test_plain_mistakes(method, function, fault):
    with refused(f"Broken.{method}", fault, "example 0"):
        check_structure(broken(Rankings, **{method: function}), X, Y)


@pytest.mark.parametrize(
    ("method", "function"),
    [
        ("argmax", lambda self, x, weights: int((weights.reshape(3, -1) @ x).argmin())),
        ("augmented_argmax", lambda self, x, y_true, weights: self.argmax(x, weights)),
    ],
)
def test_a_wrong_argmax(method, function):
    with refused(f"Broken.{method} gave", "but"):
        check_structure(broken(AugmentedClasses, **{method: function}), *POINTS)


def repeat_an_item(self, y, scores):
    y[0] = y[1]
    return 1.0


def forget_the_move(self, y, scores):
    return 1.0


def spoil_the_scores(self, y, scores):
    scores[0, 0] = 0
    return 0.0


def forget_to_return(self, y, scores):
    y[0] = y[0]


def run_past_the_end(self, y, counts):
    counts[0, len(y)] = 1


def leave_y_as_it_is(self, y, shape, rng):
    rng.shuffle(y)


def do_nothing(self, y_true, scores, scale):
    pass


def keep_the_order(self, y, scores):
    y[:] = np.arange(len(y))


@pytest.mark.parametrize(
    ("method", "function", "fault"),
    [
        ("improve", repeat_an_item, "is_valid refuses"),
        ("improve", forget_the_move, "gain of 1 from"),
        ("improve", spoil_the_scores, "may only read"),
        ("improve", forget_to_return, "return a number"),
        ("improve", lambda self, y: 0.0, "(self, y, scores)"),
        ("improve", lambda self, y, scores: self.absent, "cannot be compiled (attributes must"),
        ("count_parts", run_past_the_end, "out of bounds"),
        ("draw", leave_y_as_it_is, "overwrite all of y"),
        ("draw", lambda self, y, shape, rng: np.arange(len(y)), "return nothing"),
        ("distortion", lambda self, a, b: 9.0 * (a[0] != b[0]), "outside [0, 1]"),
        ("improve", lambda self, y, scores: 0.0, "never made a move"),
        ("draw", lambda self, y, shape, rng: rng.normal(), "rng has only"),
        ("add_cost", do_nothing, "but the distortion is"),
        ("argmax", keep_the_order, "scores"),
    ],
)
def test_compiled_mistakes(method, function, fault):
    with refused(f"Broken.{method}", fault):
        check_structure(broken(CompiledRankings, **{method: function}), X)


@pytest.mark.parametrize(
    ("method", "function"),
    [
        ("features", lambda self, x, y: x.sum(axis=(0, 1))),
        ("distortion", lambda self, a, b: 0),
        ("neighbours", lambda self, x, y: []),
        ("draw", lambda self, x, rng: list(range(len(x)))),
    ],
)
def test_a_method_that_never_does_anything(method, function):
    with refused(f"Broken.{method} "):
        check_structure(broken(Rankings, **{method: function}), X, Y)


def test_fit_finds_mistakes_too():
    with refused("Broken.neighbours changed"):
        StructuredModel(broken(Rankings, neighbours=swap_in_place)).fit(X, Y)
    late = broken(Rankings, distortion=lambda self, a, b: (a != b) * (len(a) - 3))
    with refused("distortion must be a number from 0 to 1"):
        StructuredModel(late).fit(X, Y)
    with refused("example 1", "out of the shape"):
        unchecked = broken(CompiledRankings, is_valid=CompiledStructure.is_valid)
        StructuredModel(unchecked).fit(X, [Y[0], [9] * 5])


def test_missing_methods_are_listed():
    with refused("Broken must define distortion and neighbours", "argmax may replace"):
        check_structure(broken(Structure, features=Rankings.features, draw=Rankings.draw), X)
