"""Constraints: `contiguous` on addresses beside CRFsuite, and `bio` on WNUT."""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
from common import (
    TAGGING,
    data_path,
    print_table,
    read_tagging,
    run_command,
    run_parts,
    spread,
    timed,
)
from peers import CRFsuite, crfsuite_grid
from sklearn.base import clone
from sklearn.model_selection import KFold

from skstruct import Tagger, load
from skstruct.metrics import tagging_report
from skstruct.metrics.entities import may_follow

N_SEEDS = 5


def peers():
    """The usual grid; and smaller penalties, which suit addresses, with longer training."""
    longer = (CRFsuite("lbfgs", c2=c2, max_iterations=1000) for c2 in (0.001, 0.01))
    for peer in (*crfsuite_grid(), *longer):
        peer.parameters["feature.possible_transitions"] = True
        yield peer


def described(model):
    if isinstance(model, Tagger):
        return f"`{model}`"
    return f"CRFsuite, L-BFGS, `{model.parameters}`"


def is_split(tags):
    return len(list(itertools.groupby(tags))) > len(set(tags))


def n_right(truths, predicted):
    return sum(true == tags for true, tags in zip(truths, predicted, strict=True))


def cross_validated(model):
    """The share of addresses wholly right over five folds of the training split."""
    X, y = (np.array(column, object) for column in read_tagging("addresses", "train"))
    return sum(
        n_right(y[held], model.fit(X[kept], y[kept]).predict(X[held]))
        for kept, held in KFold(5, shuffle=True, random_state=0).split(X)
    ) / len(X)


def addresses():
    """There is no development split, so the same folds choose the options of every system."""
    train, (X, y) = read_tagging("addresses", "train"), read_tagging("addresses", "test")
    contiguous = Tagger(constraints="contiguous")
    conditional = clone(contiguous).set_params(objective="conditional")
    families, shares = ([Tagger()], [contiguous, conditional], list(peers())), {}

    def fold_row(model):
        shares[model] = cross_validated(model)
        return described(model), f"{shares[model]:.1%}"

    def trial(model):
        seconds = timed(model.fit, *train, clock=time.process_time)[1]
        predicted = model.predict(X)
        return n_right(y, predicted), sum(map(is_split, predicted)), seconds

    def test_row(family):
        best = max(family, key=shares.get)
        if isinstance(best, Tagger):
            seeded = (clone(best).set_params(random_state=seed) for seed in range(N_SEEDS))
            *counts, seconds = np.transpose(list(map(trial, seeded)))
            counts = (spread(own, digits=0) for own in counts)
        else:  # L-BFGS draws no random numbers
            *counts, seconds = trial(best)
        return described(best), *counts, f"{np.median(seconds):.2f} s"

    rows = map(fold_row, itertools.chain(*families))
    print_table("Addresses, five folds of the training split", ("System", "Wholly right"), rows)
    header = "System", f"Wholly right, of {len(y)}", "With a field split in two", "Training"
    title = f"Addresses, from tokens alone; the median and range of {N_SEEDS} seeds"
    print_table(title, header, map(test_row, families))


def command():
    """The command line, with the defaults that it chooses."""
    X, y = read_tagging("addresses", "test")
    with tempfile.TemporaryDirectory() as folder:
        source, path = data_path(TAGGING["addresses"].format("train")), Path(folder, "model")
        run_command("train", "tag", source, "-o", path, "--constraint", "contiguous")
        predicted = load(path).predict(X)
    row = (
        "`train tag --constraint contiguous`",
        n_right(y, predicted),
        sum(map(is_split, predicted)),
    )
    header = "System", f"Wholly right, of {len(y)}", "With a field split in two"
    print_table("Addresses, by the command line", header, [row])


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
    run_parts(addresses, command, entities, search)
