"""Annotating raw text as a treebank is annotated, with taggers and a parser."""
