"""The released names, signatures, commands and flags. More may be added, and none may be lost.

`pinned/api.json` describes commit a87889c. To write it again, unpack that commit in OLD and run:

    PYTHONPATH=OLD/src python tests/test_pinned_api.py
"""

import dataclasses
import importlib
import inspect
import json
from pathlib import Path

import pytest
import typer

from skstruct.cli.app import app

PINNED = Path(__file__).with_name("pinned") / "api.json"
MODULES = [
    "skstruct",
    "skstruct.clusters",
    "skstruct.compat",
    "skstruct.compat.metrics",
    "skstruct.compat.scorers",
    "skstruct.constraints",
    "skstruct.datasets",
    "skstruct.drawing",
    "skstruct.formats",
    "skstruct.grids",
    "skstruct.guarantees",
    "skstruct.metrics",
    "skstruct.structures",
]
# Defaults that the data now refines. The old value keeps its meaning.
NOW_CHOSEN = {
    "*miss_cost=3.0": "*miss_cost='auto'",
    **{f"*predict_restarts={old!r}": "*predict_restarts='adaptive'" for old in (20, 50, "auto")},
}


def parameters(value):
    """Those of a function or class, such as "x/" (positional), "k=1" or "*seed=0" (keyword)."""
    if not (inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value)):
        return []
    if inspect.isclass(value) and issubclass(value, Exception):
        value = value.__init__
    return [
        "*" * (each.kind == each.KEYWORD_ONLY)
        + str(each.replace(annotation=each.empty))
        + "/" * (each.kind == each.POSITIONAL_ONLY)
        for each in inspect.signature(value).parameters.values()
        if each.name != "self" and not each.name.startswith("_")
    ]


def members(cls):
    """Public methods, properties and fields. `test_pinned_results.py` has the fitted attributes."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("skstruct")]
    names = {name for base in ours for name in vars(base) if not name.endswith("_request")}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    if hasattr(cls, "get_params"):  # its options are pinned as parameters
        names = names - inspect.signature(cls).parameters.keys() | {"get_params", "set_params"}
    return sorted(name for name in names if name == name.strip("_"))


def python_api(module_name):
    module, api = importlib.import_module(module_name), {}
    for name in module.__all__:
        value = getattr(module, name)
        api[name] = parameters(value)
        for member in members(value) if inspect.isclass(value) else []:
            api[f"{name}.{member}"] = parameters(getattr(value, member, None))
    return api


def flags(command):
    """Each argument and each spelling of an option, in the notation of `parameters`."""
    return [
        ("*" + spelling if each.param_type_name == "option" else f"argument{index}")
        + ("" if each.required else f"={each.default!r}")
        for index, each in enumerate(command.params)
        for spelling in each.opts + each.secondary_opts
    ]


def commands(command, name="skstruct"):
    api = {name: flags(command)}
    for word, child in getattr(command, "commands", {}).items():
        api |= commands(child, f"{name} {word}")
    return api


def describe(part):
    return commands(typer.main.get_command(app)) if part == "commands" else python_api(part)


def breaking_changes(released, present):
    """What stops a call that suits the `released` parameters from meaning the same today."""
    positional = [each for each in released if not each.startswith("*")]
    moved = [each for index, each in enumerate(positional) if [each] != present[index : index + 1]]
    kept = {*present, *(old for old, new in NOW_CHOSEN.items() if new in present)}
    lost = [each for each in released if each.startswith("*") and each not in kept]
    required = [each for each in present if each not in released and "=" not in each]
    return moved + lost + [each for each in required if not each.startswith("**")]


@pytest.mark.parametrize("part", [*MODULES, "commands"])
def test_nothing_released_is_lost(part):
    released, present = json.loads(PINNED.read_text("utf-8"))[part], describe(part)
    assert sorted(released.keys() - present.keys()) == []
    changes = {name: breaking_changes(released[name], present[name]) for name in released}
    assert {name: found for name, found in changes.items() if found} == {}


@pytest.mark.parametrize(
    ("present", "changes"),
    [
        (["x", "k=1", "n=2", "*seed=0", "*new=None"], []),
        (["x", "n=2", "k=1", "*seed=0"], ["k=1"]),
        (["x", "*k=1", "*seed=0"], ["k=1"]),
        (["x", "k=1", "*seed=1"], ["*seed=0"]),
        (["x", "k=1", "*seed=0", "*new"], ["*new"]),
    ],
)
def test_only_optional_parameters_may_be_added(present, changes):
    assert breaking_changes(["x", "k=1", "*seed=0"], present) == changes


if __name__ == "__main__":
    parts = (
        f'"{part}": {{\n'
        + ",\n".join(f' "{name}": {json.dumps(found)}' for name, found in describe(part).items())
        + "\n}"
        for part in [*MODULES, "commands"]
    )
    PINNED.write_text("{\n" + ",\n".join(parts) + "\n}\n", "utf-8")
