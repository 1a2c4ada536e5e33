"""Opening the pickles of release 0.1.0, which name classes by the modules that they were in.

An import finder supplies each of those modules that is gone. One that still exists but has lost a
name sets `__getattr__ = old_names(__name__)`. `import skstruct` runs this file, so it imports
nothing heavy until a pickle asks.
"""

import functools
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Private classes, each with the schema that now builds it. Their fields had the names of its keys.
_SCHEMAS = {
    "compat.model.FeatureList": "FEATURE_LIST",
    "estimators.evidence.Evidence": "GUARANTEES",
    "estimators.graph_labeler.GraphLabelling": "GRAPH_LABELLING",
    "estimators.matcher.Matching": "MATCHING",
    "estimators.multilabel.Labelling": "LABELLING",
    "estimators.parsing.labeller.Labeller": "LABELLER",
    "estimators.parsing.pruner.Pruner": "PRUNER",
    "estimators.parsing.stages.Hashing": "HASHING",
    "estimators.parsing.tagging.WordTagger": "WORD_TAGGER",
    "estimators.parsing.task.Parsing": "PARSING",
    "estimators.structuring.built_in.BuiltInTask": "BUILT_IN_TASK",
    "estimators.structuring.compiled.CompiledTask": "COMPILED_TASK",
    "estimators.structuring.plain.PlainTask": "PLAIN_TASK",
    "estimators.tagging.task.ConstrainedTagging": "CONSTRAINED_TAGGING",
    "estimators.tagging.task.Tagging": "TAGGING",
    "guarantees.seen.Seen": "SEEN",
    "inputs.attributes.Attributes": "ATTRIBUTES",
    "inputs.matrices.Scaler": "SCALER",
    "inputs.sequences.ItemFeatures": "ITEMS",
    "inputs.words.WordFeatures": "WORDS",
    "structures.joint_features.Columns": "COLUMNS",
}
# Named tuples that those classes had cached.
_CACHED = {"features.templates.Templates", "inputs.moments.Moments"}
# Classes that are used as they are, each with its present module.
_MOVED = {"inputs.labels.ExampleError": "validation.labels"}
# For each public module, the private ones that defined what it exports.
_EXPORTED = {
    "skstruct": "estimators.graph_labeler estimators.loading estimators.matcher "
    "estimators.multilabel estimators.parser estimators.structured estimators.tagger",
    "skstruct.clusters": "clusters.data",
    "skstruct.compat": "compat.crf",
    "skstruct.formats": "formats.errors formats.tables formats.tagged formats.treebank",
    "skstruct.guarantees": "guarantees.analysis guarantees.assumptions guarantees.certificates "
    "guarantees.confidence guarantees.kl guarantees.theorems",
    "skstruct.metrics": "metrics.entities metrics.label_sets metrics.parsing metrics.tagging",
    "skstruct.structures": "structures.built_in structures.checking structures.edges "
    "structures.own",
}

_EXPORTERS = {old: public for public, modules in _EXPORTED.items() for old in modules.split()}
_OLD_PATHS = [*_SCHEMAS, *_CACHED, *_MOVED, *(f"{module}." for module in _EXPORTERS)]


def old_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` that gives a module the names that pickles look for in it."""
    old = module.removeprefix("skstruct.")

    def find(name: str) -> Any:
        path = f"{old}.{name}"
        if path in _SCHEMAS:
            return _stand_in(_SCHEMAS[path])
        if path in _CACHED:
            return _Discarded
        if path in _MOVED:
            return pkgutil.resolve_name(f"skstruct.{_MOVED[path]}:{name}")
        if old in _EXPORTERS and name in (public := pkgutil.resolve_name(_EXPORTERS[old])).__all__:
            return getattr(public, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


@functools.cache
def _stand_in(schema: str) -> type:
    """A class whose instances turn into the present one as soon as pickle gives them a state."""
    record = pkgutil.resolve_name(f"skstruct.estimators.persistence.schemas:{schema}")

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        keys = (key for key, field in record.fields.items() if not field.is_later)
        vars(self).update(vars(record.create({key: state[key] for key in keys})))
        object.__setattr__(self, "__class__", record.cls)

    return type(record.cls.__name__, (record.cls,), {"__setstate__": __setstate__})


class _Discarded(tuple[()]):
    def __new__(cls, *fields: Any) -> "_Discarded":
        return super().__new__(cls)


class _Finder:
    """Comes last among the finders, so it is asked only for modules that do not exist."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package == "skstruct" and any(own.startswith(f"{old}.") for own in _OLD_PATHS):
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = old_names(module.__name__)


def install_finder() -> None:
    sys.meta_path.append(_Finder())
