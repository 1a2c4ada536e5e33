"""Refusing a run that cannot fit in memory, before it has taken any."""

import math
from contextlib import suppress
from pathlib import Path

_NEVER_CHECKED = 2**26  # bytes
# A container's limit, under version 2 of Linux's control groups and under version 1.
_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
USE_FEWER = "use fewer features or labels"


class NotEnoughMemoryError(MemoryError):
    """Says how much is needed, and what to change."""


def check_memory(
    needed: int, what: str, remedy: str = USE_FEWER, *, reserved: int = 0, held: int = 0
) -> None:
    """Refuse if the bytes that will be written do not fit, less those that they will replace.

    `reserved` bytes are allocated as well but may never be written, so they take only addresses.
    """
    if needed + reserved < _NEVER_CHECKED:
        return
    memory, addresses = _room()
    for size, room, kind in (
        (needed, memory + held, "memory"),
        (needed + reserved, addresses + held, "address space (ulimit -v)"),
    ):
        if size > room:
            raise NotEnoughMemoryError(
                f"{what} need at least {_shown(size)} of {kind}, but only {_shown(room)} is "
                f"free; {remedy}"
            )


def _room() -> tuple[float, float]:
    """The bytes that this process can still write, counting swap, and those that it can address."""
    import psutil  # which small runs never need

    process = psutil.Process()
    own, memory, addresses = process.memory_info(), psutil.virtual_memory().available, math.inf
    for name in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # no such file, or "max"
            # Pages of files can be given back.
            memory = min(memory, int(Path(name).read_text("ascii")) - own.rss + own.shared)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        addresses = limit - own.vms
    # macOS compresses memory and adds swap as it goes, so nothing is sure to fail there.
    return math.inf if psutil.MACOS else memory + psutil.swap_memory().free, addresses


def _shown(n_bytes: float) -> str:
    return (
        f"{n_bytes / 2**30:,.1f} GiB" if n_bytes >= 2**30 else f"{max(n_bytes, 0) / 2**20:.0f} MiB"
    )
