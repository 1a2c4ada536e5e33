"""Compiling a user's method without reference counts, if it turns out to allocate nothing.

Such a method only borrows its arguments. Numba cannot prove that where an index may raise an error,
and then counts references at each call, which costs twenty times as much as scoring a move.
"""

import re
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler

_ALLOCATION = re.compile(r"call .*@NRT_(MemInfo_alloc|MemInfo_new|Allocate|Reallocate)")
_COUNTING = re.compile(r"^ *(tail )?call void @NRT_(in|de)cref\(.*\n", re.MULTILINE)
_FUNCTION = re.compile(r"^define .*?^}$", re.MULTILINE | re.DOTALL)


class BorrowingCompiler(compiler.Compiler):  # type: ignore[misc]
    """For a function that returns no array."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        text, name = str(self._final_module), self._final_module.name
        if not _ALLOCATION.search(text):
            self._final_module = llvm.parse_assembly(_FUNCTION.sub(self._stripped, text))
            self._final_module.name = name

    def _stripped(self, function: re.Match[str]) -> str:
        """Only the method itself: other code shares its callees, and Python owns what it passes."""
        header = function[0].partition("\n")[0]
        is_method = "linkonce_odr" not in header and re.search(r'@"?_ZN(?!7cpython)', header)
        uses_python = "@NRT_adapt" in function[0]
        return _COUNTING.sub("", function[0]) if is_method and not uses_python else function[0]
