import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from skstruct.cli import main

SENTENCES = [
    [("Zoë", "PROPN", "NNP", "B-PER"), ("sleeps", "VERB", "VBZ", "O")],
    [("Dogs", "NOUN", "NNS", "O"), ("like", "VERB", "VBP", "O"), ("Köln", "PROPN", "NNP", "B-LOC")],
    [("The", "DET", "DT", "O"), ("café", "NOUN", "NN", "O"), ("opens", "VERB", "VBZ", "O")],
] * 4
# "hot" is true of a high temperature, and "wet" of rain.
WEATHER = [(t + 0.5, rain, int(t > 15), rain) for t in (0, 2, 4, 26, 28, 30) for rain in (0, 1)] * 3


def sentence_file(line):
    rows = ([line(number, *word) for number, word in enumerate(words, 1)] for words in SENTENCES)
    return "".join("\n".join(lines) + "\n\n" for lines in rows)


ROWS = "".join(",".join(map(str, row)) + "\n" for row in WEATHER)
SAMPLES = {
    "a.conllu": sentence_file(lambda i, word, u, x, _: f"{i}\t{word}\t_\t{u}\t{x}" + "\t_" * 5),
    "a.tsv": sentence_file(lambda _, word, u, x, entity: f"{word}\t{u}\t{entity}"),
    "a.csv": "température,rain,hot,wet\n" + ROWS,
    "a.arff": "@relation 'weather: -C -2'\n@attribute température numeric\n@attribute rain {0,1}\n"
    "@attribute hot {0,1}\n@attribute wet {0,1}\n@data\n" + ROWS,
}


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Shell:
    """Runs commands in this process, in a folder that holds the samples."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments, stdin=b""):
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        self._capsys.readouterr()
        status = main(list(map(str, arguments)))
        return Result(status, *self._capsys.readouterr())

    def ok(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.status == 0, result.err
        return result.out

    def error(self, *arguments, **options):
        """The message of a command that must fail with one line, after any on what it read."""
        status, _, err = self.run(*arguments, **options)
        assert status in (1, 2)
        err = re.sub(r"\ARead .*\n", "", err)
        assert err.startswith("skstruct: error: ")
        assert len(err.splitlines()) == 1
        return err.removeprefix("skstruct: error: ").strip()

    def measures(self, *arguments):
        return json.loads(self.ok("evaluate", *arguments, "--json"))

    def train(self, sample, *flags):
        """Train on a file, and return the model's name."""
        is_table = sample.endswith((".csv", ".arff"))
        flags += ("--labels", 2) if sample.endswith(".csv") else ()
        self.ok("train", "labels" if is_table else "tag", sample, "-o", "model", *flags)
        return "model"

    @staticmethod
    def read(name):
        return Path(name).read_bytes().decode()

    @staticmethod
    def write(name, content):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    @staticmethod
    def spawn(*arguments, env=(), **streams):
        """Start a real process."""
        return subprocess.Popen(
            [sys.executable, "-m", "skstruct", *map(str, arguments)],
            env={**os.environ, **dict(env)},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams},
        )


@pytest.fixture
def shell(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in SAMPLES.items():
        Shell.write(name, text)
    return Shell(capsys, monkeypatch)
