"""GraphLabeler: accuracy and CPU time on one thread."""

import itertools
import time
import tracemalloc

import numpy as np
from common import data_path, print_table, read_letters, run_parts, timed
from scipy import ndimage
from sklearn.base import clone

from skstruct import GraphLabeler
from skstruct.grids import grid_graph


def read_snakes(split):
    arrays = np.load(data_path("snakes/snakes.npz"))
    colours = np.unique(arrays["X_train"], axis=0)
    shapes = arrays[f"shapes_{split}"]
    ends = np.cumsum(shapes.prod(axis=1))[:-1]
    one_hot = (arrays[f"X_{split}"][:, None] == colours).all(axis=2)
    images, labels = (
        [
            cells.reshape(*shape, *cells.shape[1:])
            for cells, shape in zip(np.split(array, ends), shapes, strict=True)
        ]
        for array in (one_hot, arrays[f"y_{split}"])
    )
    return [grid_graph(image, window=3, edge_features="ends") for image in images], labels


def letter_chains():
    return [
        ([(word, list(itertools.pairwise(range(len(word))))) for word in words], labels)
        for words, labels in read_letters()
    ]


def noisy_regions(n_images, side, n_labels, seed, blur=3.0, **grid):
    """Smooth random regions, each label with a colour of its own, under heavy noise."""
    colours = np.random.default_rng(0).normal(size=(n_labels, 3))
    rng = np.random.default_rng(seed)
    fields = rng.normal(size=(n_images, side, side, n_labels))
    labels = ndimage.gaussian_filter(fields, (0, blur, blur, 0)).argmax(axis=3)
    images = colours[labels] + rng.normal(size=(*labels.shape, 3))
    return [grid_graph(image, **grid) for image in images], list(labels)


def small_graphs(seed):
    """A trained model, 3 × 3 images with 8 neighbours, and a search that finds their optima."""
    grid = {"neighbours": 8, "edge_features": "contrast"}
    model = GraphLabeler(random_state=seed).fit(*noisy_regions(20, 12, 3, seed, **grid))
    return model, noisy_regions(300, 3, 3, 100 + seed, blur=0.7, **grid)[0], "exhaustive"


def accuracy():
    def row(name, train, test, **options):
        model = GraphLabeler(**options)
        clone(model).set_params(max_iter=1).fit(*train).predict(test[0][:1])  # compiles
        _, training = timed(model.fit, *train, clock=time.process_time)
        score, testing = timed(model.score, *test, clock=time.process_time)
        return name, f"{score:.4f}", f"{training:.1f}", f"{testing:.1f}"

    def rows():
        yield row("Snakes", read_snakes("train"), read_snakes("test"))
        yield row("Letters, as directed chains", *letter_chains(), directed=True)
        regions = [noisy_regions(10, 24, 4, seed, edge_features="contrast") for seed in (3, 4)]
        yield row("Noisy regions", *regions)
        more = noisy_regions(100, 24, 4, 9, edge_features="contrast")
        yield row("Noisy regions, 100 other images", regions[0], more)
        yield row("Noisy regions, no edges", *[([(x[0], []) for x in X], y) for X, y in regions])

    print_table("Graphs", ["Data", "Accuracy", "CPU seconds to train", "To predict"], rows())


def large_image():
    def row(kind):
        model = GraphLabeler(predict_restarts=1)
        model.fit(*noisy_regions(6, 24, 20, 1, blur=2.0, edge_features=kind))
        X, _ = noisy_regions(1, 200, 20, 2, edge_features=kind)
        model.predict([grid_graph(np.zeros((2, 2, 3)), edge_features=kind)])  # compiles
        tracemalloc.start()
        _, seconds = timed(model.predict, X, clock=time.process_time)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return kind, f"{seconds:.1f}", f"{peak:.0f}"

    header = "Edge features", "CPU seconds", "MiB allocated"
    print_table(
        "One local search on 200 × 200 pixels, 20 labels", header, map(row, [None, "contrast"])
    )


if __name__ == "__main__":
    run_parts(accuracy, large_image)
