"""From a user's `CompiledStructure` to a named tuple that kernels can call.

The tuple's class is named by a digest of the user's code, and lives in this module. So a class that
is defined again runs its new methods, and the cache keeps its kernels as it does ours, without
naming the user's module.
"""

import collections
import copyreg
import functools
import hashlib
import inspect
import itertools
import re
import threading
from contextlib import suppress
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from skstruct.compiled import freezing
from skstruct.compiled.arrays import Ints
from skstruct.compiled.borrowing import BorrowingCompiler
from skstruct.compiled.jit import cache_on_disk, compiled_methods, inline, register_method
from skstruct.compiled.random import Stream
from skstruct.structures.moves import BestMoves, Favours, Moves, Parts, Scoring
from skstruct.structures.own import CompiledStructure, defines
from skstruct.validation.checks import require

Methods: TypeAlias = tuple[tuple[str, FunctionType], ...]

# The engine calls each as `hook_NAME`, which does nothing if `hook_has_NAME()` is false.
_HOOKS = (
    *("draw", "parts", "count_parts", "parts_at", "output_features", "moves", "begin", "improve"),
    *("distortion", "add_cost", "favour", "argmax", "propose"),
)
_SHAPED_HOOKS = set(_HOOKS) - {"parts", "parts_at", "output_features", "moves", "distortion"}
# Unlike ours, a user's methods may allocate, and a wrong index raises an error.
_OPTIONS = {"_nrt": True, "boundscheck": True, "no_cfunc_wrapper": True}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_HINTS = {
    r"(of type|for) Random\(": "rng has only random(), integers(low, high) and shuffle(vector)",
    r"attribute '\w+' of type (Parts|array)\(": "x must be a dict for its tables to have names",
    r"getitem\(Record_": "x is a dict, so name a table, as in scores.NAME",
    r"attribute '\w+' of type Record_": "x has no table or data of that name; an array is data "
    "unless it is wrapped in Table",
    r"attribute 'x' of type": "x must be a dict, with data beside its tables",
    r"attribute '\w+' of type \w+_[0-9a-f]+\(": "attributes must be public numbers or arrays",
}

_lock = threading.Lock()
_classes: dict[object, Any] = {}
_python_classes: list[type] = []
_definitions = itertools.count()


class Form(NamedTuple):
    """What all the inputs of a structure have in common."""

    tables: tuple[tuple[str, int], ...]  # name and number of axes; a lone table's name is ""
    data: tuple[tuple[str, int], ...] = ()


class Inputs(NamedTuple):
    form: Form
    # For each example, the shape of each table, and then the start and the shape of each datum.
    shapes: Ints
    data: tuple[Any, ...] = ()  # each is flat, with the examples end to end


@compiled_methods
class Random(NamedTuple):
    """The engine's random stream, under the names that NumPy's generators use."""

    stream: Stream

    def random(self) -> float:
        return self.stream.uniform()

    def integers(self, low: int, high: int | None = None) -> int:
        start, stop = (0, low) if high is None else (low, high)
        if stop <= start:
            raise ValueError("rng.integers was given an empty range")
        return start + self.stream.below(stop - start)

    def shuffle(self, vector: Ints) -> None:
        self.stream.shuffle(vector, len(vector))


def compile_structure(structure: CompiledStructure, form: Form, data: tuple[Any, ...] = ()) -> Any:
    """Its attributes and methods. Each is compiled alone first, so that a fault has a name."""
    own, shape = _as_tuple(structure, form, data)
    for hook in _HOOKS if not numba.config.DISABLE_JIT else ():
        try:
            _compile(type(structure).__name__, hook, own, shape)
        except _CompileError as error:
            raise ValueError(_wrong_axes(structure, form, data, hook) + str(error)) from None
    return own


def _wrong_axes(structure: CompiledStructure, form: Form, data: tuple[Any, ...], hook: str) -> str:
    """If a method would compile for a table of another number of axes, say that first."""
    for index, (name, given) in enumerate(form.tables if hook in _SHAPED_HOOKS else ()):
        for n_axes in sorted({1, 2, 3, given + 1} - {given}):
            tables = *form.tables[:index], (name, n_axes), *form.tables[index + 1 :]
            with suppress(ValueError, _CompileError):
                _compile("", hook, *_as_tuple(structure, Form(tables, form.data), data))
                where = f" in the table {name!r}" * bool(name)
                return (
                    f"x has the wrong form: one example's scores are {given}-dimensional{where}, "
                    f"but {hook} reads them as {n_axes}-dimensional. An array of features has the "
                    "axes of the scores, and then one more.\n"
                )
    return ""


