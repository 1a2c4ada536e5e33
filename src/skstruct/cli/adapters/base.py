"""The interface that the commands use for every estimator."""

import heapq
import operator
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from skstruct.compiled.arrays import Floats
from skstruct.formats.errors import STANDARD_STREAM, FormatError, StrPath
from skstruct.formats.json_records import json_line
from skstruct.inference.objectives import OBJECTIVES
from skstruct.wording import counted

Examples = tuple[Any, Any]  # X and y, as the estimator takes them
Fields = dict[str, list[Any]]  # by key of a JSON record, the value for each example of a batch

_LAYOUT_KEY = "command_line"  # these two are in `metadata_`, whose other keys are the user's
_SOURCES_KEY = "training_data"
_SOURCES = "trained on", "tuned on"
_NAMED_FILES = 3

_PURPOSES = {
    "Annotator": "the sentences, tokens, lemmas, tags and trees of raw text",
    "GraphLabeler": "a label for each node of a graph",
    "Matcher": "a matching between two sets of items",
    "MultiLabel": "a set of labels for each example",
    "Parser": "a head and a relation for each word",
    "SpanTagger": "labelled spans of a text",
    "StructuredModel": "an output of the structure below",
    "Tagger": "a label for each item of a sequence",
    "Transducer": "a string of symbols for each string",
}


class Weights(NamedTuple):
    """A table of weights, with names for its two axes."""

    headings: tuple[str, str]
    labels: Sequence[str]
    features: Sequence[str]  # or other labels
    values: Floats  # (label, feature)
    is_symmetric: bool = False

    def largest(self, count: int, label: str | None) -> list[tuple[str, str, float]]:
        """The weights of largest magnitude, of one label or of all."""
        shown = np.array([label in (None, name) for name in self.labels])
        wanted = (self.values != 0) & shown[:, None]
        is_doubled = self.is_symmetric and label is None
        rows, columns = np.nonzero(np.triu(wanted) if is_doubled else wanted)
        order = np.argsort(-np.abs(self.values[rows, columns]), kind="stable")[:count]
        return [
            (self.labels[row], self.features[column], float(self.values[row, column]))
            for row, column in zip(rows[order], columns[order], strict=True)
        ]


@dataclass
class Adapter(ABC):
    """An estimator, as `inspect` shows it."""

    model: Any

    def opening(self) -> dict[str, object]:
        """What the model is and what it learned from, as far as its file says."""
        name, (n_trained, n_tuned) = type(self.model).__name__, self._n_examples()
        rows = {"model": name, "predicts": _PURPOSES[name]}
        sources = self.model.metadata_.get(_SOURCES_KEY)
        # A warm start keeps the metadata, which then no longer names all the data.
        if isinstance(sources, dict) and sources.get("examples") == [n_trained, n_tuned]:
            return {**rows, **{key: sources[key] for key in _SOURCES if sources.get(key)}}
        rows["trained on"] = f"{counted(n_trained, 'example')}; no file is recorded"
        return {**rows, **({"tuned on": counted(n_tuned, "example")} if n_tuned else {})}

    def remember_sources(self, train: list[str], dev: str | None, description: str | None) -> None:
        """Keep the names of the files, without their folders, and the sizes from `describe`."""
        n_trained, n_tuned = self._n_examples()
        sizes = description.partition(";")[0] if description else counted(n_trained, "example")
        self.model.metadata_[_SOURCES_KEY] = {
            "trained on": f"{_file_names(train)}: {sizes}",
            "tuned on": dev and f"{_file_names([dev])}: {counted(n_tuned, 'example')}",
            "examples": [n_trained, n_tuned],
        }

    def _n_examples(self) -> tuple[int, int]:
        """Of training, and of early stopping or calibration. Every file holds their hashes."""
        evidence = getattr(self.model, "parser_", self.model)._evidence
        return len(evidence.trained_on.keys), len(evidence.tuned_on.keys)

    def summary(self) -> dict[str, object]:
        """The settings and sizes that `inspect` prints."""
        model = self.model
        return {
            **self._own_summary(),
            **self._encoder_summary(),
            **model.settings_,
            "seed": model.random_state,  # the one that was given, not the one derived from it
            "n_restarts": model.n_restarts,
            "epoch": f"{model.best_epoch_} of {model.n_iter_}",
            **self.best_epoch_metrics(),
        }

    def _encoder_summary(self) -> dict[str, object]:
        if (network := self.model._fitted_task().network) is None:
            return {}
        return {"encoder": network.encoder_name, "fine_tuned": "yes" if network.tuned else "no"}

    def best_epoch_metrics(self) -> dict[str, float]:
        """The loss and development score of the epoch whose weights were kept."""
        kept = (row for row in self.model.history_ if row.get("epoch") == self.model.best_epoch_)
        return {key: row[key] for row in kept for key in ("loss", "dev_score") if key in row}

    @abstractmethod
    def _own_summary(self) -> dict[str, object]: ...

    @abstractmethod
    def weights(self) -> list[Weights]: ...


