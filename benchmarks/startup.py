"""What a new process pays before its first prediction, beside CRFsuite."""

import statistics
import tempfile
from pathlib import Path

from common import (
    TAGGING,
    data_path,
    print_table,
    read_tagging,
    run_command,
    run_parts,
    run_python,
    sentence_features,
)
from peers import CRFsuite

from skstruct import Parser, Tagger
from skstruct.formats import read_treebank

TOKENS = ["Dogs", "bark", "."]
OURS = f"import skstruct; skstruct.load_predictor(sys.argv[1]).predict([{TOKENS}])"
THEIRS = (
    "import pycrfsuite; tagger = pycrfsuite.Tagger(); tagger.open(sys.argv[1]);"
    f"tagger.tag({sentence_features(TOKENS)})"
)


def row(title, code, path, *compiling):
    """Runs take turns with a bare `import numba`, which any of our processes must pay."""
    with tempfile.TemporaryDirectory() as cache:
        if compiling:
            run_command("compile", *compiling, path, SKSTRUCT_CACHE=cache)
        _, first, _ = run_python(code, path, SKSTRUCT_CACHE=cache)
        turns = [
            (*run_python(code, path, SKSTRUCT_CACHE=cache)[1:], run_python("import numba")[1])
            for _ in range(7)
        ]
    seconds, peak, numba = map(statistics.median, zip(*turns, strict=True))
    return title, f"{seconds:.2f}", f"{seconds / numba:.1f}", f"{peak:.0f}", f"{first:.2f}"


def rows(path):
    Tagger().fit(*read_tagging("ewt", "train")).save(path)
    yield row("Tagger, EWT", OURS, path)
    yield row("The same, after `skstruct compile`", OURS, path, "--quiet")
    peer = CRFsuite().fit(*read_tagging("ewt", "train"))
    yield row("CRFsuite, EWT", THEIRS, peer.path)
    Parser().fit(*read_treebank(data_path(TAGGING["hungarian"].format("train")))).save(path)
    yield row("Parser, Hungarian", OURS, path)


def first_prediction():
    with tempfile.TemporaryDirectory() as folder:
        header = "Model", "CPU seconds", "Times `import numba`", "Peak MiB", "The first run"
        print_table("To the first prediction", header, rows(Path(folder, "model")))


def portable():
    """A new process tags EWT's test set 100 times, with each kind of compiled code."""

    def seconds(*flags):
        with tempfile.TemporaryDirectory() as cache:
            run_command("compile", *flags, path, SKSTRUCT_CACHE=cache)
            return f"{run_python(code, path, test, SKSTRUCT_CACHE=cache)[1]:.1f}"

    code = (
        "import skstruct.formats; X, _ = skstruct.formats.read_conllu(sys.argv[2]);"
        "list(map(len, map(skstruct.load_predictor(sys.argv[1]).predict, [X] * 100)))"
    )
    with tempfile.TemporaryDirectory() as folder:
        path, test = Path(folder, "model"), data_path(TAGGING["ewt"].format("test"))
        Tagger().fit(*read_tagging("ewt", "train")).save(path)
        header = "For this CPU", "Portable"
        print_table("CPU seconds of tagging", header, [(seconds(), seconds("--portable"))])


if __name__ == "__main__":
    run_parts(first_prediction, portable)
