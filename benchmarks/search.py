"""How often the best of several climbs is the exact optimum, under trained models."""

import numpy as np
from common import data_path, print_table, read_label_sets, read_tagging

from skstruct import MultiLabel, Parser, StructuredModel, Tagger, datasets
from skstruct.formats import read_treebank

RESTARTS = 1, 5, 20, 100


def models():
    """A name, a model, inputs, and the search that is sure to find their optima."""
    tagger = Tagger().fit(*read_tagging("ewt", "train"))
    yield "Chains: EWT tags", tagger, read_tagging("ewt", "dev")[0], "exact"
    labeller = MultiLabel().fit(*read_label_sets("scene", "train"))
    yield "Subsets: scene", labeller, read_label_sets("scene", "test")[0], "exhaustive"
    train, dev = (
        read_treebank(data_path(f"ud-hungarian-szeged/{split}.conllu"))
        for split in ("train", "dev")
    )
    yield "Trees: Hungarian, order 1", Parser(order=1).fit(*train), dev[0], "exact"
    for name in ("trees", "dags", "sets"):
        problem = getattr(datasets, f"make_{name}")(400, random_state=0)
        model = StructuredModel(problem.structure).fit(problem.X[:100], problem.y[:100])
        yield f"The paper's {name}", model, problem.X[100:], "exhaustive"


def row(name, model, X, sure_search):
    optima = model.set_params(predict_search=sure_search).predict(X)
    shares = []
    for restarts in RESTARTS:
        found = model.set_params(predict_search="greedy", predict_restarts=restarts).predict(X)
        shares.append(np.mean(list(map(np.array_equal, found, optima))))
    return name, *(f"{share:.1%}" for share in shares)


if __name__ == "__main__":
    header = "Climbs", *map(str, RESTARTS)
    print_table("Search", header, (row(*case) for case in models()))
