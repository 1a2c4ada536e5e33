"""Structures as users would write them, and data with planted weights."""

import itertools
from collections import Counter

import numpy as np

from skstruct.structures import CompiledStructure, Structure

PLANTED = np.array([2.0, -1.0, 0.5])


def rankings(sizes, seed=0, noise=0.0):
    """`x[i, j]` has the features of putting i before j, and `y` lists the items in order."""
    rng = np.random.default_rng(seed)
    items = [rng.normal(size=(n, 3)) for n in sizes]
    y = [np.argsort(-x @ PLANTED + noise * rng.normal(size=len(x))).tolist() for x in items]
    return [x[:, None] - x for x in items], y


def kendall(y_true, y):
    place = {item: index for index, item in enumerate(y_true)}
    return float(np.mean([place[a] > place[b] for a, b in itertools.combinations(y, 2)] or [0]))


class Rankings(Structure):
    def features(self, x, y):
        return sum((x[a, b] for a, b in itertools.combinations(y, 2)), np.zeros(x.shape[2]))

    def distortion(self, y_true, y):
        return kendall(y_true, y)

    def draw(self, x, rng):
        return rng.permutation(len(x)).tolist()

    def neighbours(self, x, y):
        for i in range(len(y) - 1):
            yield [*y[:i], y[i + 1], y[i], *y[i + 2 :]]

    def outputs(self, x):
        return map(list, itertools.permutations(range(len(x))))

    def is_valid(self, x, y):
        return sorted(y) == list(range(len(x)))


class CompiledRankings(CompiledStructure):
    def draw(self, y, shape, rng):
        y[:] = np.arange(len(y))
        rng.shuffle(y)

    def improve(self, y, scores):
        gained = 0.0
        for i in range(len(y) - 1):
            gain = scores[y[i + 1], y[i]] - scores[y[i], y[i + 1]]
            if gain > 0:
                y[i], y[i + 1] = y[i + 1], y[i]
                gained += gain
        return gained

    def count_parts(self, y, counts):
        for i in range(len(y)):
            for j in range(i + 1, len(y)):
                counts[y[i], y[j]] += 1

    def n_pairs(self, y):
        return max(len(y) * (len(y) - 1) // 2, 1)

    def distortion(self, y_true, y):
        place, wrong = np.empty_like(y), 0
        for i in range(len(y)):
            place[y_true[i]] = i
        for i in range(len(y)):
            for j in range(i + 1, len(y)):
                wrong += place[y[i]] > place[y[j]]
        return wrong / self.n_pairs(y)

    def add_cost(self, y_true, scores, scale):
        for i in range(len(y_true)):
            for j in range(i):
                scores[y_true[i], y_true[j]] += scale / self.n_pairs(y_true)

    def is_valid(self, y, shape):
        return sorted(y) == list(range(shape[0]))


class Classes(Structure):
    """As PyStruct's users write a model: joint features and inference."""

    def __init__(self, n_classes=3):
        self.n_classes = n_classes

    def features(self, x, y):
        return np.outer(np.arange(self.n_classes) == y, x)

    def distortion(self, y_true, y):
        return y_true != y

    def argmax(self, x, weights):
        return int((weights.reshape(self.n_classes, -1) @ x).argmax())


class AugmentedClasses(Classes):
    def augmented_argmax(self, x, y_true, weights):
        costs = np.arange(self.n_classes) != y_true
        return int((weights.reshape(self.n_classes, -1) @ x + costs).argmax())


class Hyphenations(Structure):
    """`x` is a word and `y` a set of places, with features by name."""

    def features(self, x, y):
        return Counter([*((x[i - 1], x[i]) for i in y), *("hyphen" for _ in y)])

    def distortion(self, y_true, y):
        return len(y_true ^ y) / max(len(y_true | y), 1)

    def draw(self, x, rng):
        return {i for i in range(1, len(x)) if rng.random() < 0.5}

    def neighbours(self, x, y):
        return (y ^ {i} for i in range(1, len(x)))


def words(n, seed=0):
    """A hyphen goes between a vowel and a consonant."""
    rng = np.random.default_rng(seed)
    X = ["".join(rng.choice(list("aeknt"), rng.integers(3, 8))) for _ in range(n)]
    return X, [{i for i in range(1, len(x)) if x[i - 1] in "ae" and x[i] in "knt"} for x in X]
