"""The experiment of Honorio and Jaakkola (2016, Table 1), run through `StructuredModel`."""
