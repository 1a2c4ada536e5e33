"""What the benchmarks share: the data, CRFsuite's features, the clock and the tables."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from skstruct.formats import read_arff, read_columns, read_conllu

TAGGING = {
    "ewt": "ud-english-ewt/{}.conllu",
    "hungarian": "ud-hungarian-szeged/{}.conllu",
    "wnut": "wnut17/{}.conll",
    "ncbi": "ncbi-disease/{}.tsv",
    "swahili": "masakhaner/swa-{}.txt",
    "hausa": "masakhaner/hau-{}.txt",
    "wolof": "masakhaner/wol-{}.txt",
    "addresses": "addresses/{}.tsv",
}


def data_path(name):
    if not os.environ.get("SKSTRUCT_DATA"):
        sys.exit("set SKSTRUCT_DATA to the folder of data sets that docs/benchmarks.md describes")
    return Path(os.environ["SKSTRUCT_DATA"], name)


def read_tagging(name, split):
    """The tokens and tags of one split of a set in `TAGGING`."""
    path = data_path(TAGGING[name].format(split))
    return (read_conllu if path.suffix == ".conllu" else read_columns)(path)


def read_label_sets(name, split):
    if name == "cooking":  # which is tested on its development data
        path = data_path(f"cooking/{split.replace('test', 'dev')}.jsonl")
        records = list(map(json.loads, path.read_bytes().splitlines()))
        return [own["text"] for own in records], np.array(
            [[*own["cats"].values()] for own in records], int
        )
    table = read_arff(data_path(f"multilabel/{name}-{split}.arff"))
    return table.X, table.Y


def read_letters():
    """Handwritten words: fold 1 to train on, and the other nine."""
    arrays = np.load(data_path("ocr-letters/letters.npz"))
    ends = np.cumsum(arrays["lengths"])[:-1]
    words, labels = np.split(arrays["X"], ends), np.split(arrays["y"], ends)
    return [
        ([words[index] for index in chosen], [labels[index].tolist() for index in chosen])
        for chosen in (np.flatnonzero(arrays["folds"] == 1), np.flatnonzero(arrays["folds"] != 1))
    ]


def run_python(code, *arguments, **environment):
    """The seconds, CPU seconds and peak MiB of code in a new process. Needs Linux."""
    # The kernel's own count for a child starts from its parent's size, so the child reports.
    report = "print(open('/proc/self/status').read(), time.process_time())"
    code = f"import atexit, sys, time; atexit.register(lambda: {report}); {code}"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    options = {"env": os.environ | environment, "capture_output": True, "text": True}
    done, seconds = timed(subprocess.run, command, check=True, **options)
    peak, *_, cpu_seconds = done.stdout.rpartition("VmHWM:")[2].split()
    return seconds, float(cpu_seconds), int(peak) / 1024


def run_command(*arguments, **environment):
    """The seconds and the peak MiB of one run of the command line."""
    code = "import skstruct.cli; raise SystemExit(skstruct.cli.main())"
    seconds, _, peak = run_python(code, *arguments, **environment)
    return seconds, peak


def run_parts(*parts):
    """Run the functions that the command line names, or else all."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"unknown parts {sorted(unknown)}; choose among {list(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()


def timed(function, *arguments, repeats=1, clock=time.perf_counter, **options):
    """The result of a call, and the least number of seconds that it took."""
    seconds = []
    for _ in range(repeats):
        started = clock()
        result = function(*arguments, **options)
        seconds.append(clock() - started)
    return result, min(seconds)


def spread(scores, digits=1):
    """The median of the scores of several seeds, and their range."""
    low, middle, high = (f"{own:.{digits}f}" for own in np.quantile(list(scores), [0, 0.5, 1]))
    return f"{middle} ({low} to {high})"


def print_table(title, header, rows):
    """Print Markdown, a row at a time as `rows` yields them."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def crfsuite_features(sentences):
    return [sentence_features(tokens) for tokens in sentences]


def sentence_features(tokens):
    """The usual hand-written features: a list of attributes for each token."""
    words = ["<s>", "<s>", *(token.lower() for token in tokens), "</s>", "</s>"]
    shapes = ["<s>", "<s>", *map(_shape, tokens), "</s>", "</s>"]
    items = []
    for at in range(2, len(tokens) + 2):
        word = words[at]
        item = ["bias", f"word={word}", f"shape={shapes[at]}"]
        for length in range(1, 5):
            item += [f"prefix{length}={word[:length]}", f"suffix{length}={word[-length:]}"]
        item += [f"word{offset:+}={words[at + offset]}" for offset in (-2, -1, 1, 2)]
        for offset in (-1, 1):
            item += [
                f"shape{offset:+}={shapes[at + offset]}",
                f"suffix{offset:+}={words[at + offset][-3:]}",
            ]
        items.append(item)
    return items


def _shape(token):
    shape = ""
    for letter in token:
        kind = "X" if letter.isupper() else "x" if letter.isalpha() else letter
        kind = "d" if letter.isdigit() else kind
        if not shape.endswith(kind):
            shape += kind
    return shape
