"""Opening a saved model."""

from typing import Any

import skstruct
from skstruct.compat import CRF
from skstruct.estimators import saving
from skstruct.formats.errors import StrPath


def load(path: StrPath, **own_code: Any) -> Any:
    """The estimator that `save` wrote. A bad file raises `skstruct.formats.FormatError`.

    A file holds no code and names none to import. Pass in what the model was trained with, under
    the name of its option, as in `load(path, structure=Rankings())`.
    """
    given = {name: value for name, value in own_code.items() if value is not None}
    return saving.load(path, _estimator_named, given)


def _estimator_named(name: str) -> Any:
    if name == CRF.__name__:
        return CRF
    if name not in skstruct.__all__ or name == load.__name__:
        raise KeyError(name)
    return getattr(skstruct, name)
