"""Small instances of every space, one file a family.

The contract suite runs on the list `CASES` of every file here. `case.py` says what a case is.
"""

import importlib
import pkgutil


def all_cases():
    names = [file.name for file in pkgutil.iter_modules(__path__) if file.name != "case"]
    return [case for name in names for case in importlib.import_module(f"{__name__}.{name}").CASES]
