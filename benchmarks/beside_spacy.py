"""Entities and trees beside spaCy's small CPU pipeline, trained on the same files.

spaCy has the configuration that `spacy init config --optimize efficiency` writes, and stops early
on the development split. Both systems get the true tokens and sentences, and nothing else.
"""

import functools
import statistics
import time

from common import data_path, print_table, read_tagging, run_parts, spread, timed
from peers import trained_spacy
from spacy.tokens import Doc, Span

from skstruct import Parser, SpanTagger, Tagger
from skstruct.formats import Arc, read_treebank
from skstruct.metrics import entity_spans, parsing_report, span_report

HEADER = "Data", "System", "Training, CPU seconds", "Words a second"
cpu_timed = functools.partial(timed, clock=time.process_time)


def run_spacy(nlp, X):
    """Each example is one sentence, which the parser may not split."""
    starts = ([True] + [False] * (len(x) - 1) for x in X)
    docs = (Doc(nlp.vocab, x, sent_starts=own) for x, own in zip(X, starts, strict=True))
    return list(nlp.pipe(docs))


def with_speed(predict, X):
    runs = [cpu_timed(predict, X) for _ in range(3)]
    seconds = statistics.median(seconds for _, seconds in runs)
    return runs[0][0], f"{sum(map(len, X)) / seconds:,.0f}"


def our_cells(make, fitting, dev, X, measures):
    """Training time, speed, and each measure over three seeds."""
    make(max_iter=1).fit(*(part[:50] for part in fitting)).predict(X[:9])  # compiles
    fits = [cpu_timed(make(random_state=seed).fit, *fitting, dev=dev) for seed in range(3)]
    scores = zip(*(measures(model.predict(X)) for model, _ in fits), strict=True)
    seconds = statistics.median(seconds for _, seconds in fits)
    return f"{seconds:.1f}", with_speed(fits[0][0].predict, X)[1], *map(spread, scores)


def entities(name):
    def spans(split):
        X, y = read_tagging(name, split)
        return X, list(map(entity_spans, y))

    def docs_of(vocab, split):
        for x, own in zip(*spans(split), strict=True):
            doc = Doc(vocab, x)
            doc.set_ents([Span(doc, start, stop, label) for label, start, stop in own])
            yield doc

    def f1(found):
        return [100 * span_report(truths, found)["f1"]]

    def f1_of_tags(predicted):
        return f1(list(map(entity_spans, predicted)))

    def rows():
        nlp, seconds = trained_spacy(name, "en", ["ner"], docs_of)
        docs, speed = with_speed(functools.partial(run_spacy, nlp), X)
        [score] = f1([[(own.label_, own.start, own.end) for own in doc.ents] for doc in docs])
        yield name, "spaCy", f"{seconds:.0f}", speed, f"{score:.1f}"
        tagged = read_tagging(name, "train"), read_tagging(name, "dev")
        yield name, "Tagger", *our_cells(Tagger, *tagged, X, f1_of_tags)
        yield name, "SpanTagger", *our_cells(SpanTagger, spans("train"), spans("dev"), X, f1)

    X, truths = spans("test")
    print_table("Entities", (*HEADER, "F1"), rows())


def trees(folder, language):
    @functools.cache
    def load(split):
        return read_treebank(data_path(f"{folder}/{split}.conllu"))

    def forms(split):
        return [[word.form for word in words] for words in load(split)[0]]

    def docs_of(vocab, split):
        for x, words, arcs in zip(forms(split), *load(split), strict=True):
            heads = [arc.head - 1 if arc.head else at for at, arc in enumerate(arcs)]
            deps = [arc.relation if arc.head else "ROOT" for arc in arcs]
            morphology = [word.feats for word in words]
            tags = [word.upos for word in words]
            yield Doc(vocab, x, pos=tags, morphs=morphology, heads=heads, deps=deps)

    def arc_of(token):
        return Arc(0, "root") if token.head == token else Arc(token.head.i + 1, token.dep_)

    def scores(predicted):
        report = parsing_report(load("test")[1], predicted)
        return 100 * report["uas"], 100 * report["las"]

    def rows():
        nlp, seconds = trained_spacy(folder, language, ["morphologizer", "parser"], docs_of)
        docs, speed = with_speed(functools.partial(run_spacy, nlp), forms("test"))
        found = scores([list(map(arc_of, doc)) for doc in docs])
        yield folder, "spaCy", f"{seconds:.0f}", speed, *(f"{score:.1f}" for score in found)
        dev = forms("dev"), load("dev")[1]
        yield folder, "Parser", *our_cells(Parser, load("train"), dev, forms("test"), scores)

    print_table("Parsing from words alone", (*HEADER, "UAS", "LAS"), rows())


def wnut():
    entities("wnut")


def ncbi():
    entities("ncbi")


def hungarian():
    trees("ud-hungarian-szeged", "hu")


if __name__ == "__main__":
    run_parts(wnut, ncbi, hungarian)
