"""The tasks of `StructuredModel`: one for each kind of structure."""
