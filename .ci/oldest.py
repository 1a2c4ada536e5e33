"""Prints constraints for pip that pin what users install to the lower bounds in pyproject.toml."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["dask"] + extras["plot"]:
    bound = re.match(r"([\w.-]+).*?>=([\w.]+)", requirement)
    if not bound:
        raise SystemExit(f"pyproject.toml: {requirement} has no lower bound")
    print(f"{bound[1]}=={bound[2]}")
