"""The kinds of model. A new one is a file here, an entry in `_KINDS`, and a `train` command."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from skstruct import load
from skstruct.cli.kinds.base import FileKind, Kind
from skstruct.cli.kinds.graphs import GraphLabels
from skstruct.cli.kinds.label_sets import LabelSets
from skstruct.cli.kinds.matchings import Matchings
from skstruct.cli.kinds.structures import Structures
from skstruct.cli.kinds.tags import Tags
from skstruct.cli.kinds.trees import Trees
from skstruct.formats import FormatError

_KINDS: dict[str, type[Kind]] = {
    "Tagger": Tags,
    "MultiLabel": LabelSets,
    "Parser": Trees,
    "GraphLabeler": GraphLabels,
    "Matcher": Matchings,
    "StructuredModel": Structures,
}


def load_kind(path: str) -> Kind:
    model = load(path)
    name = type(model).__name__
    if name not in _KINDS:
        raise FormatError(path, f"the command line cannot use a {name}; use it from Python")
    with _blaming(path):
        return _KINDS[name].restore(model)


def load_for_files(path: str, *, threads: int = 1, **flags: object) -> FileKind:
    """Load a model to be run on files. Each flag that was given must be a field of its kind."""
    kind = load_kind(path)
    name = type(kind.model).__name__
    if not isinstance(kind, FileKind):
        raise FormatError(path, f"a {name} has no file format for its inputs; use it from Python")
    with _blaming(path):
        kind.check_usable()
    kind.model.set_params(n_jobs=threads)
    for flag, value in flags.items():
        if value is None or value is False:
            continue
        if flag not in (field.name for field in fields(kind)):
            raise FormatError(path, f"--{flag.replace('_', '-')} does not apply to a {name}")
        setattr(kind, flag, value)
    return kind


@contextmanager
def _blaming(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise FormatError(path, str(error)) from error
