"""`skstruct reproduce`."""

import itertools
import json
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from skstruct.cli import options
from skstruct.cli.terminal import print_message, print_table
from skstruct.experiment.published import MEASURES, Estimate, Estimates

if TYPE_CHECKING:
    from skstruct.experiment.table import Row

_NOTES = """
Runtime is CPU time, where training with All takes 1000. It is not comparable with the paper's,
which timed another program. Distance and angle (in degrees) compare the learned weights with the
hidden ones."""
_TRUTH_NOTES = {
    "uniform": "The paper's text says Gaussian weights, but uniform ones fit its table.",
    "gaussian": "Gaussian weights follow the paper's text, but --truth uniform fits its table.",
}


def reproduce(
    truth: Annotated[
        Literal["uniform", "gaussian"], Option(help="How the hidden weights are drawn.")
    ] = "uniform",
    repetitions: Annotated[
        int, Option(metavar="N", min=1, help="How many data sets to draw for each problem.")
    ] = 30,
    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**31, help="The seed of the first repetition.")
    ] = 0,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Also plot test distortion, as PNG, SVG or PDF.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list of rows.")] = False,
    threads: options.Threads = 2,
    quiet: options.Quiet = False,
) -> None:
    """Rerun Table 1 of Honorio and Jaakkola (2016). Takes minutes."""
    from skstruct.cli.progress import progress
    from skstruct.experiment.plot import check_plot, plot_table
    from skstruct.experiment.table import PROBLEMS, run_table
    from skstruct.progress import bar, is_drawing

    def report(problem: str, done: int) -> None:
        trials.advance()
        if not quiet and not is_drawing():
            print_message(f"{problem}: repetition {done} of {repetitions}")

    if plot is not None:
        check_plot(plot)
    with progress(quiet=quiet), bar("reproducing", len(PROBLEMS) * repetitions, "trials") as trials:
        rows = run_table(truth, range(seed, seed + repetitions), threads, report)
    title = f"{truth.capitalize()} truth, {_sample(repetitions)}"
    if as_json:
        print(json.dumps([row.as_json() for row in rows]))
    else:
        print(title)
        _print_rows(rows)
        print(_NOTES, _TRUTH_NOTES[truth], sep="\n")
    if plot is not None:
        plot_table(rows, title, plot)


def _sample(repetitions: int) -> str:
    if repetitions == 1:
        return "one repetition"
    return f"means of {repetitions} repetitions with 95% intervals"


def _print_rows(rows: list["Row"]) -> None:
    lines = []
    for problem, group in itertools.groupby(rows, lambda row: row.problem):
        lines += [[""] * (1 + len(MEASURES)), [problem, *MEASURES]]
        for row in group:
            lines.append([row.method, *_cells(row.measured)])
            if row.paper:
                lines.append(["  paper", *_cells(row.paper)])
    print_table(lines)


def _cells(estimates: Estimates) -> list[str]:
    return [_cell(name, estimates[name]) if name in estimates else "" for name in MEASURES]


def _cell(measure: str, estimate: Estimate) -> str:
    style = ".1%" if measure.endswith("distortion") else ".3f" if measure == "distance" else ".1f"
    return " ± ".join(format(figure, style) for figure in estimate if figure is not None)
