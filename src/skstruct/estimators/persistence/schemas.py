"""The keys that model files and pickles have for each of our classes.

These keys are the format, and so is their order, which numbers a file's arrays. When a field is
renamed, keep its key and name the new attribute with `Field`. Classes are imported on first use,
so that one estimator does not wait for the modules of the others.
"""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple

from skstruct.compiled.arrays import Floats
from skstruct.compiled.lanes import table
from skstruct.inference.structure import BuiltIn
from skstruct.linear.sparse_weights import SparseWeights
from skstruct.validation.checks import require, require_array


class Field(NamedTuple):
    """What is under one key: by default, the attribute of that name, as it is."""

    record: "Record | None" = None
    optional: bool = False  # whether `None` may stand for the record
    attribute: str | None = None
    is_list: bool = False  # of such records
    is_later: bool = False  # than the format, so the key is left out while it is `None`

    def dump(self, value: Any) -> Any:
        if self.is_list:
            return list(map(Field(self.record).dump, value))
        return value if self.record is None or value is None else self.record.dump(value)

    def load(self, state: Any) -> Any:
        if self.is_list:
            return list(map(Field(self.record).load, state))
        is_absent = self.optional and state is None
        return state if self.record is None or is_absent else self.record.load(state)


class Record:
    """An instance of the class at `path`, as a dict with the given keys."""

    def __init__(self, path: str, /, **fields: "Field | Record") -> None:
        self._path = f"skstruct.{path}"
        self.fields = {
            key: Field(field) if isinstance(field, Record) else field
            for key, field in fields.items()
        }

    @property
    def cls(self) -> Any:
        return pkgutil.resolve_name(self._path)

    def dump(self, value: Any) -> dict[str, Any]:
        return {
            key: field.dump(own)
            for key, field in self.fields.items()
            if (own := getattr(value, field.attribute or key)) is not None or not field.is_later
        }

    def load(self, state: dict[str, Any]) -> Any:
        """An unknown key raises `KeyError`. A missing one has its field's default, if any."""
        return self.create({key: self.fields[key].load(value) for key, value in state.items()})

    def create(self, values: dict[str, Any]) -> Any:
        """From the finished value for each key. The class checks them."""
        return self.cls(**{self.fields[key].attribute or key: values[key] for key in values})


class Complete(Record):
    """A record whose class has defaults that must not stand in for a key that a file lacks."""

    def load(self, state: dict[str, Any]) -> Any:
        for key in sorted(self.fields.keys() - state.keys()):
            if not self.fields[key].is_later:
                raise KeyError(key)
        return super().load(state)


class Variants(NamedTuple):
    """One of several records, chosen by the value to dump or by the state to load."""

    of_value: Callable[[Any], "Record | Variants"]
    of_state: Callable[[dict[str, Any]], "Record | Variants"]

    def dump(self, value: Any) -> dict[str, Any]:
        return self.of_value(value).dump(value)

    def load(self, state: dict[str, Any]) -> Any:
        return self.of_state(state).load(state)


DATA = Field()

# Options. A built-in structure is held as its name and its `get_params()`.

FORBID = Record("constraints:Forbid", transitions=DATA, first=DATA, last=DATA)
# These are left out at their defaults, so that releases without them still read such a file.
_LATER_OPTIONS = {"DAGs": ("min_parents", "root", "n_labels"), "Trees": ("projective",)}


@functools.cache
def built_in_structures() -> dict[str, type[BuiltIn]]:
    from skstruct import structures

    return {
        name: cls
        for name, cls in vars(structures).items()
        if isinstance(cls, type) and issubclass(cls, BuiltIn) and cls is not BuiltIn
    }


def dump_structure(structure: BuiltIn) -> dict[str, Any]:
    cls = type(structure)
    later, given = _LATER_OPTIONS.get(cls.__name__, ()), structure.get_params()
    return {key: own for key, own in given.items() if key not in later or own != getattr(cls, key)}


# What estimators share

SCALER = Record("linear.scaling:Scaler", shifts=DATA, scales=DATA)
ATTRIBUTES = Record("linear.attributes:Attributes", names=DATA)
SEEN = Complete("guarantees.seen:Seen", keys=DATA)
CERTIFICATE = Record(
    "guarantees:PacBayesCertificate",
    bound=DATA,
    distortion=DATA,
    measure=DATA,
    unit=DATA,
    delta=DATA,
    n_examples=DATA,
    scale=DATA,
    divergence=DATA,
    predict_search=DATA,
    predict_restarts=DATA,
)
GUARANTEES = Complete(
    "estimators.predictor:GuaranteeState",
    trained_on=SEEN,
    tuned_on=SEEN,
    scale=Field(attribute="gibbs_scale"),
    certificate=Field(CERTIFICATE, optional=True),
    curve=Field(is_later=True),
    signed=Field(SEEN, is_later=True),
)
NETWORK = Record(
    "neural.network:Network",
    encoder=Field(attribute="encoder_name"),
    fingerprint=DATA,
    kind=DATA,
    sizes=DATA,
    parameters=DATA,
    tuned=DATA,
)

