"""The stages of the dependency parser."""
