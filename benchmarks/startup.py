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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = "Model", "CPU seconds", "Times `import numba`", "Peak MiB", "The first run"
        print_table("To the first prediction", header, rows(Path(folder, "model")))
