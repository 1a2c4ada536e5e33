"""`Matcher` on the CMU house beside the Hungarian algorithm, and on large random graphs."""

import time

import numpy as np
from common import data_path, print_table, run_parts, timed
from scipy import optimize, sparse, spatial

from skstruct import Matcher

GAPS = 50, 70, 90
SEEDS = range(5)


def read_house(gap, split, seed=0):
    """Frames `gap` apart. The landmarks come in the same order, so the right side is shuffled."""
    arrays, random = np.load(data_path("cmu-house/house.npz")), np.random.default_rng(seed)
    contexts, graphs = arrays["shape_contexts"], arrays["adjacency"]
    X, y = [], []
    for first, second in arrays[f"pairs_{gap}_{split}"]:
        order = random.permutation(contexts.shape[1])
        features = np.square(contexts[first, :, None] - contexts[second, order])
        X.append((features, graphs[first], graphs[second][np.ix_(order, order)]))
        y.append(np.argsort(order))
    return X, y


def make_clouds(count, n_points, seed, noise=0.03):
    """Points and a shuffled, shaken copy. Each has a vague colour, and edges to its six nearest."""
    random, X, y = np.random.default_rng(seed), [], []
    for _ in range(count):
        points = random.uniform(0, n_points**0.5, (n_points, 2))
        colours, order = random.normal(size=(n_points, 3)), random.permutation(n_points)
        shaken = random.normal(points, noise)[order]
        features = np.square(colours[:, None] - random.normal(colours, 0.4)[order])
        X.append((features, _nearest(points), _nearest(shaken)))
        y.append(np.argsort(order))
    return X, y


def make_small_graphs(count, n_left, n_right, seed, n_strays=0):
    """Two noisy views of a random graph, small enough for every matching to be listed."""
    random, X, y = np.random.default_rng(seed), [], []
    n = max(n_left, n_right) + n_strays
    for _ in range(count):
        left, right = random.permutation(n_left), n - 1 - random.permutation(n_right)
        colours, graph = random.normal(size=(n, 3)), np.triu(random.random((n, n)) < 0.4, 1)
        copy = graph ^ np.triu(random.random((n, n)) < 0.1, 1)
        features = np.square(colours[left, None] - random.normal(colours)[right])
        X.append((features, (graph | graph.T)[left][:, left], (copy | copy.T)[right][:, right]))
        places = np.full(n, -1)
        places[right] = np.arange(n_right)
        y.append(places[left])
    return X, y


def _nearest(points, count=6):
    lengths, ends = spatial.KDTree(points).query(points, range(2, count + 2))
    bounds = np.arange(len(points) + 1) * count
    return sparse.csr_array((lengths.ravel(), ends.ravel(), bounds), (len(points), len(points)))


def figures(train, test, seed=0):
    """Three accuracies, and the CPU seconds of training and of one prediction."""
    bare_train, bare_test = (([x[0] for x in X], y) for X, y in (train, test))
    unlearned = [optimize.linear_sum_assignment(x.sum(axis=2))[1] for x in bare_test[0]]
    linear = Matcher(random_state=seed).fit(*bare_train).score(*bare_test)
    model, training = timed(Matcher(random_state=seed).fit, *train, clock=time.process_time)
    accuracy, testing = timed(model.score, *test, clock=time.process_time)
    return np.equal(unlearned, test[1]).mean(), linear, accuracy, training, testing / len(test[1])


def row(name, runs):
    *accuracies, training, testing = np.transpose(runs)
    means = (f"{values.mean():.3f}" for values in accuracies)
    times = f"{training.min():.2f} s", f"{1000 * testing.min():.0f} ms"
    return name, *means, f"{accuracies[-1].min():.3f}", *times


HEADER = "Hungarian", "Without graphs", "Matcher", "Worst seed", "Training", "One prediction"


def house():
    def runs(gap):
        return [figures(read_house(gap, "train", s), read_house(gap, "test", s), s) for s in SEEDS]

    print_table("CMU house", ("Gap", *HEADER), (row(gap, runs(gap)) for gap in GAPS))


def clouds():
    def runs(n):
        return [figures(make_clouds(3, n, s), make_clouds(3, n, 100 + s), s) for s in SEEDS[:2]]

    print_table("Random clouds", ("Points", *HEADER), (row(n, runs(n)) for n in (100, 300)))


if __name__ == "__main__":
    run_parts(house, clouds)
