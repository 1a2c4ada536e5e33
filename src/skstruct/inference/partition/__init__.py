"""Partitions of items into clusters, scored by all their pairs or by their best links."""
