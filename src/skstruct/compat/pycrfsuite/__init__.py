"""What python-crfsuite offers, under the same names."""

from skstruct.compat.pycrfsuite.items import ItemSequence
from skstruct.compat.pycrfsuite.tagger import Tagger
from skstruct.compat.pycrfsuite.trainer import BaseTrainer, CRFSuiteError, Trainer

__all__ = ["BaseTrainer", "CRFSuiteError", "ItemSequence", "Tagger", "Trainer"]

CRFSUITE_VERSION = "0.12.2"  # the release whose files and parameters these are
