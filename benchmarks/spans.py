"""`SpanTagger` beside `Tagger`, with default options, over three seeds.

Parts: litbank, chinese, encoder.
"""

import functools
import time
import warnings

import numpy as np
from common import data_path, print_table, run_parts, timed

from skstruct import SpanTagger, Tagger
from skstruct.formats import read_conllu
from skstruct.metrics import Span, entity_spans, span_report

MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = range(3)
LITBANK = {"train": slice(80), "dev": slice(80, 90), "test": slice(90, 100)}


@functools.cache
def read_litbank(split):
    """Sentences and their entities, from all the columns of tags."""
    X, y = [], []
    for path in sorted(data_path("litbank/entities").glob("*.tsv"))[LITBANK[split]]:
        for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
            tokens, *layers = zip(
                *(line.rstrip("\t").split("\t") for line in block.splitlines()), strict=True
            )
            X.append(list(tokens))
            y.append([span for tags in layers for span in entity_spans(tags)])
    return X, y


def read_chinese(split):
    """Sentences as characters, and their words."""
    X, y = [], []
    for words in read_conllu(data_path(f"ud-chinese-gsdsimp/{split}.conllu"))[0]:
        stops = np.cumsum(list(map(len, words))).tolist()
        X.append(list("".join(words)))
        y.append([Span("word", *ends) for ends in zip([0, *stops], stops, strict=False)])
    return X, y


def as_tags(spans, n):
    """In the scheme BIOES, which did better than BIO on development data."""
    tags = ["O"] * n
    for label, start, stop in spans:
        tags[start:stop] = [f"B-{label}"] + [f"I-{label}"] * (stop - start - 1)
        tags[stop - 1] = f"{'E' if stop > start + 1 else 'S'}-{label}"
    return tags


def layers_of(spans, from_inside):
    """Disjoint layers: the outermost spans first, or else the innermost."""
    depths = {}
    for span in sorted(set(spans), key=lambda s: (s.stop - s.start, s), reverse=not from_inside):
        overlapping = (d for s, d in depths.items() if s.start < span.stop and span.start < s.stop)
        depths[span] = 1 + max(overlapping, default=-1)
    return [[span for span in depths if depths[span] == depth] for depth in range(4)]


class Taggers:
    """A `Tagger` for each of the first layers of spans. It finds all that any of them does."""

    def __init__(self, n_layers=1, from_inside=False, **options):
        self.taggers = [Tagger(constraints="bio", **options) for _ in range(n_layers)]
        self.from_inside = from_inside

    def fit(self, X, y):
        layers = zip(*(layers_of(spans, self.from_inside) for spans in y), strict=True)
        for tagger, layer in zip(self.taggers, layers, strict=False):
            tagger.fit(X, [as_tags(own, len(x)) for x, own in zip(X, layer, strict=True)])
        return self

    def predict(self, X):
        layers = (tagger.predict_spans(X) for tagger in self.taggers)
        return [set().union(*own) for own in zip(*layers, strict=True)]


def compare(title, models, train, test, seeds=SEEDS):
    def row(name, make):
        figures = []
        for seed in seeds:
            model, seconds = timed(make(random_state=seed).fit, *train, clock=time.process_time)
            report = span_report(test[1], model.predict(test[0]))
            figures.append([*(100 * report[key] for key in ("precision", "recall", "f1")), seconds])
        *means, _ = np.mean(figures, axis=0)
        *_, f1, seconds = np.transpose(figures)
        extremes = f"{f1.min():.1f} to {f1.max():.1f}"
        return name, *(f"{mean:.1f}" for mean in means), extremes, f"{seconds.min():.1f} s"

    header = "Model", "Precision", "Recall", "F1", "Over seeds", "Training"
    print_table(title, header, (row(*model) for model in models.items()))


def litbank():
    models = {
        "Tagger, outermost spans": Taggers,
        "Tagger, innermost spans": functools.partial(Taggers, from_inside=True),
        "A Tagger for each layer": functools.partial(Taggers, 3, from_inside=True),
        "SpanTagger": SpanTagger,
    }
    compare("LitBank", models, read_litbank("train"), read_litbank("test"))


def chinese():
    models = {"Tagger": Taggers, "SpanTagger": SpanTagger}
    compare("Chinese words", models, read_chinese("dev"), read_chinese("test"))


def encoder():
    models = {"SpanTagger": functools.partial(SpanTagger, encoder=MINI_LM)}
    compare(f"LitBank, {MINI_LM}", models, read_litbank("train"), read_litbank("test"), seeds=[0])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".* training spans ")
    run_parts(litbank, chinese, encoder)
