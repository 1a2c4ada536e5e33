"""Reaching the optional part of the package that needs Dask."""

import importlib
import importlib.util
from typing import Any


def remote() -> Any:
    """The module `clusters.remote`."""
    if importlib.util.find_spec("distributed") is None:
        raise ValueError("clusters need Dask; install skstruct with its extra, as in '.[dask]'")
    return importlib.import_module("skstruct.clusters.remote")
