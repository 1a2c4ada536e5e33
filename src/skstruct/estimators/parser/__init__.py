"""Dependency parsing."""

from skstruct.estimators.persistence.legacy import old_names

__getattr__ = old_names(__name__)
