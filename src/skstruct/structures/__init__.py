"""Structures, for `StructuredModel` and for scores that you give; and the bases of your own."""

from skstruct.inference.chain.space import Chains
from skstruct.inference.chart.alignments import Alignments
from skstruct.inference.chart.segmentations import Segmentations
from skstruct.inference.chart.spans import Spans
from skstruct.inference.dag import DAGs
from skstruct.inference.given import Scored
from skstruct.inference.graph.space import Labelings
from skstruct.inference.matching.structure import Matchings
from skstruct.inference.partition.structure import Partitions
from skstruct.inference.subset import Sets
from skstruct.inference.tree.structure import Trees
from skstruct.structures.checking import check_structure
from skstruct.structures.inputs import possible_edges
from skstruct.structures.own import CompiledStructure, Structure
from skstruct.structures.tables import Table

__all__ = [
    "Alignments",
    "Chains",
    "CompiledStructure",
    "DAGs",
    "Labelings",
    "Matchings",
    "Partitions",
    "Scored",
    "Segmentations",
    "Sets",
    "Spans",
    "Structure",
    "Table",
    "Trees",
    "check_structure",
    "possible_edges",
]
