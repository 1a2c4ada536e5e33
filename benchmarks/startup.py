"""What a new process pays before its first prediction, beside CRFsuite."""

import statistics
import tempfile
from pathlib import Path

from common import TAGGING, data_path, print_table, read_tagging, run_python, sentence_features
from tagging import PEERS, Peer

from skstruct import Parser, Tagger
from skstruct.formats import read_treebank

TOKENS = ["Dogs", "bark", "."]
OURS = f"import skstruct; skstruct.load(sys.argv[1]).predict([{TOKENS}])"
THEIRS = (
    "import pycrfsuite; tagger = pycrfsuite.Tagger(); tagger.open(sys.argv[1]);"
    f"tagger.tag({sentence_features(TOKENS)})"
)


def row(title, code, path):
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (run_python(code, path, SKSTRUCT_CACHE=cache) for _ in range(4))
    _, seconds, peak = map(statistics.median, zip(*warm, strict=True))
    return title, f"{seconds:.2f}", f"{cold[1]:.2f}", f"{peak:.0f}"


def rows(path):
    Tagger().fit(*read_tagging("ewt", "train")).save(path)
    yield row("Tagger, EWT", OURS, path)
    peer = Peer(*PEERS["CRFsuite, averaged perceptron"]).fit(*read_tagging("ewt", "train"))
    yield row("CRFsuite, EWT", THEIRS, peer.path)
    Parser().fit(*read_treebank(data_path(TAGGING["hungarian"].format("train")))).save(path)
    yield row("Parser, Hungarian", OURS, path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = "Model", "CPU seconds", "With an empty cache", "Peak MiB"
        print_table("To the first prediction", header, rows(Path(folder, "model")))