# Tagger

WORDS = Record(
    "estimators.tagger.words:WordFeatures",
    words=DATA,
    codes=DATA,
    values=DATA,
    pair_keys=DATA,
    is_wide=DATA,  # not in format 1
)
ITEMS = Record(
    "estimators.tagger.sequences:ItemFeatures",
    words=Field(WORDS, optional=True),
    attributes=Field(ATTRIBUTES, optional=True),
    scaler=Field(SCALER, optional=True),
    columns=DATA,
)
TAGGING = Record("estimators.tagger.task:Tagging", items=ITEMS, labels=DATA)
CONSTRAINED_TAGGING = Record(
    "estimators.tagger.task:Tagging",
    **TAGGING.fields,
    constraints=DATA,
    output_features=DATA,
    n_output_features=DATA,
)
ENCODED_TAGGING = Record(
    "estimators.tagger.encoded:EncodedTagging", **CONSTRAINED_TAGGING.fields, network=NETWORK
)

# SpanTagger

LEXICON = Record("estimators.span_tagger.lexicon:Lexicon", keys=DATA, codes=DATA)
SPAN_TAGGING = Record(
    "estimators.span_tagger.task:SpanTagging",
    words=WORDS,
    lexicon=LEXICON,
    labels=DATA,
    kind=DATA,
    max_width=DATA,
    tokens=DATA,
    hash_bits=DATA,
)
ENCODED_SPAN_TAGGING = Record(
    "estimators.span_tagger.encoded:EncodedSpanTagging", **SPAN_TAGGING.fields, network=NETWORK
)

# Parser

HASHING = Record("estimators.parser.stages:Hashing", groups=DATA, bits=DATA)
WORD_TAGGER = Record("estimators.parser.stages:WordTagger", task=TAGGING, weights=DATA)
PRUNER = Record(
    "estimators.parser.stages:Pruner",
    hashing=HASHING,
    weights=DATA,
    most=Field(attribute="max_heads"),
    reach=Field(attribute="max_gap"),
)
LABELLER = Record(
    "estimators.parser.stages:Labeller",
    hashing=HASHING,
    relations=DATA,
    root_relation=DATA,
    weights=DATA,
)
PARSING = Record(
    "estimators.parser.task:Parsing",
    order=DATA,
    fields=DATA,
    hashing=HASHING,
    tagger=Field(WORD_TAGGER, optional=True),
    pruner=Field(PRUNER, optional=True),
    labeller=LABELLER,
)
ENCODED_PARSING = Record(
    "estimators.parser.encoded:EncodedParsing",
    order=DATA,
    relations=DATA,
    root_relation=DATA,
    tags=DATA,
    features=DATA,
    network=NETWORK,
)

# MultiLabel, GraphLabeler and Matcher

LABELLING = Record(
    "estimators.multilabel.task:Labelling",
    scaler=SCALER,
    n_labels=DATA,
    cardinality=DATA,
    pairs=DATA,
    feature_names=DATA,
    label_names=DATA,
    gives_lists=Field(is_later=True),
    shortlist=Field(is_later=True),
)
TEXT_LABELLING = Record("estimators.multilabel.texts:TextLabelling", **LABELLING.fields, idf=DATA)
ENCODED_LABELLING = Record(
    "estimators.multilabel.encoded:EncodedLabelling", **LABELLING.fields, network=NETWORK
)
GRAPH_LABELLING = Record(
    "estimators.graph_labeler.task:GraphLabelling",
    labels=DATA,
    node_scaler=SCALER,
    edge_scaler=SCALER,
    directed=DATA,
)
MATCHING = Record(
    "estimators.matcher.task:Matching", scaler=SCALER, edge_scaler=SCALER, partial=DATA
)

# Transducer

ALPHABET = Record("estimators.transducer.symbols:Alphabet", symbols=DATA, is_vowel=DATA)
GRAPHONES = Record(
    "estimators.transducer.graphones:Graphones",
    inputs=ALPHABET,
    outputs=ALPHABET,
    sources=DATA,
    chunks=DATA,
    log_probabilities=DATA,
)
TRANSDUCING = Record(
    "estimators.transducer.task:Transducing", graphones=GRAPHONES, templates=DATA, bits=DATA
)

# StructuredModel

