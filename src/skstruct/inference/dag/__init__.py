"""Directed acyclic graphs of bounded in-degree, with scores on edges and on pairs of edges."""

from skstruct.inference.dag.space import Dag
from skstruct.inference.dag.structure import DAGs

__all__ = ["DAGs", "Dag"]
