"""The disk cache of compiled kernels.

Numba's own cache notices a change to a kernel's file but not to its callees, and its shared index
is unsafe when two processes compile at once. This one is keyed by every source of the package and
keeps each signature in a file of its own. It is only ever an optimisation: whatever cannot be read
or written is compiled again. A checksum shows up a file that is not whole, so there are no
temporary files to be left behind.
"""

import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize, types

_PACKAGE = Path(__file__).parents[1]
_COMPILED_LAYERS = ("compiled", "inference", "linear", "estimators")
_DIGEST_SIZE = hashlib.sha256().digest_size


@functools.cache
def cache_folder() -> Path:
    """The folder for this exact code, under `SKSTRUCT_CACHE` or the user's cache folder."""
    digest = hashlib.sha256(f"{sys.version}{numba.__version__}{numba.config.BOUNDSCHECK}".encode())
    for layer in _COMPILED_LAYERS:
        for source in sorted((_PACKAGE / layer).rglob("*.py")):
            digest.update(source.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or "~/.cache"
    root = os.environ.get("SKSTRUCT_CACHE") or Path(user_cache, "skstruct")
    return Path(root).expanduser() / digest.hexdigest()[:16]


def _is_ours(numba_type: Any) -> bool:
    """Whether a type is built only from classes whose source the cache key covers."""
    if not isinstance(numba_type, types.BaseTuple):
        return True
    if isinstance(numba_type, types.BaseNamedTuple):
        package, _, rest = numba_type.instance_class.__module__.partition(".")
        if package != _PACKAGE.name or rest.partition(".")[0] not in _COMPILED_LAYERS:
            return False
    return all(_is_ours(member) for member in numba_type)


def _checksum(path: Path, code: bytes) -> bytes:
    """It covers the place too, for another kernel's code would crash the process."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Stores the machine code of one kernel, for the package's own types only."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(f"{signature}{codegen.magic_tuple()}".encode()).hexdigest()
        return cache_folder() / f"{self._name}-{key[:24]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not all(map(_is_ours, signature)):
            return None
        context.refresh()
        try:
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: there is no home folder
            return None
        checksum, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if _checksum(path, code) != checksum:
            return None
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not all(map(_is_ours, signature)) or result.library.has_dynamic_globals:
            return
        code = serialize.dumps(result._reduce())
        with suppress(OSError, RuntimeError):
            path = self._path(signature, result.codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            with path.open("xb") as file:  # so two processes never write to the same one
                file.write(_checksum(path, code) + code)