BUILT_IN_TASK = Record(
    "estimators.structured.parts:BuiltInTask",
    structure=DATA,
    n_features=DATA,
    n_pair_features=DATA,
)
COLUMNS = Record("structures.plain:Columns", width=DATA, names=DATA)
PLAIN_TASK = Record("estimators.structured.own:PlainTask", structure=DATA, columns=COLUMNS)
COMPILED_TASK = Record(
    "estimators.structured.parts:CompiledTask", structure=DATA, n_axes=DATA, n_features=DATA
)
TABLE_COLUMNS = Record(
    "structures.tables:TableColumns", name=DATA, n_axes=DATA, labels=DATA, width=DATA, names=DATA
)
LAYOUT = Record(
    "structures.tables:Layout",
    tables=Field(TABLE_COLUMNS, is_list=True),
    data=DATA,
    n_output_features=DATA,
)
TABLES_TASK = Record("estimators.structured.tables:TablesTask", structure=DATA, layout=LAYOUT)

# CRF

FEATURE_LIST = Record("compat.model:FeatureList", attributes=ATTRIBUTES, labels=DATA, cells=DATA)
TRAINING_LOG = Record(
    "compat.log:TrainingLog",
    featgen_num_features=DATA,
    featgen_seconds=DATA,
    training_seconds=DATA,
    iterations=DATA,
)
LABEL_SCORE = Record(
    "compat.log:LabelScore", match=DATA, model=DATA, ref=DATA, precision=DATA, recall=DATA, f1=DATA
)


def _task_of_structure(structure: Any) -> Record:
    from skstruct import structures

    if isinstance(structure, BuiltIn):
        return BUILT_IN_TASK
    if isinstance(structure, structures.CompiledStructure):
        return COMPILED_TASK
    require(isinstance(structure, structures.Structure), "its structure is of no known kind")
    return PLAIN_TASK


def _saved_structured_task(state: dict[str, Any]) -> Record:
    """The structure may be one that was passed to `load`, and so of the wrong kind."""
    record = _task_of_structure(state["structure"])
    if "columns" in state:
        require(record is PLAIN_TASK, "its structure was a Structure in plain Python")
    elif "n_axes" in state or "layout" in state:
        require(record is COMPILED_TASK, "its structure was a CompiledStructure")
    return TABLES_TASK if "layout" in state else record


def _or_encoded(linear: Record | Variants, encoded: Record) -> Variants:
    return Variants(
        lambda task: encoded if getattr(task, "network", None) else linear,
        lambda state: encoded if "network" in state else linear,
    )


# The task of each estimator, by the name that a file gives the estimator.
TASKS: dict[str, Record | Variants] = {
    "Tagger": _or_encoded(
        Variants(
            lambda task: CONSTRAINED_TAGGING if task.is_constrained else TAGGING,
            lambda state: CONSTRAINED_TAGGING,
        ),
        ENCODED_TAGGING,
    ),
    "SpanTagger": _or_encoded(SPAN_TAGGING, ENCODED_SPAN_TAGGING),
    "Parser": _or_encoded(PARSING, ENCODED_PARSING),
    "MultiLabel": _or_encoded(
        Variants(
            lambda task: TEXT_LABELLING if task.reads_texts else LABELLING,
            lambda state: TEXT_LABELLING if "idf" in state else LABELLING,
        ),
        ENCODED_LABELLING,
    ),
    "GraphLabeler": GRAPH_LABELLING,
    "Matcher": MATCHING,
    "StructuredModel": Variants(
        lambda task: TABLES_TASK if hasattr(task, "layout") else _task_of_structure(task.structure),
        _saved_structured_task,
    ),
    "Transducer": TRANSDUCING,
    "CRF": FEATURE_LIST,
}


def our_class(model: Any) -> Any:
    """The class of an estimator, or for a user's subclass the one of ours that it extends."""
    return next(cls for cls in type(model).__mro__ if cls.__module__.startswith("skstruct."))


def dump_weights(task: Any, weights: Floats | SparseWeights) -> Any:
    """The table of weights without its padding, or the arrays of a sparse one."""
    if isinstance(weights, SparseWeights):
        return weights.dump()
    return weights[:, : task.weights_shape()[1]]


def load_weights(task: Any, stored: Any) -> Any:
    if isinstance(stored, dict):
        require(
            getattr(task, "takes_sparse_weights", False), "the table of weights has a wrong type"
        )
        return SparseWeights.load(stored, *task.weights_shape())
    require_array(stored, "the table of weights", "f", task.weights_shape())
    require(stored.itemsize in (4, 8), "the table of weights has a wrong type")
    weights = table(len(stored), stored.shape[1], stored.dtype)
    weights[:, : stored.shape[1]] = stored
    return weights
