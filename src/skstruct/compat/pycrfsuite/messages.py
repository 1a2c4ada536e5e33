"""The messages of training, in CRFsuite's words, and the record that `Trainer.logparser` keeps."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from skstruct.compat.log import Iteration, LabelScore, TrainingLog
from skstruct.compat.model import Model

_TITLES = {
    "lbfgs": "L-BFGS optimization",
    "l2sgd": "Stochastic Gradient Descent (SGD)",
    "ap": "Averaged perceptron",
    "pa": "Passive Aggressive",
    "arow": "Adaptive Regularization of Weights (AROW)",
}
_FIGURES = {
    "loss": "Loss: {:f}\n",
    "feature_norm": "Feature norm: {:f}\n",
    "error_norm": "Error norm: {:f}\n",
    "active_features": "Active features: {}\n",
    "time": "Seconds required for this iteration: {:.3f}\n",
}


class Message(str):
    """A piece of the log that carries the event that it ends, and facts for the record."""

    event: str | None
    facts: dict[str, Any]

    def __new__(cls, text: str, event: str | None = None, **facts: Any) -> Self:
        message = super().__new__(cls, text)
        message.event, message.facts = event, facts
        return message


class TrainLogParser:
    """Has the attributes of python-crfsuite's, but takes its figures from `Message`s."""

    def __init__(self) -> None:
        self.featgen_percent = -2
        self.featgen_num_features: int | None = None
        self.featgen_seconds: float | None = None
        self.training_seconds: float | None = None
        self.storing_seconds: float | None = None
        self.iterations: list[Iteration] = []
        self.last_iteration: Iteration | None = None
        self.log: list[str] = []
        self.events: list[tuple[str, int, int]] = []  # each with its stretch of `log`

    def feed(self, line: str) -> str | None:
        """Record a message, and return the event that it ends, if any."""
        self.log.append(str(line))
        message = line if isinstance(line, Message) else Message(line)
        vars(self).update(message.facts)
        if "last_iteration" in message.facts:
            self.iterations.append(message.facts["last_iteration"])
        if event := message.event if self.events else "start":
            self.events.append((event, self.events[-1][2] if self.events else 0, len(self.log)))
        return event

    @property
    def last_log(self) -> str:
        _, start, stop = self.events[-1]
        return "".join(self.log[start:stop])


def opening(holdout: int, values: Mapping[str, Any]) -> Iterator[str]:
    if holdout >= 0:
        yield from (f"Holdout group: {holdout + 1}\n", "\n")
    yield from ("Feature generation\n", "type: CRF1d\n", *_settings(values, of_features=True))


def prepared(log: TrainingLog, algorithm: str, values: Mapping[str, Any]) -> Iterator[str]:
    for percent in range(0, 101, 2):
        mark = "." if percent % 10 else str(percent // 10)
        yield Message(mark, "featgen_progress", featgen_percent=percent)
    count, seconds = log.featgen_num_features, log.featgen_seconds
    yield from ("\n", Message(f"Number of features: {count}\n", featgen_num_features=count))
    yield Message(f"Seconds required: {seconds:.3f}\n", "featgen_end", featgen_seconds=seconds)
    yield from ("\n", f"{_TITLES[algorithm]}\n", *_settings(values, of_features=False))
    yield Message("\n", "prepared")


def iteration(figures: Iteration, algorithm: str, n_held_out: int) -> Iterator[str]:
    word = "Epoch" if algorithm == "l2sgd" else "Iteration"
    yield Message(f"***** {word} #{figures['num']} *****\n", last_iteration=figures)
    yield from (line.format(figures[key]) for key, line in _FIGURES.items() if key in figures)
    if scores := figures["scores"]:
        yield "Performance by label (#match, #model, #ref) (precision, recall, F1):\n"
        yield from map(_label_line, scores, scores.values())
        averages = (f"{figures[f'avg_{name}']:f}" for name in ("precision", "recall", "f1"))
        yield f"Macro-average precision, recall, F1: ({', '.join(averages)})\n"
        n_items = sum(score.ref for score in scores.values())
        for name, count in (("item", n_items), ("instance", n_held_out)):
            share = figures[f"{name}_accuracy"]
            yield f"{name.title()} accuracy: {share * count} / {count} ({float(share):.4f})\n"
    yield Message("\n", "iteration")


def trained(log: TrainingLog) -> Iterator[str]:
    seconds = log.training_seconds
    yield Message(f"Total seconds required for training: {seconds:.3f}\n", training_seconds=seconds)
    yield Message("\n", "optimization_end")


def stored(model: Model, log: TrainingLog, seconds: float) -> Iterator[str]:
    yield "Storing the model\n"
    yield f"Number of active features: {len(model.weights)} ({log.featgen_num_features})\n"
    yield f"Number of active attributes: {len(model.attributes)}\n"
    yield f"Number of active labels: {len(model.labels)}\n"
    yield Message(f"Seconds required: {seconds:.3f}\n", storing_seconds=seconds)
    yield Message("\n", "end")


def _settings(values: Mapping[str, Any], of_features: bool) -> Iterator[str]:
    for name, value in values.items():
        if name.startswith("feature.") == of_features:
            style = {float: "f", bool: "d"}.get(type(value), "")
            yield f"{name}: {value:{style}}\n"


def _label_line(label: str, score: LabelScore) -> str:
    ratios = (f"{ratio:.4f}" if score.ref else "******" for ratio in score[3:])
    return f"    {label}: {score[:3]} ({', '.join(ratios)})\n"
