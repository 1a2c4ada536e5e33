"""Spaces of outputs, one file a structure. They know nothing of features, weights or files."""
