"""What `StructuredModel` can learn to predict: our structures, and the bases of your own."""

from skstruct.structures.built_in import DAGs, Sets, Trees
from skstruct.structures.checking import check_structure
from skstruct.structures.edges import possible_edges
from skstruct.structures.own import CompiledStructure, Structure

__all__ = [
    "CompiledStructure",
    "DAGs",
    "Sets",
    "Structure",
    "Trees",
    "check_structure",
    "possible_edges",
]
