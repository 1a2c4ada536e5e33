"""Solvers. Each minimises the mean loss + l1‖w‖₁ + l2‖w‖²."""

from skstruct.learning.solvers.counting import COUNTING
from skstruct.learning.solvers.exponentiated import EXPONENTIATED
from skstruct.learning.solvers.frank_wolfe import FRANK_WOLFE
from skstruct.learning.solvers.lbfgs import LBFGS
from skstruct.learning.solvers.online import ONLINE
from skstruct.learning.solvers.protocol import Advice, Epoch, Run, Settings, Solver, State
from skstruct.learning.solvers.subgradient import SUBGRADIENT

__all__ = ["SOLVERS", "Advice", "Epoch", "Run", "Settings", "Solver", "State"]

# "auto" is the first that suits.
SOLVERS = {
    solver.name: solver
    for solver in (ONLINE, COUNTING, LBFGS, SUBGRADIENT, FRANK_WOLFE, EXPONENTIATED)
}
