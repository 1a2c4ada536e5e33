"""Small instances of every space, one file a structure.

The contract suite runs on the list `CASES` of every file here. `case.py` says what a case is.
"""

import importlib
import pkgutil

from space_cases.case import Case
from space_cases.chains import chain_case
from space_cases.dags import dag_case
from space_cases.subsets import subset_case
from space_cases.trees import tree_case

__all__ = ["Case", "all_cases", "chain_case", "dag_case", "subset_case", "tree_case"]


def all_cases():
    names = [file.name for file in pkgutil.iter_modules(__path__) if file.name != "case"]
    return [case for name in names for case in importlib.import_module(f"{__name__}.{name}").CASES]
