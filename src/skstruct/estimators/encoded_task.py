"""What the tasks that read text through an encoder have in common."""

from typing import TYPE_CHECKING, Any, Protocol

from skstruct.compiled.arrays import Ints
from skstruct.compiled.threads import Threads
from skstruct.estimators.task import Task
from skstruct.linear.methods import Method
from skstruct.linear.outputs import OutputLoss
from skstruct.linear.problem import Problem

if TYPE_CHECKING:
    from skstruct.neural.network import Network


class EncodedTask(Task, Protocol):
    """A task whose problems come from a network. In training, the solver supplies its outputs."""

    network: "Network"

    def passes(self, problem: Problem) -> int:
        """The usual number of epochs over a frozen encoder."""

    def side_targets(self, X: Any, y: Any) -> Ints | None:
        """What the head learns besides the structure, if anything: a row for each state."""
        return None

    def output_loss(
        self, problem: Problem, method: Method, restarts: int, threads: Threads, earlier: Any
    ) -> OutputLoss:
        """For a training problem with no empty example, and any `earlier` table of weights."""
