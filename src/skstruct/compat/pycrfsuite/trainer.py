"""The stand-ins for `pycrfsuite.BaseTrainer` and `pycrfsuite.Trainer`."""

import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from skstruct.compat.log import Iteration, TrainingLog
from skstruct.compat.parameters import read_algorithm
from skstruct.compat.pycrfsuite import messages, parameters
from skstruct.compat.pycrfsuite.items import ItemSequence, c_strings
from skstruct.compat.training import fit_model
from skstruct.compiled.threads import Threads
from skstruct.formats.crfsuite_model import crfsuite_bytes
from skstruct.formats.errors import StrPath
from skstruct.formats.output import atomic_bytes, check_output
from skstruct.linear.attributes import Items, as_text
from skstruct.validation.checks import describe, require
from skstruct.wording import counted


class CRFSuiteError(Exception):
    """For programs that catch it. Here a fault is a `ValueError` that names its cause."""


class _Instance(NamedTuple):
    items: Items
    labels: list[str]
    group: int


class BaseTrainer:
    """Collects sequences, and trains a model that it writes in CRFsuite's format.

    algorithm
        "lbfgs" (the default), "l2sgd", "ap", "pa" or "arow", as in `skstruct.compat.CRF`.
    params
        Values for the names that `params()` lists.
    verbose
        Whether to print the messages of training.
    """

    verbose = False

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        """As in python-crfsuite, a subclass need not call `__init__`."""
        trainer = super().__new__(cls)
        BaseTrainer.clear(trainer)
        BaseTrainer.select(trainer, "lbfgs")
        return trainer

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Any] | None = None,
        verbose: bool = True,
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        if params is not None:
            self.set_params(params)
        self.verbose = verbose

    def append(self, xseq: Any, yseq: Iterable[str], group: int = 0) -> None:
        """Add a sequence and its labels. `train` can hold out one group."""
        items, labels = ItemSequence(xseq), list(yseq)
        for label in labels:
            if not isinstance(label, str | bytes):
                raise TypeError(f"labels must be text, not {describe(label)}")
        if len(items) != len(labels):
            counts = f"{counted(len(items), 'item')} but {counted(len(labels), 'label')}"
            raise ValueError(f"the sequence has {counts}")
        labels = c_strings(list(map(as_text, labels)))
        "".join(items.names + labels).encode(errors="surrogateescape")  # fail now, not in writing
        # Programs drop their features after this call, so one copy of each name saves most memory.
        items.names = list(map(self._names.setdefault, items.names, items.names))
        self._instances.append(_Instance(items, labels, group))

    def clear(self) -> None:
        """Drop all sequences."""
        self._instances: list[_Instance] = []
        self._names: dict[str, str] = {}

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm, and reset the parameters to its defaults."""
        require(type == "crf1d", f"type must be 'crf1d', not {type!r}")
        self._algorithm = read_algorithm(algorithm)
        self._values = parameters.defaults_of(self._algorithm)

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(self._values)

    def get(self, name: str) -> Any:
        """The value of a parameter."""
        return self._values[self._known(name)]

    def set(self, name: str, value: Any) -> None:
        """Set a parameter. `train` checks its range."""
        self._values[name] = parameters.converted(self._known(name), value)

    def get_params(self) -> dict[str, Any]:
        """The values of all parameters."""
        return dict(self._values)

    def set_params(self, params: Mapping[str, Any]) -> None:
        """Set several parameters."""
        for name, value in params.items():
            self.set(name, value)

    def help(self, name: str) -> str:
        """What a parameter means."""
        return parameters.help_for(self._known(name))

    def train(self, model: StrPath | bytes, holdout: int = -1) -> None:
        """Train, and write the file `model` unless it is "".

        The sequences of the group `holdout` are not learned from, but scored in each iteration.
        """
        path = as_text(model) if isinstance(model, bytes) else model
        algorithm, values = self._algorithm, self.get_params()
        checked = parameters.checked(algorithm, values)
        if path:
            check_output(path)
        held_out = [own for own in self._instances if own.group == holdout >= 0]
        data = _as_pair([own for own in self._instances if not own.group == holdout >= 0])
        dev = _as_pair(held_out) if any(own.labels for own in held_out) else None

        def report(log: TrainingLog) -> None:
            if log.iterations:
                self._send(messages.iteration(log.last_iteration, algorithm, len(held_out)))
            else:
                self._send(messages.prepared(log, algorithm, values))

        self._before_train()
        self._send(messages.opening(holdout, values))
        fitted, log = fit_model(data, dev, checked, Threads(1), report)
        self._send(messages.trained(log))
        if path:
            started = time.perf_counter()
            with atomic_bytes(path) as stream:
                stream.write(crfsuite_bytes(fitted.to_crfsuite()))
            self._send(messages.stored(fitted, log, time.perf_counter() - started))

    def message(self, message: str) -> None:
        """Is given each piece of the log. An exception from it stops training."""
        if self.verbose:
            print(message, end="")

    def _before_train(self) -> None:
        pass

    def _send(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            self.message(piece)

    def _known(self, name: str) -> str:
        if name not in self._values:
            known = ", ".join(self._values)
            raise ValueError(f"{self._algorithm} has no parameter {name!r}; it has {known}")
        return name


class Trainer(BaseTrainer):
    """A `BaseTrainer` that keeps the figures of the last training in `logparser`.

    If it is verbose, it passes each stretch of the log to an `on_` method, which prints it.
    """

    logparser: Any = None

    def _before_train(self) -> None:
        self.logparser = messages.TrainLogParser()

    def message(self, message: str) -> None:
        """Record a piece of the log, and call the method for the event that it ends."""
        record = self.logparser
        if (event := record.feed(message)) and self.verbose:
            more = {
                "featgen_progress": [record.featgen_percent],
                "iteration": [record.last_iteration],
            }
            getattr(self, f"on_{event}")(record.last_log, *more.get(event, []))

    def _show(self, log: str) -> None:
        print(log, end="")

    on_start = on_featgen_end = on_prepared = on_prepare_error = _show
    on_optimization_end = on_end = _show

    def on_featgen_progress(self, log: str, percent: int) -> None:
        """Is called 51 times, once the features are chosen."""
        self._show(log)

    def on_iteration(self, log: str, info: Iteration) -> None:
        """`info` has the iteration's figures."""
        self._show(log)


def _as_pair(instances: list[_Instance]) -> tuple[list[Items], list[list[str]]]:
    return [own.items for own in instances], [own.labels for own in instances]
