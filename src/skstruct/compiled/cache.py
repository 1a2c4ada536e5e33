"""The disk cache of compiled kernels.

Numba's own cache notices a change to a kernel's file but not to its callees, and its shared index
is unsafe when two processes compile at once. Here each kernel and signature has a folder, with a
file for each version of the sources that it can depend on. Those are the kernel's module, the
modules of the classes in its signature, and all that these import from the package. So an
`overload` must be in the module of the function or type that it is for.

Whatever cannot be read or written is compiled again. A checksum detects an incomplete file, so
there are no temporary files to be left behind. Code for this CPU is preferred, and then code that
was compiled for any CPU of its architecture.
"""

import functools
import hashlib
import os
import pickle
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize, types

_PACKAGE = Path(__file__).parents[1]
_VERSIONS_KEPT = 10
ANY_CPU = "generic", ""  # LLVM's name for it, and its features
_DIGEST_SIZE = hashlib.sha256().digest_size
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_PLAIN_TYPES = (types.Array, types.Number, types.Boolean, types.NoneType, types.Omitted)
# It ends the name of a copy of a user's code, whose edits are then versions in one folder.
_CODE_DIGEST = re.compile(r"_[0-9a-f]{32}")
# Much faster than parsing. The linter allows only absolute imports, and one on a line.
_IMPORT = re.compile(r"(?:from|import) (skstruct[\w.]*)(?: import (\([^)]*\)|.*))?")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


@functools.cache
def _read_module(name: str) -> tuple[str, list[str]] | None:
    """The digest of a module of the package, and the names that it imports from the package."""
    package, *parts = name.split(".")
    if package != _PACKAGE.name:
        return None
    place = _PACKAGE.joinpath(*parts)
    path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
    if not path.is_file():
        return None
    source, imported = path.read_text(encoding="utf-8"), []
    for module, members in _IMPORT.findall(source):
        imported.append(module)
        if _PACKAGE.joinpath(*module.split(".")[1:]).is_dir():  # the members may be modules
            imported += [f"{module}.{member}" for member in re.findall(r"\w+", members)]
    return _digest(source), imported


def read_sources(*modules: str) -> dict[str, str]:
    """A digest for each of these modules of the package, and for all that they import from it.

    A file is read once in a process. The decorators call this on import, so that the digest is
    that of the running code even if the file is edited later.
    """
    digests, waiting = {}, list(modules)
    while waiting:
        name = waiting.pop()
        if name not in digests and (module := _read_module(name)):
            digests[name], imported = module
            waiting += imported
    return digests


def _types_within(numba_types: Iterable[Any]) -> Iterator[Any]:
    """These types and, at any depth, the types of their members."""
    for numba_type in numba_types:
        yield numba_type
        if isinstance(numba_type, types.BaseTuple):
            yield from _types_within(numba_type)


def _is_ours(definition: Any) -> bool:
    """Whether a function or class is defined at the top level of a module of the package."""
    name = definition.__module__
    return bool(_read_module(name)) and definition.__qualname__ in vars(sys.modules[name])


def _checksum(path: Path, code: bytes) -> bytes:
    """It covers the file's name too, because another kernel's code would crash the process."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


def cache_folder() -> Path:
    root = os.environ.get("SKSTRUCT_CACHE") or platformdirs.user_cache_dir(
        "skstruct", appauthor=False, opinion=False
    )
    return Path(root).expanduser()


class CacheWarning(UserWarning):
    """Compiled code could not be kept."""


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Stores the machine code of one kernel, for the package's own types only.

    `methods` holds each compiled method by class and name, whichever module registered it.
    """

    takes_portable_code = True  # `skstruct compile` turns this off, to add code for this CPU
    _has_warned = False

    def __init__(self, dispatcher: Any, methods: dict[tuple[type, str], Any]) -> None:
        self._function = dispatcher.py_func
        self._allocates = dispatcher.targetoptions.get("_nrt", True)
        self._methods = methods

    def _path(self, signature: Any, machine: tuple[str, ...]) -> Path | None:
        """The file for this signature, or None if it involves code from outside the package."""
        members = list(_types_within(signature))
        classes = [each.instance_class for each in members if hasattr(each, "instance_class")]
        methods = [method for (cls, _), method in self._methods.items() if cls in classes]
        modules = [definition.__module__ for definition in (self._function, *classes, *methods)]
        if not (
            all(isinstance(each, (types.BaseTuple, *_PLAIN_TYPES)) for each in members)
            and all(map(_is_ours, (self._function, *classes)))
            and all(map(_read_module, modules))
        ):
            return None
        target = machine, numba.config.BOUNDSCHECK, int(numba.config.OPT)
        name = f"{self._function.__module__}.{self._function.__name__}"
        whole = f"{name}{signature}{classes}{target}"
        folder = f"{_CODE_DIGEST.sub('', name)}-{_digest(_CODE_DIGEST.sub('', whole))}"
        version = _digest((_TOOLS, whole, sorted(read_sources(*modules).items())))
        return cache_folder() / folder / version

    def _read(self, signature: Any, machine: tuple[str, ...]) -> bytes | None:
        try:
            if not (path := self._path(signature, machine)):
                return None
            stored = path.read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: there is no home folder
            return None
        checksum, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        with suppress(OSError):
            os.utime(path)  # marks it as recently used
        return code if _checksum(path, code) == checksum else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        machine = context.codegen().magic_tuple()
        code = self._read(signature, machine)
        if code is None and self.takes_portable_code:
            code = self._read(signature, (machine[0], *ANY_CPU))
        if code is None:
            return None
        if self._allocates:  # other code needs none of the compiler, which is slow to import
            context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            path = self._path(signature, result.codegen.magic_tuple())
            if path and not result.library.has_dynamic_globals:
                _write(path, serialize.dumps(result._reduce()))
        except (OSError, RuntimeError) as error:
            if not KernelCache._has_warned:
                KernelCache._has_warned = True
                message = (
                    f"compiled code cannot be kept ({error}), so every run compiles it again; set "
                    "SKSTRUCT_CACHE to a writable folder, or fill it first with `skstruct compile`"
                )
                warnings.warn(message, CacheWarning, stacklevel=1)


def _write(path: Path, code: bytes) -> None:
    """Other users may read the code, but only its owner may change it."""
    path.parent.mkdir(mode=0o755, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    # If it exists again, another process is writing the same code.
    with suppress(FileExistsError), open(path, "xb", opener=_owner_writes) as file:
        file.write(_checksum(path, code) + code)
    with suppress(FileNotFoundError):  # another process removed it
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_VERSIONS_KEPT]:
            old.unlink()


_owner_writes = functools.partial(os.open, mode=0o644)
