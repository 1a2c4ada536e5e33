"""Constraints: `contiguous` on addresses beside CRFsuite, and `bio` on WNUT."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
from common import TAGGING, data_path, print_table, read_tagging, run_command, run_parts, timed
from peers import CRFsuite
from sklearn.model_selection import KFold

from skstruct import Tagger, load
from skstruct.metrics import tagging_report
from skstruct.metrics.entities import may_follow

SYSTEMS = {
    "CRFsuite, L-BFGS": lambda: CRFsuite(
        "lbfgs", c2=0.01, max_iterations=2**31 - 1, **{"feature.possible_transitions": True}
    ),
    "Tagger": Tagger,
    "Tagger, contiguous": lambda: Tagger(constraints="contiguous"),
    "Tagger, contiguous, conditional": lambda: Tagger(
        constraints="contiguous", objective="conditional"
    ),
}


def is_split(tags):
    return len(list(itertools.groupby(tags))) > len(set(tags))


def n_right(truths, predicted):
    return sum(true == tags for true, tags in zip(truths, predicted, strict=True))


def addresses():
    train, (X, y) = read_tagging("addresses", "train"), read_tagging("addresses", "test")

    def counts(model):
        predicted = model.predict(X)
        return f"{n_right(y, predicted)} of {len(y)}", sum(map(is_split, predicted))

    def rows():
        with tempfile.TemporaryDirectory() as folder:
            source, path = data_path(TAGGING["addresses"].format("train")), Path(folder, "model")
            run_command("train", "tag", source, "-o", path, "--constraint", "contiguous")
            yield "`train tag --constraint contiguous`", *counts(load(path)), ""
        for title, new_model in SYSTEMS.items():
            repeats = 1 if title.startswith("CRFsuite") else 2  # the first loads compiled code
            model, seconds = timed(
                new_model().fit, *train, repeats=repeats, clock=time.process_time
            )
            yield title, *counts(model), f"{seconds:.2f} s"

    print_table("Addresses", ("System", "Wholly right", "Split", "Training"), rows())


def folds():
    """The training split alone, on which settings are chosen."""
    X, y = (np.array(column, object) for column in read_tagging("addresses", "train"))

    def row(title, new_model):
        right = sum(
            n_right(y[held], new_model().fit(X[kept], y[kept]).predict(X[held]))
            for kept, held in KFold(5, shuffle=True, random_state=0).split(X)
        )
        return title, f"{right / len(X):.1%}"

    header = "System", "Wholly right"
    print_table("Addresses, five folds", header, itertools.starmap(row, SYSTEMS.items()))


def entities():
    train, dev, test = (read_tagging("wnut", split) for split in ("train", "dev", "test"))

    def is_invalid(tags):
        return not all(may_follow(*pair, "IOB2") for pair in itertools.pairwise(["O", *tags]))

    def row(title, in_training, in_prediction):
        fit = Tagger(constraints=in_training).fit
        model, seconds = timed(fit, *train, repeats=2, clock=time.process_time)
        model.set_params(constraints=in_prediction)
        scores = (tagging_report(y, model.predict(X))["entity_f1"] for X, y in (dev, test))
        n_invalid = sum(map(is_invalid, model.predict(test[0])))
        return title, *(f"{100 * f1:.2f}" for f1 in scores), n_invalid, f"{seconds:.2f} s"

    cases = ("Never", None, None), ("In prediction", None, "bio"), ("Always", "bio", "bio")
    header = "`bio`", "Dev F1", "Test F1", "Invalid test sentences", "Training"
    print_table("WNUT", header, itertools.starmap(row, cases))


def search_cases():
    """As `models` in search.py: a name, a model, inputs, and a search that finds their optima.

    Listing needs few outputs, so these are the six commonest fields, and addresses of up to eight
    tokens. The models learn from little and without constraints, so they often break them.
    """
    X, y = read_tagging("addresses", "train")
    names, counts = np.unique(list(itertools.chain(*y)), return_counts=True)
    common = set(names[np.argsort(-counts)[:5]].tolist())
    y = [[tag if tag in common else "Other" for tag in tags] for tags in y]
    inputs = [x for x in read_tagging("addresses", "test")[0] if len(x) <= 8]

    def has_one_other(x, tags):
        return tags.count("Other") == 1

    def n_segments(x, tags):
        return len(list(itertools.groupby(tags)))

    few, short = (X[::10], y[::10]), [x for x in inputs if len(x) <= 5][:60]
    model = Tagger().fit(*few).set_params(constraints="contiguous")
    yield "Chains: contiguous", model, inputs, "exhaustive"
    model = Tagger().fit(*few).set_params(constraints=has_one_other)
    yield "Chains: a Python constraint", model, short, "exhaustive"
    model = Tagger(output_features=n_segments, max_iter=5).fit(*few)
    yield "Chains: a Python feature", model, short, "exhaustive"


def search():
    def row(name, model, X, sure_search):
        found = model.predict(X)
        optima = model.set_params(predict_search=sure_search).predict(X)
        free = model.set_params(predict_search="auto", constraints=None).predict(X)
        return (
            name,
            len(X),
            len(X) - n_right(optima, free),
            f"{n_right(optima, found) / len(X):.1%}",
        )

    header = "Case", "Inputs", "Changed by the constraint", "Default search is optimal"
    print_table("Search under constraints", header, itertools.starmap(row, search_cases()))


if __name__ == "__main__":
    run_parts(addresses, folds, entities, search)
