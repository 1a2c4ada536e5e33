"""Compiling functions that are only ever called by other compiled code.

Numba optimises each function together with all that it calls, and generates machine code for it,
so a function nested eight deep is compiled nine times. Here that is done once, for the kernel.
"""

from typing import Any

from numba.core import codegen, compiler


class _WithoutEnvironments:
    """A code generator for code that is never loaded, and so has no environment to be given."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _LinkOnlyLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class LinkOnlyCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        generator = _WithoutEnvironments(self.state.targetctx.codegen())
        self.state.library = _LinkOnlyLibrary(generator, function.__qualname__)
        return super().compile_extra(function)
