"""Label chains."""
