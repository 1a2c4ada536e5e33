"""Solvers. Each minimises the mean loss + l1‖w‖₁ + l2‖w‖²."""

from skstruct.compiled.lanes import padded
from skstruct.linear.memory import USE_FEWER, check_memory
from skstruct.linear.problem import Problem
from skstruct.linear.solvers.counting import COUNTING
from skstruct.linear.solvers.dual import EXPONENTIATED, FRANK_WOLFE
from skstruct.linear.solvers.lbfgs import LBFGS
from skstruct.linear.solvers.online import ONLINE
from skstruct.linear.solvers.protocol import Defaults, Epoch, Run, Settings, Solver, State
from skstruct.linear.solvers.subgradient import SUBGRADIENT

__all__ = ["SOLVERS", "Defaults", "Epoch", "Run", "Settings", "Solver", "State", "check_fits"]

# "auto" is the first that suits.
SOLVERS = {
    solver.name: solver
    for solver in (ONLINE, COUNTING, LBFGS, SUBGRADIENT, FRANK_WOLFE, EXPONENTIATED)
}


def check_fits(
    problem: Problem, solver: Solver, settings: Settings, could_be_sparse: bool = False
) -> None:
    """Refuse a run whose tables cannot fit in memory."""
    n_rows, width = problem.features.weights_shape()
    n_cells, each = n_rows * padded(width), solver.bytes_per_weight(settings)
    least = ONLINE.bytes_per_weight(settings)
    if problem.free is not None:  # only the tables hold the other cells
        each = least + (each - least) * int(problem.free.sum()) // n_cells
    remedy = USE_FEWER
    if could_be_sparse:
        remedy += (
            ", or objective 'margin' with solver 'online', which store only the weights in use"
        )
    elif each > least:
        remedy += f", or solver 'online', which needs {least / each:.0%} of that"
    what = f"{n_rows:,} × {width:,} weights under solver {solver.name!r}"
    check_memory(n_cells * each, what, remedy, reserved=8 * n_cells)  # for a gradient
