"""What restarts give, under trained models: how often they find the optimum, and at what cost."""

import time

import enhanced_dependencies as enhanced
import numpy as np
from common import data_path, print_table, read_label_sets, read_tagging, run_parts, timed
from coreference import read_litbank
from graphs import noisy_regions, read_snakes, small_graphs
from matching import make_clouds, make_small_graphs, read_house

from skstruct import GraphLabeler, Matcher, MultiLabel, Parser, StructuredModel, Tagger, datasets
from skstruct.formats import read_treebank
from skstruct.structures import DAGs, Partitions

RESTARTS = 1, 5, 20, 50, 100
SEEDS = range(5)


def shares(model, X, sure_search):
    """With each of `RESTARTS`, and last with the default."""
    optima = model.set_params(predict_search=sure_search).predict(X)
    by_count = []
    for restarts in *RESTARTS, "adaptive":
        found = model.set_params(predict_search="greedy", predict_restarts=restarts).predict(X)
        by_count.append(np.mean(list(map(np.array_equal, found, optima))))
    return by_count


def report(title, cases):
    """Each case is a name and the shares of one or more runs."""
    header = "Restarts", *map(str, RESTARTS), "Default, worst run"
    figures = (
        (name, *np.mean(runs, axis=0)[:-1], np.min(runs, axis=0)[-1]) for name, runs in cases
    )
    print_table(title, header, ((name, *map("{:.1%}".format, row)) for name, *row in figures))


def real():
    def cases():
        tagger = Tagger().fit(*read_tagging("ewt", "train"))
        yield "Chains: EWT tags", [shares(tagger, read_tagging("ewt", "dev")[0], "exact")]
        labeller = MultiLabel().fit(*read_label_sets("scene", "train"))
        yield (
            "Subsets: scene",
            [shares(labeller, read_label_sets("scene", "test")[0], "exhaustive")],
        )
        train, dev = (
            read_treebank(data_path(f"ud-hungarian-szeged/{split}.conllu"))
            for split in ("train", "dev")
        )
        yield "Trees: Hungarian, order 1", [shares(Parser(order=1).fit(*train), dev[0], "exact")]

    report("Real data", cases())


def paper():
    def run(name, seed):
        problem = getattr(datasets, f"make_{name}")(400, random_state=seed)
        model = StructuredModel(problem.structure, random_state=seed)
        return shares(model.fit(problem.X[:100], problem.y[:100]), problem.X[100:], "exhaustive")

    names = "trees", "dags", "sets"
    report("The paper's problems", ((name, [run(name, s) for s in SEEDS]) for name in names))


def matchings():
    def run(n_left, n_right, n_strays, seed):
        X, y = make_small_graphs(350, n_left, n_right, seed, n_strays)
        model = Matcher(partial=n_strays > 0, random_state=seed).fit(X[:50], y[:50])
        return shares(model, X[50:], "exhaustive")

    shapes = {"8 by 8": (8, 8, 0), "5 by 9": (5, 9, 0), "9 by 5": (9, 5, 0)}
    shapes["6 by 6, partial"] = 6, 6, 1
    report("Matchings", ((name, [run(*shape, s) for s in SEEDS]) for name, shape in shapes.items()))


def graphs():
    report("Graphs", [("3 by 3 pixels", [shares(*small_graphs(seed)) for seed in SEEDS])])


def compare(title, cases):
    """Each case is a name, a trained model, and inputs with their true outputs."""

    def row(name, model, data):
        cells = []
        for restarts in "auto", "adaptive":
            model.set_params(predict_restarts=restarts).predict(data[0][:1])  # compiles
            score, seconds = timed(model.score, *data, clock=time.process_time)
            cells += [f"{100 * score:.2f}", f"{seconds:.2f}"]
        return name, *cells

    header = "Data", "All restarts", "CPU seconds", "Adaptive", "CPU seconds"
    print_table(title, header, (row(*case) for case in cases))


def adaptive_graphs():
    def cases():
        for n_labels, kind in (2, None), (4, None), (4, "contrast"), (10, None):
            model = GraphLabeler().fit(*noisy_regions(10, 24, n_labels, 3, edge_features=kind))
            for count, side in (100, 16), (10, 64), (1, 512):
                name = f"{count} of {side} × {side}, {n_labels} labels, {kind or 'plain'} edges"
                yield name, model, noisy_regions(count, side, n_labels, 7, edge_features=kind)
        X, y = read_snakes("train")
        yield "Snakes, held out", GraphLabeler().fit(X[:100], y[:100]), (X[100:], y[100:])

    compare("Images", cases())


def adaptive_matchings():
    def cases():
        for noise in 0.03, 0.1, 0.2:
            model = Matcher().fit(*make_clouds(3, 60, 1, noise))
            for count, n in (20, 30), (6, 80), (3, 200):
                name = f"{count} clouds of {n} points, shaken by {noise}"
                yield name, model, make_clouds(count, n, 2, noise)
        model = Matcher().fit(*read_house(90, "train"))
        yield "CMU house, 90 frames apart", model, read_house(90, "validate")

    compare("Matchings", cases())


def adaptive_others():
    """Spaces that have no guess."""

    def cases():
        tagger = Tagger(predict_search="greedy").fit(*read_tagging("hungarian", "train"))
        yield "Chains: Hungarian tags, greedy", tagger, read_tagging("hungarian", "dev")
        (X, y), dev, _ = read_litbank()
        model = StructuredModel(Partitions(), l2=0.25, n_restarts=2, max_iter=3).fit(X[:10], y[:10])
        yield "Partitions: 3 LitBank documents", model, (dev[0][:3], dev[1][:3])
        train, dev = enhanced.training_set()[:300], enhanced.read("dev")[0][:150]
        structure = DAGs(root="single", max_parents=8)
        model = enhanced.fit(structure, enhanced.inputs(train), train, n_restarts=1, max_iter=3)
        yield "DAGs: 150 EWT sentences", model, (enhanced.inputs(dev), [own.graph for own in dev])

    compare("Other structures", cases())


if __name__ == "__main__":
    run_parts(real, paper, matchings, graphs, adaptive_graphs, adaptive_matchings, adaptive_others)