def _as_tuple(structure: CompiledStructure, form: Form, data: tuple[Any, ...]) -> tuple[Any, Any]:
    """The tuple, and the shape, of an example with nothing in it."""
    name, members = type(structure).__name__, inspect.getmembers(structure, _is_compilable)
    attributes = {key: value for key, value in members if not key.startswith("_")}
    methods = tuple(
        (key, function)
        for key, function in inspect.getmembers(type(structure), inspect.isfunction)
        if key not in attributes and not key.startswith("__")
    )
    require(not form.data or not hasattr(structure, "x"), f"{name}.x would hide its example's data")
    added = ["x"] * bool(form.data) + ["shape"] * (not hasattr(structure, "shape"))
    hooks = tuple(hook for hook in _HOOKS if defines(structure, hook))
    values = 0, *attributes.values(), *[None] * len(added)
    own = _rebuild((name, methods, hooks, tuple(attributes), tuple(added), form), values)
    row = np.zeros(sum(n for _, n in form.tables) + sum(n + 1 for _, n in form.data), np.int64)
    own, shape, _ = own.hook_at(row, tuple(map(_with_an_entry, data)))
    return own, shape


def interpreted(own: Any) -> Any:
    """The same attributes, with the methods in plain Python."""
    return _python_classes[own.hook_origin](**own._asdict())


def _with_an_entry(flat: Any) -> Any:
    """Of the same type. A datum that is one number is read even for an empty example."""
    zeros = np.zeros(1, flat.dtype)
    zeros.flags.writeable = flat.flags.writeable
    return zeros


def _is_compilable(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_compilable, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, bool | int | float)


def _rebuild(recipe: tuple[Any, ...], values: tuple[Any, ...]) -> Any:
    with _lock:
        return _tuple_class(*recipe)(_origin(recipe), *values[1:])


@functools.cache
def _origin(recipe: tuple[Any, ...]) -> int:
    """Structures that compile alike share a class, though their methods in Python may differ."""
    members = {**dict(recipe[1]), "hook_recipe": recipe}
    _python_classes.append(type(recipe[0], (SimpleNamespace,), members))
    return len(_python_classes) - 1


def _tuple_class(
    name: str,
    methods: Methods,
    hooks: tuple[str, ...],
    attributes: tuple[str, ...],
    added: tuple[str, ...],
    form: Form,
) -> Any:
    used = _reachable(dict(methods), hooks)
    outline = name, hooks, attributes, added, form
    try:
        key: object = repr((outline, [(n, freezing.of_function(f)) for n, f in used.items()]))
    except freezing.OpaqueError:
        key = outline, methods
    if key in _classes:
        return _classes[key]
    is_cached = isinstance(key, str)
    suffix = _digest(key) if is_cached else next(_definitions)
    cls: Any = collections.namedtuple(f"{name}_{suffix}", ("hook_origin", *attributes, *added))  # type: ignore[misc]
    # Dask may move a shard to a process that has yet to make this class.
    copyreg.pickle(cls, lambda own: (_rebuild, (interpreted(own).hook_recipe, tuple(own))))
    for method, function in used.items():
        if is_cached:
            function = _publish(freezing.frozen(function, __name__, f"{cls.__name__}_{method}"))
        options: dict[str, Any] = {
            "forceinline": method in ("parts", "parts_at", "moves", "output_features")
        }
        options |= {"pipeline_class": BorrowingCompiler} if method in hooks else {}
        compiled = numba.njit(function, **_OPTIONS, **options)
        for alias in [method] + [f"hook_{method}"] * (method in hooks):
            setattr(cls, alias, cache_on_disk(compiled))
            register_method(cls, alias, compiled)
    scope: dict[str, Any] = {"__name__": __name__, "Own": cls, "Parts": Parts}
    scope |= {"Tables": _record(form.tables), "Data": _record(form.data)}
    exec("\n".join(_source(hooks, len(attributes) + 1, added, form)), scope)
    for method in (name for name in list(scope) if name.startswith("hook_")):
        setattr(cls, method, scope[method])
        register_method(cls, method, inline(scope[method]))
    return _classes.setdefault(key, _publish(cls) if is_cached else cls)


def _reachable(methods: dict[str, FunctionType], hooks: tuple[str, ...]) -> dict[str, FunctionType]:
    """The hooks, and the methods that they may call."""
    used, waiting = {}, list(hooks)
    while waiting:
        if (name := waiting.pop()) in methods and name not in used:
            used[name] = methods[name]
            is_ours = used[name] is getattr(CompiledStructure, name, None)
            waiting += () if is_ours else freezing.names_in(used[name].__code__)
    return used


