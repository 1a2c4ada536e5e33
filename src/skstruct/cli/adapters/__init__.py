"""Adapters between estimators and the commands.

A new estimator needs an adapter, an entry in `_ADAPTERS`, and a `train` command.
"""

from dataclasses import fields
from typing import Any

from skstruct.cli.adapters.annotator import AnnotatorAdapter
from skstruct.cli.adapters.base import Adapter
from skstruct.cli.adapters.files import FileAdapter
from skstruct.cli.adapters.multilabel import MultiLabelAdapter
from skstruct.cli.adapters.parser import ParserAdapter
from skstruct.cli.adapters.python_only import (
    GraphLabelerAdapter,
    MatcherAdapter,
    StructuredAdapter,
    TransducerAdapter,
)
from skstruct.cli.adapters.spans import SpanTaggerAdapter
from skstruct.cli.adapters.tagger import TaggerAdapter
from skstruct.estimators.persistence.files import ESTIMATORS, load, load_one_of
from skstruct.formats import FormatError

_ADAPTERS: dict[str, type[Adapter]] = {
    "Tagger": TaggerAdapter,
    "SpanTagger": SpanTaggerAdapter,
    "MultiLabel": MultiLabelAdapter,
    "Parser": ParserAdapter,
    "Annotator": AnnotatorAdapter,
    "GraphLabeler": GraphLabelerAdapter,
    "Matcher": MatcherAdapter,
    "Transducer": TransducerAdapter,
    "StructuredModel": StructuredAdapter,
}


def load_adapter(path: str) -> Adapter:
    """Load a model to look at, which needs no encoder."""
    return _adapt(load_one_of(ESTIMATORS, path, {}), path)


def _adapt(model: Any, path: str) -> Adapter:
    """The model's adapter, with the layout of the training file if the command line saved one."""
    name = type(model).__name__
    if name not in _ADAPTERS:
        raise FormatError(path, f"the command line cannot use a {name}; use it from Python")
    adapter = _ADAPTERS[name](model)
    if isinstance(adapter, FileAdapter):
        adapter.restore_layout(path)
    return adapter


def load_for_files(
    path: str,
    load: Any = load,
    *,
    threads: int = 1,
    encoder: str | None = None,
    **flags: object,
) -> FileAdapter:
    """Load a model to run on files. Each flag that was given must be a field of its adapter."""
    adapter = _adapt(load(path, encoder=encoder), path)
    name = type(adapter.model).__name__
    if not isinstance(adapter, FileAdapter):
        raise FormatError(path, f"a {name} has no file format for its inputs; use it from Python")
    adapter.check_usable(path)
    adapter.model.n_jobs = threads
    for flag, value in flags.items():
        if value is None or value is False:
            continue
        if flag not in (field.name for field in fields(adapter)):
            raise FormatError(path, f"--{flag.replace('_', '-')} does not apply to a {name}")
        setattr(adapter, flag, value)
    return adapter
