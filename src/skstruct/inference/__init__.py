"""Scores of parts in; outputs, losses and counts of parts out. No weights or features."""
