"""Time and memory with many labels, and with dense features. Needs Linux.

python benchmarks/large.py [tags] [sets] [dense]

Each case runs in a new process, after a small run that compiles. Memory is that process's peak.
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import data_path, print_table, run_parts, timed
from joblib.externals.loky import ProcessPoolExecutor
from scipy import sparse

import skstruct
from skstruct import MultiLabel, Tagger
from skstruct.formats import read_treebank

N_EXAMPLES, N_FEATURES, N_LABELS = 10_000, 50_000, 4_000
N_TOKENS, WIDTH, N_TAGS = 50_000, 768, 17


def mebibytes(key="VmHWM"):
    return int(Path("/proc/self/status").read_text().partition(f"{key}:")[2].split()[0]) / 1024


def seconds(function, *arguments):
    return timed(function, *arguments, clock=time.process_time)


def in_new_process(function):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function).result()


def joined_tags(split):
    """UPOS, features and the last two letters of the form, as one label."""
    sentences, _ = read_treebank(data_path(f"ud-hungarian-szeged/{split}.conllu"))
    labels = [[f"{w.upos}|{w.feats}|{w.form[-2:]}" for w in words] for words in sentences]
    return [[word.form for word in words] for words in sentences], labels


def tag_with_many_labels(**options):
    (X, y), dev = joined_tags("train"), joined_tags("dev")
    Tagger(max_iter=1).fit(X[:60], y[:60]).predict(X[:1])
    model, fit = seconds(Tagger(**options).fit, X, y)
    accuracy, peak = model.score(*dev), mebibytes()
    call = np.median([seconds(model.predict, [x])[1] for x in dev[0][:20]])
    figures = f"{fit / model.n_iter_:.2f}", f"{peak:,.0f}", f"{accuracy:.2%}", f"{call * 1e3:.1f}"
    return f"{len(model.classes_):,}", model.n_iter_, *figures


def tags():
    header = ["Labels", "Epochs", "Seconds an epoch", "Peak MiB", "Accuracy", "ms for one sentence"]
    rows = [in_new_process(partial(tag_with_many_labels, max_iter=n)) for n in (2, "auto")]
    print_table("Hungarian, with many labels", header, rows)


def documents(n_examples, n_features=N_FEATURES, n_labels=N_LABELS):
    """About 4 labels and 60 words each. Both follow Zipf's law, and a label has its own words."""
    random = np.random.default_rng(0)

    def zipf(count, size):
        odds = 1 / np.arange(1, count + 1)
        return random.permutation(count)[random.choice(count, size, p=odds / odds.sum())]

    def indicators(rows, columns, width):
        counts = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_examples, width))
        return counts.sign()

    topics = random.integers(n_features, size=(n_labels, 20))
    companions = random.permutation(n_labels)
    owners = np.arange(n_examples).repeat(1 + random.poisson(2, n_examples))
    labels = zipf(n_labels, len(owners))
    is_followed = random.random(len(owners)) < 0.3
    owners, labels = (
        np.r_[owners, owners[is_followed]],
        np.r_[labels, companions[labels[is_followed]]],
    )
    topical = topics[labels.repeat(6), random.integers(20, size=6 * len(labels))]
    rows = np.r_[owners.repeat(6), np.arange(n_examples).repeat(50)]
    X = indicators(rows, np.r_[topical, zipf(n_features, 50 * n_examples)], n_features)
    return X, indicators(owners, labels, n_labels)


def choose_among_many_labels(n_examples=N_EXAMPLES, **options):
    """The peaks include saving the model, loading it and predicting."""
    MultiLabel(max_iter=1, **options).fit(*documents(200, 500, 600))
    X, Y = documents(n_examples + 1000)
    model, fit = seconds(MultiLabel(**options).fit, X[:n_examples], Y[:n_examples])
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model"))
        model, size = skstruct.load(path), path.stat().st_size / 2**20
    f1, prediction = seconds(model.score, X[n_examples:], Y[n_examples:])
    sizes = [f"{size:,.0f}" for size in (mebibytes(), mebibytes("VmPeak"), size)]
    return f"{n_examples:,}", f"{fit:.0f}", *sizes, f"{f1:.3f}", f"{prediction:.2f}"


def sets():
    header = ["Examples", "Seconds", "Peak MiB", "Of addresses", "File", "F1", "ms an example"]
    title = f"{N_LABELS:,} labels and {N_FEATURES:,} sparse features"
    print_table(title, header, [in_new_process(choose_among_many_labels)])


def vectors(n_rows):
    """Noisy vectors around a centre for each tag, and their tags."""
    random = np.random.default_rng(0)
    centres = 0.12 * random.standard_normal((N_TAGS, WIDTH), np.float32)
    tags, X = random.integers(N_TAGS, size=n_rows), random.standard_normal((n_rows, WIDTH), "f")
    for start in range(0, n_rows, 1000):
        X[start : start + 1000] += centres[tags[start : start + 1000]]
    return X, tags


def on_dense(model, X, y, n_test):
    model.fit(X[:n_test], y[:n_test]).predict(X[:n_test])
    size, before = sum(x.nbytes for x in X) / 2**20, mebibytes("VmRSS")
    _, fit = seconds(model.fit, X[n_test:], y[n_test:])
    _, prediction = seconds(model.predict, X[n_test:])
    times = 1 + (mebibytes() - before) / size
    score = model.score(X[:n_test], y[:n_test])
    return type(model).__name__, f"{fit:.2f}", f"{prediction:.2f}", f"{times:.1f}", f"{score:.4f}"


def tag_vectors():
    X, tags = vectors(N_TOKENS + 2000)
    return on_dense(Tagger(), X.reshape(-1, 20, WIDTH), tags.reshape(-1, 20).tolist(), 100)


def label_vectors():
    X, tags = vectors(N_TOKENS // 5 + 500)
    return on_dense(MultiLabel(), X, np.eye(N_TAGS)[tags] + np.eye(N_TAGS)[tags - 1], 500)


def dense():
    header = ["Model", "Seconds to fit", "To predict", "Memory with the input, over it", "Score"]
    rows = map(in_new_process, [tag_vectors, label_vectors])
    print_table(
        f"{WIDTH} dense features: {N_TOKENS:,} tokens; {N_TOKENS // 5:,} rows", header, rows
    )


if __name__ == "__main__":
    run_parts(tags, sets, dense)
