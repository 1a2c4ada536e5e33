"""Measures of predicted tag sequences and label sets."""

from skstruct.metrics.entities import Span, entity_spans
from skstruct.metrics.label_sets import multilabel_report
from skstruct.metrics.parsing import parsing_report
from skstruct.metrics.tagging import tagging_report

__all__ = ["Span", "entity_spans", "multilabel_report", "parsing_report", "tagging_report"]
