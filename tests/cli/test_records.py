"""`predict --marginals` and `--k-best`."""

import json

import numpy as np
import pandas as pd
import pytest

from skstruct import load
from skstruct.cli.adapters import multilabel
from skstruct.formats import read_csv


def records(shell, *arguments):
    return [json.loads(line) for line in shell.ok("predict", *arguments).splitlines()]


def chances(record):
    """The probabilities of a list that holds every output."""
    weights = np.exp([ranked["score"] for ranked in record["k_best"]])
    return zip(record["k_best"], weights / weights.sum(), strict=True)


def test_marginals_of_tags_are_sums_over_the_list_of_all_outputs(shell):
    model = shell.train("a.tsv", "--objective", "conditional")
    given = shell.write("in", "\n# sent_id = 1\nZoë\na\u2028\x85\x7fb\n\n\nKöln\n")
    first, second = records(shell, model, given, "--marginals", "--k-best", 100)
    assert (first["line"], first["tokens"]) == (3, ["Zoë", "a\u2028\x85\x7fb"])
    assert (second["line"], second["tags"]) == (7, ["B-LOC"])
    assert [len(record["k_best"]) for record in (first, second)] == [9, 3]
    assert first["k_best"][0]["tags"] == first["tags"]
    for place, marginals in enumerate(first["marginals"]):
        expected = {
            tag: sum(chance for ranked, chance in chances(first) if ranked["tags"][place] == tag)
            for tag in ("B-LOC", "B-PER", "O")
        }
        assert marginals == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("flags", [(), ("--no-pairs",)])
def test_marginals_of_labels_are_sums_over_the_list_of_all_sets(shell, monkeypatch, flags):
    model = shell.train("a.csv", "--objective", "conditional", *flags)
    assert load(model).pairs == (not flags)
    monkeypatch.setattr(multilabel, "_BATCH_ROWS", 5)
    found = records(shell, model, "a.csv", "--marginals", "--k-best", 5, "--scores")
    table = read_csv("a.csv", labels=2)
    assert [record["line"] for record in found] == list(range(2, 38))
    for record, truth in zip(found, table.Y, strict=True):
        assert [name in record["labels"] for name in ("hot", "wet")] == truth.tolist()
        assert [score > 0 for score in record["scores"].values()] == truth.tolist()
        assert len(record["k_best"]) == 4
        expected = {
            name: sum(chance for ranked, chance in chances(record) if name in ranked["labels"])
            for name in ("hot", "wet")
        }
        assert record["marginals"] == pytest.approx(expected, abs=1e-5)


def test_each_flag_adds_its_own_key(shell):
    model = shell.train("a.tsv")
    shell.ok("predict", model, "a.tsv", "--k-best", 2, "-o", "out.jsonl")
    assert list(pd.read_json("out.jsonl", lines=True)) == ["line", "tokens", "tags", "k_best"]
    assert "k_best" not in records(shell, model, "a.tsv", "--marginals")[0]
    assert records(shell, model, shell.write("in", "\n\n"), "--marginals") == []


def test_records_stream_and_an_uncalibrated_model_warns_once(shell, monkeypatch):
    model = shell.train("a.tsv")
    monkeypatch.setattr("skstruct.formats.sentences._BATCH_LINES", 5)
    whole = shell.run("predict", model, "a.tsv", "--marginals", "-q")
    assert whole.err.count("objective 'margin' does not fit probabilities") == 1
    broken = shell.write("in", shell.read("a.tsv") + "broken\n")
    status, out, _ = shell.run("predict", model, broken, "--marginals")
    assert status == 1
    assert out
    assert whole.out.startswith(out)
