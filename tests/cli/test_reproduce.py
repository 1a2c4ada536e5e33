import functools
import json
import re
import sys
from pathlib import Path

import pytest

from skstruct.experiment import table
from skstruct.experiment.table import run_trial

METHODS = ["All", "Random", "Random/All", "Margin", "Conditional"]


@pytest.fixture(autouse=True)
def few_examples(monkeypatch):
    """The real trials, on fewer examples."""

    monkeypatch.setattr(table, "run_trial", functools.partial(run_trial, n_examples=3))


@pytest.fixture
def sets_alone(monkeypatch):
    monkeypatch.setattr(table, "PROBLEMS", {"sets": table.PROBLEMS["sets"]})


def rows(shell, *flags):
    listed = json.loads(shell.ok("reproduce", "--json", *flags))
    return {(row["problem"], row["method"]): row for row in listed}


def test_json_has_a_row_for_each_problem_and_method_and_the_plot_shows_them(shell):
    found = rows(shell, "--repetitions", 1, "--plot", "table.svg")
    assert list(found) == [(p, m) for p in ("trees", "dags", "sets") for m in METHODS]
    assert all(0 < row["test_distortion"] < 1 for row in found.values())
    assert len({tuple(row) for row in found.values()}) == 1
    assert found["dags", "Random"]["paper"]["test_distortion"] == 0.39
    assert found["dags", "Random"]["test_distortion_interval"] is None
    assert found["dags", "Random/All"]["angle"] is None
    assert found["dags", "Margin"]["paper"] is None
    assert all(method in shell.read("table.svg") for method in METHODS)


@pytest.mark.usefixtures("sets_alone")
def test_repetitions_are_seeded_one_by_one_on_any_number_of_threads(shell):
    def angle(*flags):
        return rows(shell, *flags)["sets", "Random"]["angle"]

    alone = [angle("--repetitions", 1, "--seed", seed, "--threads", 1) for seed in (4, 5)]
    assert alone[0] != alone[1]
    assert angle("--repetitions", 2, "--seed", 4) == pytest.approx(sum(alone) / 2)
    assert angle("--repetitions", 1, "--seed", 4, "--truth", "gaussian") != alone[0]


@pytest.mark.usefixtures("sets_alone")
def test_the_table_puts_the_papers_row_under_ours(shell):
    measured = rows(shell, "--repetitions", 2)["sets", "Random"]
    result = shell.run("reproduce", "--repetitions", 2)
    ours, papers = re.search(r"(?m)^Random +(.*)\n  paper +(.*)", result.out).groups()
    assert f"{measured['test_distortion']:.1%} ± {measured['test_distortion_interval']:.1%}" in ours
    assert "30.0% ± 1.9%" in papers
    assert "sets: repetition 2 of 2" in result.err
    assert shell.run("reproduce", "--repetitions", 1, "--quiet").err == ""


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        (["--truth", "normal"], "'uniform', 'gaussian'"),
        (["--repetitions", 0], "--repetitions"),
        (["--plot", "table.txt"], "must end in .png, .svg or .pdf"),
        (["--plot", "absent/table.png"], "there is no folder"),
    ],
)
def test_a_wrong_flag_fails_before_any_work(shell, flags, fault):
    assert fault in shell.error("reproduce", *flags)


def test_a_plot_without_matplotlib_names_the_extra(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "pip install matplotlib" in shell.error("reproduce", "--plot", "table.png")
    assert not Path("table.png").exists()
