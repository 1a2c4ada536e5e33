"""The cost of the 5 best outputs, in predictions of the same input. CPU time on one thread."""

import itertools
import time

import numpy as np
from common import data_path, print_table, read_label_sets, read_tagging, run_parts, timed
from graphs import noisy_regions
from matching import make_clouds

from skstruct import GraphLabeler, Matcher, MultiLabel, Parser, Tagger
from skstruct.formats import read_treebank
from skstruct.structures import Matchings, Segmentations, Sets, Spans, Trees

K = 5
HEADER = "Input", "One prediction, ms", f"The {K} best, ms", "Ratio"


def row(name, predict, rank):
    predict(), rank()  # compiles
    runs = [[timed(call, clock=time.process_time)[1] for call in (predict, rank)] for _ in range(3)]
    one, best = 1000 * np.median(runs, axis=0)
    return name, f"{one:,.1f}", f"{best:,.1f}", f"{best / one:.1f}"


def of_model(name, model, X):
    return row(name, lambda: model.predict(X), lambda: model.predict_top_k(X, K))


def joined(sentences, length):
    return [list(itertools.islice(itertools.chain.from_iterable(sentences), length))]


def taggers():
    def rows():
        sentences = read_tagging("wnut", "dev")[0]
        for constraints in None, "bio":
            model = Tagger(constraints=constraints, max_iter=2).fit(*read_tagging("wnut", "train"))
            yield of_model(f"10,000 tokens, {constraints=}", model, joined(sentences, 10_000))
            yield of_model(f"{len(sentences):,} sentences, {constraints=}", model, sentences)

    print_table("Tagger on WNUT-17", HEADER, rows())


def parsers():
    def rows():
        train, (sentences, _) = (
            read_treebank(data_path(f"ud-hungarian-szeged/{split}.conllu"))
            for split in ("train", "dev")
        )
        for order in 1, 3:
            model = Parser(order=order, max_iter=3).fit(*train)
            yield of_model(f"200 words, {order=}", model, joined(sentences, 200))
            yield of_model(f"100 sentences, {order=}", model, sentences[:100])

    print_table("Parser on Hungarian", HEADER, rows())


def given():
    def rows():
        for structure, shape in [
            (Trees(), (200, 200)),
            (Trees(root="single"), (201, 201)),
            (Trees(projective=True), (200, 200)),
            (Sets(cardinality=50), (5000,)),
            (Matchings(), (200, 200)),
            (Spans(), (200, 201, 5)),
            (Segmentations(), (2000, 8, 5)),
        ]:
            scored = structure.given(np.random.default_rng(0).normal(size=(1, *shape)))
            yield row(f"`{structure}`, {shape}", scored.argmax, lambda own=scored: own.top_k(K))

    print_table("Given random scores", HEADER, rows())


def others():
    def rows():
        model = MultiLabel(max_iter=2).fit(*read_label_sets("bibtex", "train"))
        yield of_model(
            "100 label sets of bibtex", model, read_label_sets("bibtex", "test")[0][:100]
        )
        model = GraphLabeler().fit(*noisy_regions(10, 24, 4, 3))
        yield of_model("64 × 64 pixels, 4 labels", model, noisy_regions(1, 64, 4, 5)[0])
        model = Matcher(max_iter=8).fit(*make_clouds(3, 60, 1))
        yield of_model("Graphs of 200 nodes, matched", model, make_clouds(1, 200, 2)[0])

    print_table("Local search", HEADER, rows())


if __name__ == "__main__":
    run_parts(taggers, parsers, given, others)
