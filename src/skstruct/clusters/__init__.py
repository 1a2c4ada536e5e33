"""Training and predicting on a Dask cluster."""

from skstruct.clusters.data import Files

__all__ = ["Files"]
