"""Training and predicting on a Dask cluster."""

import importlib.util
from typing import Any

from skstruct.estimators.data import Files

__all__ = ["Files"]


def load_remote() -> Any:
    """The module `clusters.remote`, which needs the optional dependency on Dask."""
    if importlib.util.find_spec("distributed") is None:
        raise ValueError("clusters need Dask; run pip install 'skstruct[dask]'")
    return importlib.import_module("skstruct.clusters.remote")
