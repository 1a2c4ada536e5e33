"""The inputs of a compiled structure that has several tables of parts, or data of its own."""

import hashlib
import itertools
import keyword
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skstruct.compiled.arrays import Floats, Ints, bounds_of
from skstruct.compiled.lanes import padded
from skstruct.linear.attributes import Attributes
from skstruct.linear.labelled import LabelledFeatures, weight_stride
from skstruct.linear.rows import Rows
from skstruct.structures.compiling import Form, Inputs
from skstruct.structures.inputs import count_axes
from skstruct.structures.own import CompiledStructure, defines, naming
from skstruct.structures.wrapped import MAX_AXES
from skstruct.validation import options
from skstruct.validation.checks import describe, require
from skstruct.validation.matrices import as_matrix, check_finite
from skstruct.wording import are, counted

_MOST_WEIGHTS = 2**31
_MOST_PARTS = 2**28  # of one example
_TYPES = {"b": np.bool_, "i": np.int64, "f": np.float64}  # of data, from the narrowest


@dataclass(frozen=True)
class Table:
    """The parts of one kind in one example of a `CompiledStructure`, with their features.

    Each table has its own weights. Its shape is that of the features, and then that of `labels`.

    features
        An array whose last axis has the features of a part; a sparse matrix with a row for each; or
        a list, which may be nested, with a dict or a list of strings for each, as `Tagger` takes.
        Without features, each part has one weight.
    labels
        The length of one more axis, or of several, along which parts have the same features but
        weights of their own. `Table(words, labels=17)` is (word, 17), and `Table(labels=(17, 17))`
        has a weight for each pair of labels.
    shape
        How the rows of a sparse matrix or a flat list fold into several axes, the last one fastest.
    """

    features: Any = None
    _: KW_ONLY
    labels: int | tuple[int, ...] = ()
    shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class TableColumns:
    """What a table has in every example."""

    name: str  # empty if it is not in a dict
    n_axes: int  # without the labels
    labels: tuple[int, ...]
    width: int
    names: list[str] | None  # of its features

    def __post_init__(self) -> None:
        require(
            self.name == "" or _is_name(self.name), f"{describe(self.name)} cannot name a table"
        )
        n_axes = options.count("the number of axes", self.n_axes, least=0) + len(self.labels)
        require(0 < n_axes <= MAX_AXES, f"{_title(self.name)} must have 1 to {MAX_AXES} axes")
        options.count("the width", self.width, least=0)
        _lengths("labels", self.labels, least=1)
        fits = self.names is None or len(self.attributes.names) == self.width
        require(fits, "the names do not match the width")

    @cached_property
    def attributes(self) -> Attributes:
        return Attributes(self.names or [])

    @property
    def n_labels(self) -> int:
        return math.prod(self.labels)

    def weight_names(self) -> list[tuple[Any, ...]]:
        features = range(self.width) if self.names is None else self.names
        return list(itertools.product([self.name], features, *map(range, self.labels)))


@dataclass(frozen=True)
class Layout:
    """The form of every input, and where each feature's weights are."""

    tables: list[TableColumns]
    data: list[tuple[str, int, str]]  # the name, the number of axes, and a key of `_TYPES`
    n_output_features: int

    def __post_init__(self) -> None:
        for name, n_axes, kind in self.data:
            require(_is_name(name) and kind in _TYPES, f"{describe(name)} cannot name data")
            require(
                options.count("the number of axes", n_axes, least=0) <= MAX_AXES, "too many axes"
            )
        options.count("n_output_features", self.n_output_features, least=0)
        require(any(table.width for table in self.tables), "X has no features")
        n_weights = sum(table.width * weight_stride(table.n_labels) for table in self._all)
        require(n_weights < _MOST_WEIGHTS, f"the tables have {n_weights:,} weights, too many")

    @cached_property
    def _all(self) -> list[TableColumns]:
        """The features of a whole output have weights as the labels of one more table would."""
        count = self.n_output_features
        return self.tables + [TableColumns("output", 0, (max(count, 1),), 1, None)] * bool(count)

    @cached_property
    def offsets(self) -> Ints:
        return bounds_of([padded(own.width * weight_stride(own.n_labels)) for own in self._all])

    def used_weights(self, weights: Floats) -> Floats:
        """Without padding, in the order of `weight_names`."""
        pieces = []
        for table, start in zip(self._all, self.offsets, strict=False):
            stride = weight_stride(table.n_labels)
            own = weights.ravel()[start : start + table.width * stride]
            pieces.append(own.reshape(-1, stride)[:, : table.n_labels])
        return np.concatenate(pieces, axis=None)

    def weight_names(self) -> list[tuple[Any, ...]]:
        whole = [("output_features", index) for index in range(self.n_output_features)]
        return [name for table in self.tables for name in table.weight_names()] + whole

    @staticmethod
    def pooled(layouts: Sequence["Layout"]) -> "Layout":
        """With the names of all. Whatever else differs is found when the examples are read."""
        tables = []
        for index, table in enumerate(layouts[0].tables):
            own = (
                other.names or [] for each in layouts for other in each.tables[index : index + 1]
            )
            names = list(dict.fromkeys(itertools.chain.from_iterable(own)))
            tables.append(replace(table, width=len(names), names=names) if names else table)
        return replace(layouts[0], tables=tables)


