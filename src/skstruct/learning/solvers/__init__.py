"""Solvers. Each minimises the mean loss + l1‖w‖₁ + l2‖w‖²."""

from skstruct.learning.solvers.online import ONLINE
from skstruct.learning.solvers.protocol import Defaults, Epoch, Settings, Solver
from skstruct.learning.solvers.subgradient import SUBGRADIENT

__all__ = ["SOLVERS", "Defaults", "Epoch", "Settings", "Solver"]

SOLVERS = {solver.name: solver for solver in (ONLINE, SUBGRADIENT)}
