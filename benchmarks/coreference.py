"""Coreference on LitBank, with gold mentions: `Partitions` against a classifier of pairs."""

import functools
import itertools
import math
import time
from typing import NamedTuple

import numpy as np
from common import data_path, print_table, run_parts, timed
from scipy import optimize, sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.cluster import contingency_matrix

from skstruct import StructuredModel
from skstruct.structures import Partitions

PRONOUNS = {
    "I": "i me my mine myself",
    "you": "you your yours yourself yourselves thou thee thy thine ye",
    "we": "we us our ours ourselves",
    "he": "he him his himself",
    "she": "she her hers herself",
    "it": "it its itself",
    "they": "they them their theirs themselves",
}
GENDERS = {
    "he": "mr mr. sir lord man boy father son brother husband uncle king gentleman master",
    "she": "mrs mrs. miss lady woman girl mother daughter sister wife aunt queen madame",
    "they": "men women people children and",
}
AFTER_HEAD = "of in on at with who whom whose which that from to for by where , -- ("
EDGES = [1, 2, 3, 4, 5, 8, 12, 16, 32, 64, 128]  # of the bins of distances


class Mention(NamedTuple):
    sentence: int
    start: int  # in tokens of the document
    stop: int
    quotation: int  # its number, or 0 in narration
    entity: str  # such as PER
    kind: str  # PROP, NOM or PRON
    form: str  # a pronoun's person, or else the kind
    gender: str
    text: str
    head: str
    first: str
    before: str
    after: str


def read_document(path):
    """The mentions in order, and the cluster of each."""
    lines = path.with_suffix(".txt").read_text(encoding="utf-8").lower().splitlines()
    sentences = [line.split(" ") for line in lines]
    tokens, starts = [*itertools.chain(*sentences), ""], np.cumsum([0, *map(len, sentences)])
    marks = np.cumsum([token in ("“", "”", '"') for token in tokens])
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    clusters, found = {row[1]: row[2] for row in rows if row[0] == "COREF"}, []
    for _, name, *place, _, entity, kind in (row for row in rows if row[0] == "MENTION"):
        sentence, first, last_sentence, last = map(int, place)
        start, stop = starts[sentence] + first, starts[last_sentence] + last + 1
        words = tokens[start:stop]
        core = [words[0], *itertools.takewhile(is_in_core, words[1:])]
        person = class_of(words[:1], PRONOUNS) if len(words) == 1 else ""
        gender = person or class_of(core[::-1], GENDERS) or "they" * core[-1].endswith("s")
        place = sentence, start, stop, marks[start] * (marks[start] % 2)
        text = " ".join(words), core[-1], words[0], tokens[start - 1], tokens[stop]
        mention = Mention(*place, entity, kind, person or kind, gender, *text)
        found.append((mention, clusters.get(name, name)))
    mentions, names = zip(*sorted(found, key=lambda own: (own[0].start, -own[0].stop)), strict=True)
    return mentions, np.unique(names, return_inverse=True)[1]


def is_in_core(word):
    return word not in AFTER_HEAD.split()


def class_of(words, classes):
    return next((name for w in words for name, own in classes.items() if w in own.split()), "")


def templates(mentions, numbers):
    """For each template, a number for each pair of a mention and an earlier one."""
    columns = [
        [numbers.setdefault(v, len(numbers)) if isinstance(v, str) else v for v in column]
        for column in zip(*mentions, strict=True)
    ]
    later, earlier = np.tril_indices(len(mentions), -1)
    this, that = (Mention(*np.array(columns)[:, side]) for side in (later, earlier))
    texts = [mention.text.split() for mention in mentions]
    has_head = np.array([[mention.head in words for mention in mentions] for words in texts])
    match = (this.text == that.text) * 8 + (this.head == that.head) * 4
    match += has_head[later, earlier] * 2 + has_head[earlier, later]
    forms, kinds = (this.form, that.form), (this.kind, that.kind)
    quotations = np.minimum(this.quotation - that.quotation, 6) * (
        this.quotation * that.quotation > 0
    )
    joined = [
        (*forms, np.digitize(later - earlier, EDGES)),
        (*forms, np.digitize(this.sentence - that.sentence, EDGES)),
        (*forms, this.quotation > 0, that.quotation > 0, quotations),
        (*forms, this.stop <= that.stop, np.clip(this.start - that.stop, 0, 3)),
        (*kinds, match, np.digitize(this.stop - this.start, [2, 3, 5])),
        (*kinds, this.entity, that.entity),
        (*kinds, this.gender, that.gender),
        (this.kind, this.first, match > 3),
        (this.form, that.before),
        (this.form, that.after),
    ]
    return np.column_stack(
        [
            functools.reduce(lambda key, value: key * 1_000_003 + value, values, number + 1)
            for number, values in enumerate(joined)
        ]
    )


@functools.cache
def read_litbank():
    """`X` and `y` to train, develop and test on. One `x` has a row for each (item, item)."""
    paths = sorted(data_path("litbank/coref").glob("*.ann"))
    documents, y = zip(*map(read_document, paths), strict=True)
    numbers = {}
    keys = [templates(mentions, numbers) for mentions in documents]
    known = np.unique(np.concatenate(list(map(np.unique, keys[:80]))))
    X = []
    for own, n in zip(keys, map(len, y), strict=True):
        columns = np.searchsorted(known, own).clip(max=len(known) - 1)
        is_known = known[columns] == own
        rows = lower_triangle(n)[is_known.nonzero()[0]]
        entries = np.ones(len(rows), np.float32), (rows, columns[is_known])
        X.append(sparse.csr_array(entries, shape=(n * n, len(known))))
    splits = slice(80), slice(80, 90), slice(90, None)
    return [(X[split], y[split]) for split in splits]