class Encoded(NamedTuple):
    layout: Layout
    inputs: Inputs
    features: LabelledFeatures


def is_tabled(structure: Any, x: Any) -> bool:
    """Whether such inputs need this module, which one array of features does not."""
    has_hooks = defines(structure, "read") or defines(structure, "output_features")
    return has_hooks or isinstance(x, Table | Mapping) or _depth(x) > 0


def count_own_axes(x: Any) -> int:
    """Of the parts of the first example, if it is one array."""
    try:
        return count_axes(x)
    except ValueError as error:
        raise ValueError(
            f"{error}; one x must be an array of the shape (*parts, features), a Table, or a dict "
            "of tables and data, unless the structure defines read"
        ) from None


def read_tables(
    structure: CompiledStructure, X: list[Any], layout: Layout | None = None
) -> Encoded:
    """Check and encode inputs, under a layout or else under one that is learned from them."""
    examples = [_as_dict(structure, x, example) for example, x in enumerate(X)]
    tables: dict[str, TableColumns | None]
    data: dict[str, tuple[int, str] | None]
    if layout is None:
        tables = {key: None for key, value in examples[0].items() if isinstance(value, Table)}
        data = {key: None for key in examples[0] if key not in tables}
        require(tables, "example 0 is a dict without a Table; wrap the features of parts in one")
    else:
        tables = {table.name: table for table in layout.tables}
        data = {name: (n_axes, kind) for name, n_axes, kind in layout.data}
    _check_keys(examples, set(tables), set(data))
    parts = [_read_table(name, [x[name] for x in examples], own) for name, own in tables.items()]
    arrays = [read_data(name, [x[name] for x in examples], own) for name, own in data.items()]
    if layout is None:
        count = structure.n_output_features if defines(structure, "output_features") else 0
        layout = Layout([own.columns for own in parts], [own.form for own in arrays], int(count))
    forms = tuple((own.name, own.n_axes + len(own.labels)) for own in layout.tables)
    inputs = join_inputs(forms, [own.shapes for own in parts], arrays)
    return Encoded(layout, inputs, _features(layout, parts, arrays))


def _as_dict(structure: CompiledStructure, x: Any, example: int) -> Mapping[str, Any]:
    if defines(structure, "read"):
        with naming(structure, example):
            x = structure.read(x)
        require(x is not None, f"{type(structure).__name__}.read gave None (example {example})")
    if not isinstance(x, Mapping):
        return {"": x if isinstance(x, Table) else Table(x)}
    for key in x:
        if not _is_name(key):
            raise ValueError(
                f"example {example} has the key {key!r:.60}, but the keys of x become "
                "attributes, so each must be a Python name without a leading _; for features by "
                "name, use Table([features, ...])"
            )
    return x


def _is_name(key: Any) -> bool:
    return (
        isinstance(key, str) and key.isidentifier() and key[0] != "_" and not keyword.iskeyword(key)
    )


def _check_keys(examples: list[Mapping[str, Any]], tables: set[str], data: set[str]) -> None:
    def form(tables: set[str], data: set[str]) -> str:
        with_data = f" and the data {sorted(data)}" * bool(data)
        return (
            "one table" if "" in tables else f"a dict with the tables {sorted(tables)}{with_data}"
        )

    for example, x in enumerate(examples):
        own = {key for key, value in x.items() if isinstance(value, Table)}
        if own != tables or x.keys() - own != data:
            given, expected = form(own, x.keys() - own), form(tables, data)
            raise ValueError(f"example {example} is {given}, but must be {expected}")


def _title(name: str) -> str:
    return f"the table {name!r}" if name else "the table"


