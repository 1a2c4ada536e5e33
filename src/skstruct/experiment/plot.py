"""Plots, which need the `plot` extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from skstruct.experiment.published import Estimate
from skstruct.experiment.table import Row
from skstruct.formats.errors import FormatError, StrPath
from skstruct.formats.output import atomic_bytes, check_output

_SUFFIXES = (".png", ".svg", ".pdf")
_BAR_HEIGHT = 0.38
_TITLES = {"trees": "Trees", "dags": "DAGs", "sets": "Sets"}


def check_plot(path: StrPath) -> None:
    """Refuse a plot that could not be saved, before work is spent on it."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise FormatError(path, "a plot's name must end in .png, .svg or .pdf")
    check_output(path)
    _new_figure()


@contextmanager
def saved_figure(path: StrPath) -> Iterator[Any]:
    """Yield an empty Matplotlib figure, and save it once it is drawn."""
    figure = _new_figure()
    yield figure
    with atomic_bytes(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:])


def plot_table(rows: Sequence[Row], title: str, path: StrPath) -> None:
    """Each method's test distortion beside the paper's, with a panel for each problem."""
    problems = list(dict.fromkeys(row.problem for row in rows))
    with saved_figure(path) as figure:
        panels = figure.subplots(1, len(problems), sharex=True, sharey=True)
        for panel, problem in zip(panels, problems, strict=True):
            _draw_problem(panel, [row for row in rows if row.problem == problem])
            panel.set(title=_TITLES[problem], xlabel="test distortion (%)")
        panels[0].invert_yaxis()
        panels[-1].legend(loc="lower right", frameon=False)
        figure.suptitle(title)


def _draw_problem(panel: Any, rows: Sequence[Row]) -> None:
    measured = [row.measured["test_distortion"] for row in rows]
    paper = [row.paper["test_distortion"] for row in rows if row.paper]  # its methods come first
    _draw_bars(panel, measured, -_BAR_HEIGHT / 2, label="skstruct", color="tab:blue")
    _draw_bars(panel, paper, _BAR_HEIGHT / 2, label="paper", color="silver")
    panel.set_yticks(range(len(rows)), [row.method for row in rows])
    panel.margins(x=0.15)
    panel.spines[["top", "right"]].set_visible(False)


def _draw_bars(panel: Any, estimates: Sequence[Estimate], shift: float, **style: str) -> None:
    places = [place + shift for place in range(len(estimates))]
    means = [100 * estimate.mean for estimate in estimates]
    intervals = [100 * (estimate.interval or 0) for estimate in estimates]
    bars = panel.barh(places, means, _BAR_HEIGHT, xerr=intervals, **style)
    panel.bar_label(bars, fmt="%.0f", padding=3, fontsize="small")


def _new_figure() -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ValueError("a plot needs Matplotlib; run pip install matplotlib") from None
    return Figure(figsize=(9, 3.4), layout="constrained")
