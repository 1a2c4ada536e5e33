"""One-to-one assignments."""
