"""Labellings of a graph's nodes."""
