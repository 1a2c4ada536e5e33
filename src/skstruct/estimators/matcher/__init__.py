"""Matching the items of two sets, or the nodes of two graphs."""

from skstruct.estimators.persistence.legacy import old_names

__getattr__ = old_names(__name__)
