"""Readers for the files that tagging, parsing and multi-label data come in."""

from typing import TYPE_CHECKING

from skstruct.lazy import lazy_exports

if TYPE_CHECKING:
    from skstruct.formats.documents import AnnotatedSentence, Token, read_documents, write_conllu
    from skstruct.formats.errors import FormatError
    from skstruct.formats.tables import Table, read_arff, read_csv
    from skstruct.formats.tagged import read_columns, read_conllu
    from skstruct.formats.treebank import Arc, Word, read_treebank

__all__ = [
    "AnnotatedSentence",
    "Arc",
    "FormatError",
    "Table",
    "Token",
    "Word",
    "read_arff",
    "read_columns",
    "read_conllu",
    "read_csv",
    "read_documents",
    "read_treebank",
    "write_conllu",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "documents": "AnnotatedSentence Token read_documents write_conllu",
        "errors": "FormatError",
        "tables": "Table read_arff read_csv",
        "tagged": "read_columns read_conllu",
        "treebank": "Arc Word read_treebank",
    },
)
