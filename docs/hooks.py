"""Adapts our pages and docstrings to the site: a hook of MkDocs and an extension of Griffe."""

import copy
import re
from contextlib import suppress
from itertools import takewhile

import griffe

OPTION = re.compile(r"^(\w+(?:, \w+)*)\n {4}(?=\S)", re.MULTILINE)
DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def on_page_content(html: str, **_: object) -> str:
    """Code hosts need a pipe in a table escaped, also in code, where MkDocs keeps the backslash."""
    return re.sub(r"<td>.*", lambda cell: cell[0].replace(r"\|", "|"), html)


def as_markdown(docstring: str) -> str:
    """Options become a definition list, and doctests become code blocks."""
    listed = OPTION.sub(lambda match: f"\n`{match[1].replace(', ', '`, `')}`\n:   ", docstring)
    return DOCTEST.sub(r"```pycon\n\g<0>\n```", listed)


def fitted_halves(cls: griffe.Class) -> list[griffe.Class]:
    """The private bases that hold an estimator's own methods of prediction, nearest first."""
    if cls.module.name == "fitted":
        return []
    return list(takewhile(lambda base: base.module.name == "fitted", cls.mro()))


class Docstrings(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **_: object) -> None:
        """A comment beside a field describes it."""
        comment = attr.source.partition("  # ")[2]
        if comment and attr.parent.is_class and not attr.docstring:
            attr.docstring = griffe.Docstring(f"{comment[0].upper()}{comment[1:]}.")

    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)

    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        """A default that is a private constant shows its value."""
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName) and parameter.default.name.isupper():
                with suppress(KeyError):  # Griffe does not see constants that are unpacked
                    constant = func.modules_collection[parameter.default.canonical_path]
                    parameter.default = constant.value

    def on_class(self, *, cls: griffe.Class, **_: object) -> None:
        """Add the methods of prediction. Drop what would only repeat the signature or a base."""
        halves = fitted_halves(cls)
        for name, member in (entry for base in halves for entry in base.members.items()):
            if name not in cls.members:
                cls.set_member(name, copy.copy(member))
        shown = {parameter.name for parameter in cls.parameters}
        shown.update(name for base in cls.mro()[len(halves) :] for name in base.members)
        for name, member in list(cls.members.items()):
            if name == "__init__":
                member.public = False  # it gives the signature
            elif name.startswith("_") or (name in shown and not member.docstring):
                cls.del_member(name)
