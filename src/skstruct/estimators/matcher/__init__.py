"""Matching the items of two sets, or the nodes of two graphs."""
