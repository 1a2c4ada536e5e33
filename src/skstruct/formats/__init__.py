"""Readers for the files that tagging and multi-label data come in."""

from skstruct.formats.errors import FormatError
from skstruct.formats.tables import read_arff, read_csv
from skstruct.formats.tagged import read_columns, read_conllu

__all__ = ["FormatError", "read_arff", "read_columns", "read_conllu", "read_csv"]
