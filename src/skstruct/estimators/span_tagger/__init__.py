"""Finding labelled spans."""
