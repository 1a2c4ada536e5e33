"""Solvers. Each minimises the mean loss + l1‖w‖₁ + l2‖w‖²."""

from skstruct.linear.solvers.counting import COUNTING
from skstruct.linear.solvers.dual import EXPONENTIATED, FRANK_WOLFE
from skstruct.linear.solvers.lbfgs import LBFGS
from skstruct.linear.solvers.online import ONLINE
from skstruct.linear.solvers.protocol import Defaults, Epoch, Run, Settings, Solver, State
from skstruct.linear.solvers.subgradient import SUBGRADIENT

__all__ = ["SOLVERS", "Defaults", "Epoch", "Run", "Settings", "Solver", "State"]

# "auto" is the first that suits.
SOLVERS = {
    solver.name: solver
    for solver in (ONLINE, COUNTING, LBFGS, SUBGRADIENT, FRANK_WOLFE, EXPONENTIATED)
}
