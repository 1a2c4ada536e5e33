"""Readers for the files that tagging and multi-label data come in."""

from skstruct.formats.errors import FormatError

__all__ = ["FormatError"]
