"""Structures as users would write them, and data with planted weights."""

import itertools
from collections import Counter

import numpy as np

from skstruct.structures import CompiledStructure, Structure, Table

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


class Tags(CompiledStructure):
    """`x` has named features for each word, and which tags each word may take."""

    n_tags = 3

    def read(self, x):
        words, allowed = x
        tables = {"tag": Table(words, labels=self.n_tags), "step": Table(labels=[self.n_tags] * 2)}
        return tables | {"allowed": allowed}

    def draw(self, y, shape, rng):
        for i in range(len(y)):
            y[i] = rng.integers(self.n_tags)
            while not self.x.allowed[i, y[i]]:
                y[i] = rng.integers(self.n_tags)

    def parts(self, y, parts):
        for i in range(len(y)):
            parts.tag.add(i, y[i])
            if i > 0:
                parts.step.add(y[i - 1], y[i])

    def parts_at(self, y, place, parts):
        parts.tag.add(place, y[place])
        for i in range(max(place, 1), min(place + 2, len(y))):
            parts.step.add(y[i - 1], y[i])

    def moves(self, y, place, moves):
        for tag in range(self.n_tags):
            if self.x.allowed[place, tag]:
                moves.add(place, tag)
                if place > 0 and self.x.allowed[place - 1, tag]:
                    moves.add((place - 1, place), tag)

    def propose(self, y, scores, rng):
        for i in range(len(y)):
            y[i] = -1
            best = -np.inf
            for tag in range(self.n_tags):
                noisy = scores.tag[i, tag] + 2 * rng.random()
                if self.x.allowed[i, tag] and noisy > best:
                    y[i], best = tag, noisy

    def distortion(self, y_true, y):
        return (y_true != y).mean()

    def is_valid(self, y, shape):
        return self.x.allowed[np.arange(len(y)), y].all()

    def outputs(self, shape):
        return itertools.product(*map(np.flatnonzero, self.x.allowed))


def sentences(n, seed=0):
    """A word tells its tag, except for "same", which has the tag before it."""
    rng, X, y = np.random.default_rng(seed), [], []
    for _ in range(n):
        tags = rng.integers(3, size=rng.integers(2, 6))
        is_same = (np.diff(tags, prepend=-1) == 0) & (rng.random(len(tags)) < 0.8)
        words = [["same" if same else f"w{tag}"] for tag, same in zip(tags, is_same, strict=True)]
        X.append((words, (rng.random((len(tags), 3)) < 0.8) | (tags[:, None] == np.arange(3))))
        y.append(tags.tolist())
    return X, y


class Groups(CompiledStructure):
    """Clusterings, with a move that merges, and the number of clusters as a feature."""

    n_output_features = 2

    def draw(self, y, shape, rng):
        for item in range(len(y)):
            y[item] = rng.integers(len(y))

    def parts(self, y, parts):
        for second in range(len(y)):
            for first in range(second):
                if y[first] == y[second]:
                    parts.add(first, second)

    def output_features(self, y, features):
        for item in range(len(y)):
            features[0] += y[item] not in y[:item]
        features[1] = features[0] == 2

    def moves(self, y, place, moves):
        for cluster in range(len(y)):
            moves.add(place, cluster)
            moves.add(np.flatnonzero(y == y[place]), cluster)

    def distortion(self, y_true, y):
        wrong = 0
        for second in range(len(y)):
            for first in range(second):
                wrong += (y_true[first] == y_true[second]) != (y[first] == y[second])
        return wrong / len(y) ** 2