def lower_triangle(n):
    return np.flatnonzero(np.tri(n, k=-1))


def conll_scores(truths, predictions):
    """The F1 of MUC, B-cubed and CEAF-e over all documents, in points. Singletons count."""
    counts = np.zeros((3, 2, 2))  # (measure, recall or precision, numerator or denominator)
    for truth, y in zip(truths, predictions, strict=True):
        shared = contingency_matrix(truth, y)
        similarities = 2 * shared / np.add.outer(shared.sum(axis=1), shared.sum(axis=0))
        aligned = similarities[optimize.linear_sum_assignment(similarities, maximize=True)].sum()
        for side, table in enumerate([shared, shared.T]):
            counts[:, side] += [
                (len(y) - np.count_nonzero(table), len(y) - len(table)),
                ((table**2 / table.sum(axis=1, keepdims=True)).sum(), len(y)),
                (aligned, len(table)),
            ]
    recall, precision = (counts[..., 0] / np.maximum(counts[..., 1], 1)).T
    return 200 * recall * precision / np.maximum(recall + precision, 1e-12)


def best_link(scores, threshold):
    """Link each mention to its best earlier one, if that scores above the threshold."""
    y = np.arange(len(scores))
    for item in range(1, len(y)):
        if scores[item, best := scores[item, :item].argmax()] > threshold:
            y[item] = y[best]
    return y


def training_pairs(X, y, is_near):
    """All pairs, or as Soon et al. (2001) chose them: back to each mention's nearest mate."""
    rows, labels = [], []
    for x, own in zip(X, y, strict=True):
        items, together = np.arange(len(own)), np.equal.outer(own, own)
        is_kept = np.tri(len(own), k=-1, dtype=bool)
        if is_near:
            nearest = np.where(together & is_kept, items, -1).max(axis=1, keepdims=True)
            is_kept &= (items >= nearest) & (nearest >= 0)
        rows.append(x[np.flatnonzero(is_kept)])
        labels.append(together[is_kept])
    return sparse.vstack(rows), np.concatenate(labels)


def classifiers(train, dev):
    """For each setting: its F1 on `dev`, its name, its decoder and its seconds to train."""

    def decode(model, threshold, X):
        tables = (model.decision_function(x).reshape(math.isqrt(x.shape[0]), -1) for x in X)
        return [best_link(table, threshold) for table in tables]

    for is_near in (True, False):
        pairs = training_pairs(*train, is_near)
        for strength in (0.03, 0.3, 3):
            model = LogisticRegression(C=strength, max_iter=1000)
            _, seconds = timed(model.fit, *pairs, clock=time.process_time)
            for threshold in np.arange(-4, 3, 0.25):
                decoder = functools.partial(decode, model, threshold)
                name = f"{'near' if is_near else 'all'} pairs, C={strength}, threshold {threshold}"
                yield conll_scores(dev[1], decoder(dev[0])).mean(), name, decoder, seconds


def row(name, setting, on_dev, test, predictions, seconds):
    scores = np.array([conll_scores(test[1], own) for own in predictions])
    means = scores.mean(axis=1)
    numbers = on_dev, *scores.mean(axis=0), means.mean(), np.ptp(means), seconds
    return name, setting, *(f"{number:.2f}" for number in numbers)


def report(rows):
    measures = "Dev", "MUC", "B³", "CEAF-e", "CoNLL F1", "Its range", "CPU seconds to train"
    print_table("LitBank coreference", ["Model", "Chosen on dev", *measures], rows)


def classifier():
    train, dev, test = read_litbank()
    on_dev, setting, decoder, seconds = max(classifiers(train, dev), key=lambda found: found[0])
    report([row("Logistic regression", setting, on_dev, test, [decoder(test[0])], seconds)])


def partitions(structure, penalties, **options):
    train, dev, test = read_litbank()

    def fit(l2, seed):
        model = StructuredModel(structure, l2=l2, random_state=seed, **options)
        return timed(model.fit, *train, clock=time.process_time)

    tried = {l2: fit(l2, 0) for l2 in penalties}
    on_dev = {l2: conll_scores(dev[1], tried[l2][0].predict(dev[0])).mean() for l2 in tried}
    l2 = max(on_dev, key=on_dev.get)
    print(f"On dev, by l2: {on_dev}")
    models, seconds = zip(tried[l2], fit(l2, 1), fit(l2, 2), strict=True)
    predictions = [model.predict(test[0]) for model in models]
    report([row(f"`{structure}`", f"l2={l2}", on_dev[l2], test, predictions, min(seconds))])


def best_links():
    partitions(Partitions(linkage="best"), ["auto", 0.01, 0.03])


def all_pairs():
    partitions(Partitions(), [0.25], n_restarts=2, predict_restarts=5, max_iter=10)


def scorer():
    """Compare `conll_scores` with scorch, after `pip install scorch`."""
    from scorch import scores

    rng, y = np.random.default_rng(0), read_litbank()[1][1]
    noisy = [np.where(rng.random(len(t)) < 0.3, rng.integers(200, size=len(t)), t) for t in y]
    sides = [
        [{(d, i) for i in np.flatnonzero(t == c)} for d, t in enumerate(side) for c in set(t)]
        for side in (y, noisy)
    ]
    theirs = [100 * measure(*sides)[2] for measure in (scores.muc, scores.b_cubed, scores.ceaf_e)]
    np.testing.assert_allclose(conll_scores(y, noisy), theirs)
    print("Both scorers give", np.round(theirs, 4))


if __name__ == "__main__":
    run_parts(classifier, best_links, all_pairs, scorer)
