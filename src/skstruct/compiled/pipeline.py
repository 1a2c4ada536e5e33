"""Numba's compiler, without the work that kernels and their callees do not need.

Numba optimises each function together with all that it calls and generates machine code for it, so
a function nested eight deep is compiled nine times. Here that is done once, for the kernel.
"""

import gc
from collections import Counter
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, compiler_machinery, ir, lowering, typed_passes, types
from numba.core.datamodel import models, register_default

_OBJECTS_PER_COLLECTION = 100_000  # at Python's own rate, collecting is a tenth of compiling


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Copies fewer variables to and from memory. One may be a tuple of fifty arrays."""

    def _find_singly_assigned_variable(self) -> None:
        """Also those of the first block that others read, such as the arguments."""
        super()._find_singly_assigned_variable()
        names = {
            label: [step.target.name for step in block.find_insts(ir.Assign)]
            for label, block in self.blocks.items()
        }
        counts = Counter(name for own in names.values() for name in own)
        self._singly_assigned_vars |= {name for name in names[min(names)] if counts[name] == 1}

    def delvar(self, name: str) -> None:
        """No references are counted, so there is nothing to release."""


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "skstruct_lowering"
    lowering_class = _Lower


class _OneArgument:
    """Passes a tuple as one value. Numba would take it apart at each call, and rebuild it."""

    def get_argument_type(self: Any) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


def _pass_our_tuples_whole(kind: type, usual: type) -> None:
    whole = type(usual.__name__, (_OneArgument, usual), {})

    def model(manager: Any, tuple_type: Any) -> Any:
        is_ours = tuple_type.instance_class.__module__.startswith("skstruct.")
        return (whole if is_ours else usual)(manager, tuple_type)

    register_default(kind)(model)


_pass_our_tuples_whole(types.NamedTuple, models.TupleModel)
_pass_our_tuples_whole(types.NamedUniTuple, models.UniTupleModel)


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        """Without the fusing of array expressions, which would allocate."""
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step is not typed_passes.NopythonRewrites
        ]
        pipeline.finalize()
        return [pipeline]


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Is optimised once. Numba's two earlier rounds serve to prune reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        made = self._codegen._module_pass_manager()
        manager, *builder = made if isinstance(made, tuple) else [made]  # a pair since Numba 0.62
        manager.run(self._final_module, *builder)


class KernelCompiler(_Compiler):
    """For a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        usual = gc.get_threshold()
        gc.set_threshold(usual[0] and max(usual[0], _OBJECTS_PER_COLLECTION))
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*usual)


class _CalleeLibrary(_KernelLibrary):
    """LLVM code that is never optimised or loaded by itself, and is linked only for a kernel."""

    def finalize(self) -> None:
        self._called: dict[Any, None] = {}  # at any depth
        for library in self._linking_libraries:
            self._called |= {library: None, **getattr(library, "_called", {})}
            getattr(self, "_reload_init", set()).update(getattr(library, "_reload_init", ()))
        self._finalize_dynamic_globals()
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """The code of other libraries comes last, since only what is already called is taken."""
        self._ensure_finalized()
        whole = self._final_module.clone()
        ours = [library for library in self._called if isinstance(library, _CalleeLibrary)]
        for library in ours:
            whole.link_in(library._final_module, preserve=True)
        for library in self._called:
            if not isinstance(library, _CalleeLibrary):
                whole.link_in(library._get_module_for_linking(), preserve=True)
        for function in whole.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return whole

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _CalleeCodegen:
    """Numba's code generator, but for code that is never loaded and so needs no environment."""

    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


_callees: dict[tuple[Any, ...], Any] = {}


class CalleeCompiler(_Compiler):
    """For a function that only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        """Numba asks again for each kind of caller, such as a kernel or an inlined function."""
        key = function, tuple(self.state.args), self.state.flags.copy()
        if key not in _callees:
            generator = _CalleeCodegen(self.state.targetctx.codegen())
            self.state.library = _CalleeLibrary(generator, function.__qualname__)
            _callees[key] = super().compile_extra(function)
        return _callees[key]._replace(metadata={})  # where each asker notes its timings