@dataclass
class FileAdapter(Adapter):
    """An estimator with a file format. Its keyword arguments are the flags that it accepts."""

    _OUTPUT_KEY: ClassVar[str]  # in a JSON record

    _: KW_ONLY
    encoding: str | None = None
    marginals: bool = False
    k_best: int | None = None
    confidence: bool = False
    least_certain: int | None = None
    # A named tuple of what the training file showed and later files need, such as column names.
    _layout: Any = field(default=None, init=False)

    def restore_layout(self, path: str) -> None:
        """Take the layout that `save` stored in the model, which was loaded from `path`."""
        try:
            self._set_layout(self.model.metadata_.get(_LAYOUT_KEY))
        except (TypeError, ValueError) as error:
            raise FormatError(path, f"metadata_[{_LAYOUT_KEY!r}] is not valid: {error}") from error

    def save(self, path: StrPath) -> None:
        if self._layout is not None:
            self.model.metadata_[_LAYOUT_KEY] = self._layout._asdict()
        self.model.save(path)

    def read_more(self, path: str) -> Examples:
        """Read a further file of training examples, which follow those read so far."""
        return self.read_gold(path)

    def companion_file(self, path: str) -> StrPath | None:
        """Another file that reading `path` may open."""
        return None

    def describe(self, examples: Examples) -> str:
        """What was read, in a phrase."""
        X, y = examples
        features = f"{counted(X.shape[1], 'feature')} and " if X.ndim > 1 else "a text and "
        return f"{counted(len(y), 'example')}, with {features}{counted(y.shape[1], 'label')}"

    def training_notice(self) -> str | None:
        """A message about the work before the first epoch, if that takes long."""
        return None

    def dev_metrics(self, dev: Examples) -> dict[str, float]:
        """Further measures to print for a newly trained model."""
        return {}

    def check_usable(self, path: str) -> None:
        """Raise `FormatError` if the model at `path` needs inputs that no file can give."""

    def predictions(self, path: str, output: str) -> Iterator[str]:
        """Yield the text that `predict` writes: JSON Lines, if flags ask for more than labels."""
        if self.confidence and self.model.gibbs_scale_ is None:
            raise ValueError("--confidence needs a calibrated model; train it with held-out --dev")
        if not self._wants_records:
            return self._annotated_text(path)
        if self.least_certain:
            key = operator.itemgetter("probability")
            return map(json_line, heapq.nsmallest(self.least_certain, self._records(path), key))
        return map(json_line, self._records(path))

    @property
    def _asks_for_more(self) -> bool:
        return bool(self.marginals or self.k_best or self.confidence or self.least_certain)

    @property
    def _wants_records(self) -> bool:
        return self._asks_for_more

    def _records(self, path: str) -> Iterator[dict[str, Any]]:
        for index, (X, fields) in enumerate(self._record_batches(path)):
            fields |= self._predicted_fields(X)
            if index == 0 and self.marginals:
                self._warn_if_uncalibrated()
            yield from self._with_fields([{} for _ in fields["line"]], fields)

    @staticmethod
    def _with_fields(records: list[dict[str, Any]], fields: Fields) -> list[dict[str, Any]]:
        return [
            record | {key: values[index] for key, values in fields.items()}
            for index, record in enumerate(records)
        ]

    def _predicted_fields(self, X: Any) -> Fields:
        outputs = self.model.predict(X)
        fields = {self._OUTPUT_KEY: list(map(self._output_as_json, outputs))}
        return fields | self._further_fields(X, outputs)

    def _certainty_fields(self, X: Any, outputs: Any) -> Fields:
        if not self.least_certain:
            return {}
        return {"probability": rounded(np.exp(self.model.log_probability(X, outputs))[None])[0]}

    def _further_fields(self, X: Any, outputs: Any) -> Fields:
        key, as_json = self._OUTPUT_KEY, self._output_as_json
        fields = self._certainty_fields(X, outputs)
        if self.confidence:
            confidences = self.model.predict_confidence(X)
            fields["confidence"] = list(map(self._confidence_as_json, confidences))
        if self.marginals:
            marginals = self.model.predict_marginals(X)
            fields["marginals"] = list(map(self._marginals_as_json, marginals))
        if self.k_best:
            fields["k_best"] = [
                [{key: as_json(output), "score": score} for output, score in ranked]
                for ranked in self.model.predict_top_k(X, self.k_best)
            ]
        return fields

    def _confidence_as_json(self, confidence: Floats) -> Any:
        return confidence.tolist()

    def _marginals_as_json(self, marginals: Floats) -> Any:
        return self._by_label(marginals)

    def _label_names(self) -> list[str]:
        return list(map(str, self.model.classes_))

    def _by_label(self, values: Floats) -> Any:
        """Turn the last axis into a dict by label."""
        labels = self._label_names()
        rows = [dict(zip(labels, row, strict=True)) for row in rounded(np.atleast_2d(values))]
        return rows if values.ndim > 1 else rows[0]

    def _warn_if_uncalibrated(self) -> None:
        name = self.model.settings_["objective"]
        if name in OBJECTIVES and not OBJECTIVES[name].soft:
            advice = "for calibrated marginals, train with --objective conditional"
            warnings.warn(f"objective {name!r} does not fit probabilities; {advice}", stacklevel=1)

    @abstractmethod
    def read_training(self, path: str) -> Examples:
        """Read annotated examples, and remember their layout for the files that follow."""

    @abstractmethod
    def read_gold(self, path: str) -> Examples:
        """Read annotated examples that are laid out like those of training."""

    @abstractmethod
    def report(self, path: str) -> dict[str, Any]:
        """Measure the model on an annotated file. The result is ready for JSON."""

    @abstractmethod
    def _annotated_text(self, path: str) -> Iterator[str]:
        """Yield the text of the file, with predictions filled in."""

    # The next two are needed if `predictions` writes JSON records.

    def _record_batches(self, path: str) -> Iterator[tuple[Any, Fields]]:
        """Yield each batch of inputs, with the fields that begin their records."""
        raise NotImplementedError

    def _output_as_json(self, output: Any) -> Any:
        """One of the estimator's outputs, ready for JSON."""
        raise NotImplementedError

    def _set_layout(self, saved: Any) -> None:
        """Check and set a saved layout. For a model made in Python, `saved` is `None`."""


def _file_names(paths: list[str]) -> str:
    names = ["standard input" if path == STANDARD_STREAM else Path(path).name for path in paths]
    more = f" and {len(names) - _NAMED_FILES:,} more" * (len(names) > _NAMED_FILES)
    return ", ".join(names[:_NAMED_FILES]) + more


def rounded(table: Floats) -> list[list[float]]:
    """Round to the six significant digits of single precision."""
    return [[float(f"{x:.6g}") for x in row] for row in table.tolist()]
