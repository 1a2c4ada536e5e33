"""Structured prediction with any structure and any features, at compiled speed."""

__version__ = "0.1.0"
