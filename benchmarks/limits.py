"""How the command line's time and memory grow with the data. Needs Linux.

python benchmarks/limits.py [growth] [streaming] [ten_million]
"""

import itertools
import resource
import string
import tempfile
from pathlib import Path

import numpy as np
from common import data_path, print_table, run_command, run_parts

from skstruct.formats import read_treebank

OPEN_CLASSES = {"NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM"}
ZIPF_EXPONENT = 1.8
N_FEATURES, N_LABELS = 100, 10
EPOCHS = "--epochs", 3  # fixed, for the default gives more passes to less data


def sentences(n_tokens):
    """Sentences of EWT, drawn at random, whose vocabulary grows without end as real text's does.

    Each word of an open class draws a rank by Zipf's law, and past the first becomes a new word.
    """
    random = np.random.default_rng(0)
    treebank = list(zip(*read_treebank(data_path("ud-english-ewt/train.conllu")), strict=True))
    while n_tokens > 0:
        words, arcs = treebank[random.integers(len(treebank))]
        ranks = random.zipf(ZIPF_EXPONENT, len(words)).tolist()
        yield list(zip(map(_coined, words, ranks), (w.upos for w in words), arcs, strict=True))
        n_tokens -= len(words)


def _coined(word, rank):
    if rank == 1 or word.upos not in OPEN_CLASSES:
        return word.form
    letters = "".join(string.ascii_lowercase[int(digit, 26)] for digit in np.base_repr(rank, 26))
    return word.form[:1] + letters + word.form[1:]


def token_lines(row):
    def lines(n_tokens):
        for sentence in sentences(n_tokens):
            for number, (form, tag, arc) in enumerate(sentence, start=1):
                yield row.format(number=number, form=form, ending=form[-2:], tag=tag, arc=arc)
            yield ""

    return lines


def crfsuite_lines(n_tokens):
    lines = token_lines("{tag}\tword={form}\tending={ending}")(n_tokens)
    return (line.replace("\\", "\\\\").replace(":", "\\:") for line in lines)


def table_rows(n_rows):
    """Features of which a fifth are not zero, then labels that depend on them."""
    random = np.random.default_rng(0)
    truth = random.normal(size=(N_FEATURES, N_LABELS))
    for _ in range(n_rows):
        x = (random.normal(size=N_FEATURES) * (random.random(N_FEATURES) < 0.2)).round(4)
        yield x.tolist() + (x @ truth > 2).astype(int).tolist()


def csv_lines(n_rows):
    header = [f"c{index}" for index in range(N_FEATURES + N_LABELS)]
    return (",".join(map(str, row)) for row in itertools.chain([header], table_rows(n_rows)))


def arff_lines(n_rows):
    yield "@relation planted"
    yield from (f"@attribute c{index} numeric" for index in range(N_FEATURES + N_LABELS))
    yield "@data"
    for row in table_rows(n_rows):
        yield "{" + ",".join(f"{index} {x}" for index, x in enumerate(row) if x) + "}"


CONLLU = token_lines("{number}\t{form}\t_\t{tag}\t_\t_\t{arc.head}\t{arc.relation}\t_\t_")
# What to train, the lines of its file, and the smaller size in tokens or rows.
CASES = {
    "tags, columns": (["tag"], token_lines("{form}\t{tag}"), 100_000),
    "tags, CoNLL-U": (["tag"], CONLLU, 100_000),
    "tags, CRFsuite's format": (["tag", "--format", "crfsuite"], crfsuite_lines, 100_000),
    "label sets, CSV": (["labels", "--labels", N_LABELS], csv_lines, 5_000),
    "label sets, sparse ARFF": (["labels", "--labels", N_LABELS], arff_lines, 5_000),
    "trees": (["parse"], CONLLU, 5_000),
}


def written(path, lines):
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def cost(*arguments):
    """The CPU seconds and the peak MiB of a command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, memory = run_command(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, memory])


def costs_by_size(lines, size, command):
    """Of a few examples, which is the cost of starting; of `size`; and of ten times that."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [written(Path(folder, str(n)), lines(n)) for n in (200, size, 10 * size)]
        cost(*command(paths[0]))  # compiles
        return [cost(*command(path)) for path in paths]


def print_costs(title, measure):
    def rows():
        for name, (kind, lines, size) in CASES.items():
            start, small, large = measure(kind, lines, size)
            cells = (
                f"{seconds:.1f} s, {memory:.0f} MiB" for seconds, memory in (start, small, large)
            )
            time_ratio = (large[0] - start[0]) / (small[0] - start[0])
            yield name, f"{size:,}", *cells, f"{time_ratio:.1f}", f"{large[1] / small[1]:.1f}"

    header = ["Data", "n", "Starting", "n", "10 n", "Ratio of time after starting", "Of memory"]
    print_table(title, header, rows())


def growth():
    def measure(kind, lines, size):
        return costs_by_size(
            lines, size, lambda path: ["train", *kind, path, *EPOCHS, "-o", f"{path}.m"]
        )

    print_costs("Training on n and 10 n tokens or rows", measure)


def streaming():
    def measure(kind, lines, size):
        with tempfile.TemporaryDirectory() as folder:
            model, train = Path(folder, "model"), written(Path(folder, "train"), lines(size // 10))
            run_command("train", *kind, train, *EPOCHS, "-o", model)
            return costs_by_size(
                lines, size, lambda path: ["predict", model, path, "-o", "/dev/null"]
            )

    print_costs("Predicting for n and 10 n tokens or rows", measure)


def ten_million():
    with tempfile.TemporaryDirectory() as folder:
        path = written(Path(folder, "train.conllu"), CONLLU(10_000_000))
        with path.open(encoding="utf-8") as file:
            n_words = len({line.split("\t")[1] for line in file if line.strip()})
        seconds, memory = cost("train", "tag", path, "-o", Path(folder, "model"))
    row = f"{n_words:,}", f"{seconds:.0f}", f"{memory:,.0f}"
    print_table("Tagging 10 million tokens", ["Different words", "CPU seconds", "Peak MiB"], [row])


if __name__ == "__main__":
    run_parts(growth, streaming, ten_million)
