"""EWT's enhanced dependencies: `DAGs` against `Trees`, on the same features of edges.

python benchmarks/enhanced_dependencies.py [dev]
"""

import sys
import time
import zlib
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
from common import data_path, print_table, timed
from scipy import sparse

from skstruct import StructuredModel
from skstruct.structures import DAGs, Trees

N_TRAIN, LONGEST_TRAINED, BITS, SEEDS = 4000, 30, 21, range(3)
# Of the head (h) and the dependent (d), with offsets. Each is also joined with the direction.
TEMPLATES = [
    "h.tag d.tag",
    "h.tag d.tag gap",
    "h.fine d.fine gap",
    "h.word d.tag",
    "h.tag d.word",
    "h.word d.word",
    "h.tag d.word gap",
    "h.tag h.tag+1 d.tag-1 d.tag",
    "h.tag-1 h.tag d.tag-1 d.tag",
    "h.tag h.tag+1 d.tag d.tag+1",
    "h.tag-1 h.tag d.tag d.tag+1",
    "h.fine h.word-1 d.tag",
    "h.tag d.fine d.word-1",
    "h.tag d.tag VERB PUNCT CCONJ",
    "h.fine d.tag NOUN PRON VERB",
    "h.tag d.tag ADP SCONJ AUX",
    "h.tag d.tag h.opener d.opener VERB",
]


class Sentence(NamedTuple):
    words: list  # (form, tag, fine tag), after one for the root
    graph: np.ndarray  # (head, dependent)
    tree: np.ndarray  # a spanning tree within the graph, as near the basic one as can be


def read(split):
    """The sentences without a cycle or an empty node, and how many there are in all."""
    blocks = data_path(f"ud-english-ewt/{split}.conllu").read_text("utf-8").strip().split("\n\n")
    sentences = []
    for block in blocks:
        rows = [line.split("\t") for line in block.splitlines() if line[0] != "#"]
        rows = [row for row in rows if "-" not in row[0]]
        if any("." in row[0] for row in rows):
            continue
        heads = {int(row[0]): {int(e.split(":")[0]) for e in row[8].split("|")} for row in rows}
        try:
            TopologicalSorter(heads).prepare()
        except CycleError:
            continue
        graph, tree = np.zeros((len(rows) + 1,) * 2, int), [-1]
        for row, (word, own) in zip(rows, heads.items(), strict=True):
            graph[list(own), word] = 1
            tree.append(int(row[6]) if int(row[6]) in own else min(own))
        words = [("<root>",) * 3, *((row[1].lower(), row[3], row[4]) for row in rows)]
        sentences.append(Sentence(words, graph, np.array(tree)))
    return sentences, len(blocks)


def edge_features(words):
    """(head * n + dependent, hashed feature)"""
    n, (forms, tags, fine) = len(words), zip(*words, strict=True)
    # The nearest function word or punctuation before each word.
    is_opener = [tag in ("CCONJ", "SCONJ", "ADP", "PART", "PUNCT") for tag in tags]
    last = np.maximum.accumulate(np.where(is_opener, range(n), 0))
    columns = {"word": forms, "tag": tags, "fine": fine, "opener": [tags[i] for i in [0, *last]]}
    codes = {
        name: np.array([0, *(zlib.crc32(text.encode()) for text in column[:n]), 0], np.uint64)
        for name, column in columns.items()
    }
    head, dependent = np.divmod(np.arange(n * n), n)
    low, high = np.minimum(head, dependent), np.maximum(head, dependent)

    def values(term):
        if term == "gap":
            return np.digitize(high - low, [2, 3, 4, 5, 7, 10, 15])
        if "." not in term:  # how many words between the two have this tag
            seen = np.cumsum(np.equal(tags, term))
            return np.clip(seen[high - 1] - seen[low], 0, 2)
        name, offset = (term[2:-2], int(term[-2:])) if term[-1] == "1" else (term[2:], 0)
        return codes[name][(head if term[0] == "h" else dependent) + 1 + offset]

    hashes = np.zeros((n * n, len(TEMPLATES) + 1), np.uint64)  # the last is a constant
    for index, template in enumerate(TEMPLATES):
        for own in [2 * index + 1 + (head < dependent), *map(values, template.split())]:
            mixed = (hashes[:, index] + own.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes[:, index] = mixed ^ (mixed >> np.uint64(29))
    indices = (hashes >> np.uint64(64 - BITS)).astype(np.int32)
    bounds = np.arange(n * n + 1, dtype=np.int32) * indices.shape[1]
    arrays = np.ones(indices.size, np.float32), indices.ravel(), bounds
    return sparse.csr_array(arrays, shape=(n * n, 2**BITS))


def training_set():
    """A sample of the shorter sentences whose root has one child."""
    short = [own for own in read("train")[0] if len(own.words) <= LONGEST_TRAINED + 1]
    short = [own for own in short if own.graph[0].sum() == 1]
    return [short[i] for i in np.random.default_rng(0).permutation(len(short))[:N_TRAIN]]


def inputs(sentences):
    return [edge_features(own.words) for own in sentences]


def as_graph(y):
    return y if y.ndim == 2 else (np.arange(len(y))[:, None] == y).astype(int)


def measures(model, X, sentences):
    """Precision, recall and F1 of edges, and the share of graphs in which a word has no head."""
    graphs = list(map(as_graph, model.predict(X)))
    right = sum((y * own.graph).sum() for y, own in zip(graphs, sentences, strict=True))
    found, true = sum(y.sum() for y in graphs), sum(own.graph.sum() for own in sentences)
    headless = np.mean([not y[:, 1:].any(axis=0).all() for y in graphs])
    return 100 * np.array([right / found, right / true, 2 * right / (found + true), headless])


def fit(structure, X, sentences, **options):
    y = [own.tree if isinstance(structure, Trees) else own.graph for own in sentences]
    return StructuredModel(structure, **options).fit(X, y)


def rows(train, test, seeds):
    X, X_test = inputs(train), inputs(test)
    most = max(int(own.graph.sum(axis=0).max()) for own in train)
    searched = {"n_restarts": 1, "predict_restarts": 5}
    for structure, options in [
        (Trees(root="single"), {}),
        (DAGs(root="single", max_parents=most), searched),
    ]:
        results, seconds = [], []
        for seed in seeds:
            own = options | {"max_iter": 10, "random_state": seed}
            model, spent = timed(fit, structure, X, train, clock=time.process_time, **own)
            results.append(measures(model, X_test, test))
            seconds.append(spent)
        (precision, recall, f1, headless), spread = np.mean(results, 0), np.ptp(results, 0)[2]
        figures = f"{precision:.1f}", f"{recall:.1f}", f"{f1:.2f}", f"{spread:.2f}"
        yield f"`{structure!r}`", *figures, f"{headless:.0f}%", f"{min(seconds):.0f} s"


if __name__ == "__main__":
    split = "dev" if sys.argv[1:] == ["dev"] else "test"
    sentences, n_all = read(split)
    print_table(
        f"EWT's {split} split: the {len(sentences):,} acyclic graphs of {n_all:,}",
        ["Structure", "Precision", "Recall", "F1", "Its range", "With a headless word", "Training"],
        rows(training_set(), sentences, SEEDS if split == "test" else [0]),
    )
