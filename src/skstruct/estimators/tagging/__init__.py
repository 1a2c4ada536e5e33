"""The constraints of a tagger."""
