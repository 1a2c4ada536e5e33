"""Past a limit the refusal is quick, and below it `predict` needs no more memory for more data."""

import gzip
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import pytest
from parsing.grammar import TEST, TRAIN, conllu

from skstruct.formats import lines

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs caps on memory and time")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
sys.excepthook = lambda kind, error, _: print(kind.__name__, error, file=sys.stderr)
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # each reserves address space
ARFF = "@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n"


@pytest.fixture
def refusal(monkeypatch):
    """What a capped process says to standard input that has a start, and then no end."""
    for name, value in ONE_THREAD.items():
        monkeypatch.setenv(name, value)

    def refusal(code, start=b"", repeated=None):
        command = [sys.executable, "-c", CAPPED + code]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, bufsize=0, **pipes) as process:
            with suppress(BrokenPipeError):
                process.stdin.write(start)
                while repeated:
                    process.stdin.write(repeated)
            process.stdin.close()
            lines = process.stderr.read().decode().splitlines()
            [message] = (line for line in lines if not line.startswith("Read "))
        assert process.returncode == 1
        return message

    return refusal


def command(text):
    return f"from skstruct.cli import main; sys.exit(main({text.split()}))"


@linux
@pytest.mark.parametrize(
    ("call", "start", "repeated", "expected"),
    [
        ("read_columns('-')", "a\tO\n", "x", ":2: the line is longer than the limit"),
        ("read_columns('-')", "a\tO\n\n", "word\tO\n", ":3: the sentence that starts here"),
        ("read_columns('-')", "", "x" * 999 + "\tO\n", ":1: the sentence that starts here"),
        ("read_columns('-')", "", "\n", ":1: the sentence that starts here"),
        ("read_conllu('-')", "", "# comment\n", ":1: the sentence that starts here"),
        ("read_arff('-')", "@relation r\n", "% comment\n", ":1: the header that starts here"),
        ("read_arff('-')", ARFF, "0,", ":5: the line is longer than the limit"),
        ("read_csv('-')", 'x,y\n"', "x\n", ":2: malformed CSV: field larger than field limit"),
        ("read_csv('-')", "x,y\n", '"x\n",', ":2: the row that starts here"),
        ("read_csv('-')", "x," * 1_000_001 + "\n", "\n", ":1: there are more columns than"),
    ],
    ids=range(10),
)
def test_endless_text_is_refused(refusal, call, start, repeated, expected):
    code = f"from skstruct.formats import *; {call}"
    message = refusal(code, start.encode(), repeated.encode() * 1000)
    assert message.startswith(f"FormatError <stdin>{expected}")


@linux
@pytest.mark.parametrize(
    ("arguments", "start", "repeated"),
    [("train tag - -o m", "", "a\tO\n\n"), ("train labels - --labels 1 -o m", ARFF, "0,1\n")],
    ids=["tag", "labels"],
)
def test_a_gzip_bomb_of_valid_examples_is_refused(shell, refusal, arguments, start, repeated):
    members = (gzip.compress(text.encode()) for text in (start, repeated * 2**22))
    assert "expands past the limit of 500 times" in refusal(command(arguments), *members)


def test_a_long_gzip_stream_of_repeated_text_is_read(shell):
    row = ",".join(str(int(index % 300 == 0)) for index in range(2000)) + "\n"
    member = gzip.compress(row.encode() * 5000)
    assert len(row) * 5000 > 200 * len(member)
    assert sum(1 for _ in lines.read_lines(shell.write("in", member * 10))) == 50_000


@linux
def test_too_many_labels_are_refused(shell, refusal):
    shell.write("in", "".join(f"w{index}\tT{index}\n\n" for index in range(100_000)))
    message = refusal(command("train tag in -o m"))
    assert "100,000 distinct labels, past the limit of 5,000" in message
    header = "@relation r\n" + "".join(f"@attribute a{index} {{0,1}}\n" for index in range(6000))
    arguments = command("train labels - --labels 5001 -o m")
    assert "5,001 distinct labels" in refusal(arguments, f"{header}@data\n".encode(), b"{}\n")


@linux
def test_too_many_outputs_to_list_are_refused(shell, refusal):
    shell.write("in", "a\tA\nb\tB\n" * 5000)
    assert "too many to list" in refusal(command("train tag in --search exhaustive -o m -q"))


def trained_for(shell, sample):
    """Train a model, and return the header and the rows of a file for it."""
    if sample == "trees":
        shell.write("train", conllu(TRAIN[0][:20], TRAIN[1][:20]))
        shell.ok("train", "parse", "train", "--order", 1, "--epochs", 1, "-o", "model")
        return "", conllu(TEST[0][:5], TEST[1][:5])
    shell.write("a.crfsuite", "A\tw=a\tx:2\nB\tw=b\n\n" * 16)
    shell.train(sample)
    text = shell.read(sample).splitlines(keepends=True)
    n_header = {"a.csv": 1, "a.arff": 6}.get(sample, 0)
    return "".join(text[:n_header]), "".join(text[n_header:])


@pytest.mark.parametrize("sample", ["a.conllu", "a.tsv", "a.crfsuite", "a.csv", "a.arff", "trees"])
def test_predict_streams_in_constant_memory(shell, monkeypatch, sample):
    header, rows = trained_for(shell, sample)
    expected = shell.ok("predict", "model", shell.write("in", header + rows))[len(header) :]
    monkeypatch.setattr("skstruct.formats.sentences._BATCH_LINES", 150)
    monkeypatch.setattr("skstruct.formats.table_file._CHUNK_LINES", 150)
    peaks = []
    for copies in (20, 200):
        shell.write("in", header + rows * copies)
        tracemalloc.start()
        try:
            shell.ok("predict", "model", "in", "-o", "out")
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        assert shell.read("out") == header + expected * copies
    assert peaks[1] < 1.5 * peaks[0]