def _source(hooks: tuple[str, ...], n_kept: int, added: tuple[str, ...], form: Form) -> list[str]:
    """The methods that differ with the form. Numba can build a tuple only from a written list."""
    columns = (f"row[{column}]" for column in itertools.count())
    axes = [list(itertools.islice(columns, n_axes)) for _, n_axes in form.tables]
    data = []
    for index, (_, n_axes) in enumerate(form.data):
        start, *own = itertools.islice(columns, n_axes + 1)
        piece = f"{start} : {start} + {' * '.join(own)}].reshape(({', '.join(own)},))"
        data.append(f"data[{index}][{piece if own else start + ']'}")
    is_named = bool(form.tables[0][0])
    tables = "Tables({})" if is_named else "{}"
    shapes = [f"shape[{index}]" for index in range(len(axes))] if is_named else ["shape"]
    sizes = [
        " * ".join(f"{shape}[{axis}]" for axis in range(len(own)))
        for shape, own in zip(shapes, axes, strict=True)
    ]
    *starts, n_parts = itertools.accumulate(sizes, "{} + {}".format, initial="0")
    places = list(zip(starts, sizes, shapes, strict=True))
    views = (f"cells[{at} : {at} + {size}].reshape({shape})" for at, size, shape in places)
    visitors = (f"Parts(cells, {at}, {shape}, total, is_counting)" for at, _, shape in places)
    fields = [f"self[{index}]" for index in range(n_kept)]
    fields += [{"x": f"Data({', '.join(data)})", "shape": "shape"}[name] for name in added]
    return [
        "def hook_at(self, row, data):",
        f"    shape = {tables.format(', '.join('(' + ', '.join(own) + ',)' for own in axes))}",
        f"    return Own({', '.join(fields)}), shape, {n_parts}",
        "def hook_tables(self, cells, shape):",
        f"    return ({tables.format(', '.join(views))},)",
        "def hook_visitor(self, cells, shape, total, is_counting):",
        f"    return {tables.format(', '.join(visitors))}",
        *(f"def hook_has_{hook}(self): return {hook in hooks}" for hook in _HOOKS),
        *(f"def hook_{hook}(self, *arguments): return 0.0" for hook in _HOOKS if hook not in hooks),
    ]


def _record(entries: tuple[tuple[str, int], ...]) -> Any:
    return _record_class(tuple(name for name, _ in entries if name))


@functools.cache
def _record_class(names: tuple[str, ...]) -> Any:
    cls = collections.namedtuple(f"Record_{_digest(names)}", names)  # type: ignore[misc]
    copyreg.pickle(cls, lambda record: (_rebuild_record, (names, tuple(record))))
    return _publish(cls)


def _rebuild_record(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _record_class(names)(*values)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def _publish(definition: Any) -> Any:
    """The cache takes what is at the top level of one of our modules, and finds it by name."""
    globals()[definition.__name__] = definition
    return definition


def _arguments(own: Any, shape: Any) -> dict[str, tuple[Any, ...]]:
    """For each hook, values of the types that the engine passes."""
    y, cells, rng = np.zeros(0, np.int32), np.zeros(0), Random(Stream.create())
    (scores,), parts = own.hook_tables(cells, shape), own.hook_visitor(cells, shape, cells, True)
    scoring = Scoring(own, shape, 0, cells, Favours.create(0, 0), cells, cells)
    return {
        "draw": (y, shape, rng),
        "parts": (y, parts),
        "count_parts": (y, scores),
        "parts_at": (y, 0, parts),
        "output_features": (y, cells),
        "moves": (y, 0, Moves(scoring, BestMoves.create(0, 0), y, 0, 0.0, 0.0)),
        "begin": (y, scores),
        "improve": (y, scores),
        "distortion": (y, y),
        "add_cost": (y, scores, 1.0),
        "favour": (0, 0, 1.0, scores),
        "argmax": (y, scores),
        "propose": (y, scores, rng),
    }


def _compile(class_name: str, hook: str, own: Any, shape: Any) -> None:
    if not getattr(own, f"hook_has_{hook}")():
        return
    name, method = f"{class_name}.{hook}", getattr(type(own), f"hook_{hook}")
    parameters = inspect.signature(getattr(CompiledStructure, hook)).parameters
    if len(inspect.signature(method.py_func).parameters) != len(parameters):
        raise ValueError(f"{name} must take the arguments ({', '.join(parameters)})")
    types = tuple(map(numba.typeof, (own, *_arguments(own, shape)[hook])))
    try:
        method.compile(types)
    except (NumbaError, UnsupportedBytecodeError) as error:
        cause = _COLOURS.sub("", str(error))
        hint = next((f" ({hint})" for sign, hint in _HINTS.items() if re.search(sign, cause)), "")
        raise _CompileError(f"{name} cannot be compiled{hint}: {cause}") from None
    result = method.overloads[types].signature.return_type
    if hook not in ("improve", "distortion"):
        if result != numba.types.none:
            raise ValueError(f"{name} must work in place and return nothing, but returns {result}")
    elif not isinstance(result, numba.types.Number | numba.types.Boolean):
        raise ValueError(f"{name} must always return a number, but returns {result}")


class _CompileError(Exception):
    pass