class _Parts(NamedTuple):
    columns: TableColumns
    matrix: sparse.csr_array  # the rows of all examples
    n_rows: Ints  # (example,)
    shapes: Ints  # (example, axis)


def _read_table(name: str, tables: list[Table], columns: TableColumns | None) -> _Parts:
    is_named = (
        any(_depth(own.features) for own in tables)
        if columns is None
        else columns.names is not None
    )
    pieces, shapes = [], []
    for example, table in enumerate(tables):
        try:
            rows, shape = (_items if is_named else _numbers)(table.features)
            if table.shape is not None:
                n_rows, shape = math.prod(shape), _lengths("shape", table.shape, least=0)
                fault = f"the shape {shape} does not fit its {counted(n_rows, 'row')} of features"
                require(table.features is not None, "it has no features, so give labels for shape")
                require(math.prod(shape) == n_rows, fault)
            own = _lengths("labels", table.labels, least=1)
            width = 0 if is_named else rows.shape[1]
            columns = columns or TableColumns(name, len(shape), own, width, None)
            if len(shape) != columns.n_axes or own != columns.labels:
                usual = f"{columns.n_axes} axes and labels={columns.labels}"
                raise ValueError(f"it has the shape {shape} and labels={own}, not {usual}")
            if not is_named and width != columns.width:
                raise ValueError(
                    f"it has {counted(width, 'feature')}, but {are(columns.width)} expected"
                )
            require(math.prod(shape + own) <= _MOST_PARTS, "it has too many parts")
        except ValueError as error:
            raise ValueError(f"example {example}, {_title(name)}: {error}") from None
        pieces.append(rows)
        shapes.append(shape + own)
    assert columns is not None
    table_shapes = np.array(shapes, np.int64).reshape(-1, columns.n_axes + len(columns.labels))
    n_rows = table_shapes[:, : columns.n_axes].prod(axis=1)
    if not is_named:
        return _Parts(columns, _stack(pieces, columns, table_shapes), n_rows, table_shapes)
    try:
        if columns.names is not None:
            return _Parts(columns, columns.attributes.matrix(pieces), n_rows, table_shapes)
        attributes, matrix = Attributes.learn(pieces)
    except ValueError as error:
        raise ValueError(f"in {_title(name)}, {error}") from None
    columns = replace(columns, width=len(attributes.names), names=attributes.names)
    return _Parts(columns, matrix, n_rows, table_shapes)


def _lengths(option: str, given: Any, least: int) -> tuple[int, ...]:
    lengths = given if isinstance(given, tuple | list) else (given,)
    if set(map(type, lengths)) <= {int} and min(lengths, default=least) >= least:
        return tuple(lengths)
    return tuple(options.count(f"each length in {option}", n, least=least) for n in lengths)


def _depth(features: Any) -> int:
    """How many lists are around the first named features, or 0 if there are none."""
    for item in features if isinstance(features, list | tuple) else ():
        if isinstance(item, Mapping | set | frozenset):
            return 1
        if not isinstance(item, list | tuple):
            return 0
        if item and isinstance(item[0], str):
            return 1
        if depth := _depth(item):
            return depth + 1
        if item and not isinstance(item[0], list | tuple):
            return 0
    return 0


def _items(features: Any) -> tuple[Any, tuple[int, ...]]:
    if not isinstance(features, list | tuple):
        raise ValueError(f"its features must be a list, by name, not {describe(features)}")
    shape = (len(features),)
    for _ in range(_depth(features) - 1):
        lengths = {len(own) if isinstance(own, list | tuple) else -1 for own in features}
        require(len(lengths) == 1, "it has lists of different lengths")
        shape, features = (*shape, *lengths), list(itertools.chain.from_iterable(features))  # type: ignore[assignment]
    return features, shape


def _numbers(features: Any) -> tuple[Any, tuple[int, ...]]:
    if features is None:
        return np.ones((1, 1)), ()
    if not sparse.issparse(features):
        require(not _depth(features), "its features have names, but must be numbers")
        try:
            array = np.asarray(features)
        except ValueError:
            raise ValueError("it has rows of different lengths") from None
        if array.dtype.kind not in "biuf" or not array.ndim:
            raise ValueError(
                "its features must be an array of numbers, a sparse matrix, or a list with a dict "
                f"or a list of strings for each part, not {describe(features)}"
            )
        features = array
    shape = tuple(map(int, features.shape[:-1]))
    return features.reshape((math.prod(shape), features.shape[-1])), shape


