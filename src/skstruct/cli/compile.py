"""`skstruct compile`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

import skstruct
from skstruct.cli import options
from skstruct.cli.terminal import print_message

_ANY_CPU = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


def compile(
    models: Annotated[
        list[str] | None,
        Argument(
            metavar="[MODEL]...",
            help="Compile what these need to predict. Without any, compile what every kind of "
            "model needs to train and predict with default options, which takes minutes.",
        ),
    ] = None,
    portable: Annotated[
        bool,
        Option("--portable", help="Compile for any CPU of this architecture; it may run slower."),
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Fill the compile cache, so that later runs start at once."""
    if portable:  # Numba reads the settings once, as it is imported
        command = [sys.executable, "-m", "skstruct", "compile", *["--quiet"] * quiet, "--"]
        done = subprocess.run([*command, *(models or [])], env=os.environ | _ANY_CPU, check=False)
        raise typer.Exit(done.returncode)

    from skstruct.compiled.cache import CacheWarning, KernelCache, cache_folder
    from skstruct.warm_up.prediction import heed_only_the_cache

    heed_only_the_cache()
    umask = os.umask(0o022)  # others must read the cache
    KernelCache.takes_portable_code = False
    try:
        for name, job in _jobs(models):
            if not quiet:
                print_message(f"Compiling for {name}")
            job()
    except CacheWarning as warning:
        cause = f"compiled code cannot be kept ({warning.__context__})"
        raise ValueError(f"{cause}; set SKSTRUCT_CACHE to a writable folder") from None
    finally:
        os.umask(umask)
        KernelCache.takes_portable_code = True
    if not quiet:
        print_message(f"The cache is {cache_folder()}")


def _jobs(paths: list[str] | None) -> Iterable[tuple[str, Callable[[], None]]]:
    from skstruct.warm_up.prediction import warm_up

    if paths:  # all are read first, so that a wrong name does not wait
        return [(path, partial(warm_up, _open(path))) for path in paths]

    from skstruct.warm_up.training import jobs

    return jobs()


def _open(path: str) -> object:
    if not path.endswith(".crfsuite"):
        return skstruct.load_predictor(path)

    from skstruct.compat import CRF

    return CRF(model_filename=path)
