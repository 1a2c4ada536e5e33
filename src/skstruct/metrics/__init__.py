"""Measures of predicted tag sequences, label sets and dependency trees."""

from skstruct.metrics.entities import Span, entity_spans
from skstruct.metrics.reports import multilabel_report, parsing_report, tagging_report

__all__ = ["Span", "entity_spans", "multilabel_report", "parsing_report", "tagging_report"]