def _stack(pieces: list[Any], columns: TableColumns, shapes: Ints) -> sparse.csr_array:
    name, nothing = _title(columns.name), np.zeros((0, columns.width))
    if any(map(sparse.issparse, pieces)):
        matrix = as_matrix(sparse.vstack(list(map(sparse.csr_array, pieces))), name)
    else:
        matrix = as_matrix(np.concatenate([nothing, *pieces]), name)
    bounds = bounds_of([own.shape[0] for own in pieces])

    def place(row: int) -> str:
        example = int(np.searchsorted(bounds, row, side="right")) - 1
        index = np.unravel_index(row - bounds[example], shapes[example, : columns.n_axes])
        return f"example {example}, {name}, part {tuple(map(int, index))}"

    check_finite(matrix, place)
    return matrix


class Data(NamedTuple):
    form: tuple[str, int, str]  # as in `Layout.data`
    values: Any  # of all examples, end to end
    places: Ints  # (example, 1 + axis): the start and the shape


def read_data(name: str, given: list[Any], form: tuple[int, str] | None = None) -> Data:
    """One array or number of each example. An empty one fits any form."""
    arrays = [_as_array(own, f"example {example}: {name!r}") for example, own in enumerate(given)]
    kinds = [own.dtype.kind.replace("u", "i") if own.size else "b" for own in arrays]
    order = list(_TYPES).index
    usual = next((own.ndim for own in arrays if own.size), max((a.ndim for a in arrays), default=0))
    n_axes, kind = form or (usual, max(kinds, key=order, default="b"))
    places = np.zeros((len(arrays), 1 + n_axes), np.int64)
    places[:, 0] = bounds_of([own.size for own in arrays])[:-1]
    for example, own in enumerate(arrays):
        if own.ndim == n_axes:
            places[example, 1:] = own.shape
        elif own.size or not n_axes:
            axes = counted(own.ndim, "axis", "axes")
            raise ValueError(f"example {example}: {name!r} has {axes}, not {n_axes}")
        if order(kinds[example]) > order(kind) and (own != own.astype(_TYPES[kind])).any():
            expected = f"{np.dtype(_TYPES[kind])}, as in training"
            raise ValueError(f"example {example}: {name!r} is of type {own.dtype}, not {expected}")
    values: Any = np.concatenate(
        [np.zeros(0, bool), *arrays], axis=None, dtype=_TYPES[kind], casting="unsafe"
    )
    values.flags.writeable = False  # so threads share it
    return Data((name, n_axes, kind), values, places)


def _as_array(value: Any, name: str) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a Table, a number or an array of numbers, not {describe(value)}"
        )
    return array


def join_inputs(
    tables: tuple[tuple[str, int], ...], shapes: list[Ints], data: list[Data]
) -> Inputs:
    form = Form(tables, tuple(own.form[:2] for own in data))
    columns = np.ascontiguousarray(np.hstack([*shapes, *(own.places for own in data)]))
    return Inputs(form, columns, tuple(own.values for own in data))


def _features(layout: Layout, parts: list[_Parts], data: list[Data]) -> LabelledFeatures:
    n_examples, tables = len(parts[0].n_rows), layout._all
    matrices, n_rows = [own.matrix for own in parts], [own.n_rows for own in parts]
    if layout.n_output_features:
        matrices.append(sparse.csr_array(np.ones((n_examples, 1))))
        n_rows.append(np.ones(n_examples, np.int64))
    rows = Rows(
        bounds_of(np.concatenate([np.diff(own.indptr) for own in matrices])),
        np.concatenate([own.indices for own in matrices], dtype=np.int32),
        np.concatenate([own.data for own in matrices], dtype=np.float32),
        max(table.width for table in tables),
    )
    firsts = bounds_of([own.shape[0] for own in matrices])[:-1, None]
    keys = np.zeros(n_examples, np.uint64)
    for example in range(n_examples):
        digest = hashlib.blake2b(b"".join(own.shapes[example].tobytes() for own in parts))
        for _, values, places in data:
            start, *shape = places[example].tolist()
            digest.update(repr(shape).encode() + values[start : start + math.prod(shape)].tobytes())
        keys[example] = int.from_bytes(digest.digest()[:8])
    return LabelledFeatures(
        rows,
        firsts + np.array(list(map(bounds_of, n_rows))),
        np.array([table.n_labels for table in tables]),
        np.array([weight_stride(table.n_labels) for table in tables]),
        layout.offsets,
        keys,
        sum(table.width * table.n_labels for table in tables),
    )
