"""Measures of predicted tag sequences, spans, label sets and dependency trees."""

from skstruct.metrics.annotation import annotation_report
from skstruct.metrics.entities import Span, entity_spans
from skstruct.metrics.reports import (
    entity_f1_scorer,
    multilabel_report,
    parsing_report,
    span_report,
    tagging_report,
)

__all__ = [
    "Span",
    "annotation_report",
    "entity_f1_scorer",
    "entity_spans",
    "multilabel_report",
    "parsing_report",
    "span_report",
    "tagging_report",
]
