"""Learning from partial labels, beside full supervision and beside what one would do otherwise."""

from functools import partial

import numpy as np
from common import data_path, print_table, read_label_sets, read_tagging, run_parts

from skstruct import MultiLabel, Parser, Tagger
from skstruct.formats import read_treebank

SEEDS = range(3)
SPLITS = "train", "test"


def half_of(y, seed, hidden=lambda entry: None):
    rng = np.random.default_rng(seed)
    return [[hidden(entry) if rng.random() < 0.5 else entry for entry in own] for own in y]


def whole(X, y, seed):
    return X, y


def half_unknown(X, y, seed):
    return X, half_of(y, seed)


def half_the_examples(X, y, seed):
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(y)) < 0.5)
    return [X[index] for index in kept], [y[index] for index in kept]


def two_candidates(X, y, seed):
    rng, labels = np.random.default_rng(seed), sorted({tag for tags in y for tag in tags})
    others = {tag: [other for other in labels if other != tag] for tag in labels}
    return X, [[{tag, others[tag][rng.integers(len(labels) - 1)]} for tag in tags] for tags in y]


def median_score(make, annotate, train, test):
    scores = [make(random_state=seed).fit(*annotate(*train, seed)).score(*test) for seed in SEEDS]
    return f"{100 * np.median(scores):.2f}"


def tags():
    conditional = partial(Tagger, objective="conditional")
    sets = [[read_tagging(name, own) for own in SPLITS] for name in ("ewt", "hungarian")]
    rows = (
        (title, *(median_score(make, annotate, *data) for data in sets))
        for title, make, annotate in [
            ("Every tag", Tagger, whole),
            ("Half of the tags", Tagger, half_unknown),
            ("The same, under `conditional`", conditional, half_unknown),
            ("Half of the sentences", Tagger, half_the_examples),
            ("Two candidates for each tag", Tagger, two_candidates),
        ]
    )
    print_table("UPOS accuracy", ["Known", "EWT", "Hungarian"], rows)


def heads():
    data = [read_treebank(data_path(f"ud-hungarian-szeged/{s}.conllu")) for s in SPLITS]
    rows = (
        (title, median_score(partial(Parser, order=1), annotate, *data))
        for title, annotate in [
            ("Every arc", whole),
            ("Half of the arcs", half_unknown),
            ("Half of the sentences", half_the_examples),
        ]
    )
    print_table("LAS at order 1, with true tags", ["Known", "Hungarian"], rows)


def label_sets():
    def unknown(X, y, seed):
        return X, np.array(half_of(y, seed), float)

    def absent(X, y, seed):
        return X, np.nan_to_num(unknown(X, y, seed)[1])

    sets = [[read_label_sets(name, s) for s in SPLITS] for name in ("scene", "enron")]
    rows = (
        (title, *(median_score(MultiLabel, annotate, *data) for data in sets))
        for title, annotate in [
            ("Every label", whole),
            ("Half of the labels", unknown),
            ("The same, with the others taken as absent", absent),
        ]
    )
    print_table("Example F1", ["Known", "scene", "enron"], rows)


if __name__ == "__main__":
    run_parts(tags, heads, label_sets)
