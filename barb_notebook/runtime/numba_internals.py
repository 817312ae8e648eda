"""All that Barb needs of Numba's and llvmlite's private parts. It is why Numba's version has a bound.

- `dispatcher` keeps machine code in Barb's own cache, which survives damage and sees changes in other files.
- `link_into_callers` compiles a helper once, with no optimisation or machine code of its own.
- `entry_point` and `call_entry` call a kernel by its address, and pass its exceptions on.

Before raising the bound, run tests/runtime and tests/script/test_blocks.py.
"""

import contextlib
import gc
import inspect
import pickle
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, compiler, config, serialize
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes
from numba.extending import intrinsic, lower_builtin, type_callable

from barb_notebook.runtime.kernel_cache import KernelFile
from barb_notebook.runtime.progress import compiling

# A .numba_config.yaml in the working folder could name a cache folder, and so supply the machine code.
config._config_fname = ""
config.reload_config()

# Numba spells out every field of a record for each error that it raises and catches while compiling.
types.Record.__repr__ = lru_cache(64)(types.Record.__repr__)  # type: ignore[method-assign]

_ENTRY = types.none(types.int64)


def dispatcher(function: Callable[..., Any], *, allocates: bool, by_address: bool, **options: Any) -> Any:
    """As `njit(cache=True)`. Without `allocates`, no references to arrays are counted."""
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": allocates}
    options |= {"no_cpython_wrapper": by_address, "no_cfunc_wrapper": not by_address}
    made = _Dispatcher(function, {}, options, _EntryCompiler if by_address else _Compiler)
    with contextlib.suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        made._cache = _Cache(function)
        made._cache.options = options
    return made


class _Dispatcher(CPUDispatcher):
    _cache: Any

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, contextlib.ExitStack() as self._cache.until_compiled:
            return super().compile(sig)


class _Cache(FunctionCache):
    """Numba finds the folder. Each signature gets its own file, so processes share no index to race on."""

    options: dict[str, Any]
    until_compiled: contextlib.ExitStack

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, which is slow. Machine code needs only the runtime.
        rtsys.initialize(target_context)
        file = self._file(sig, target_context.codegen())
        if loaded := self._rebuilt(file, sig, target_context):
            return loaded
        compiling.set()
        if gc.isenabled():  # collecting the compiler's many small objects takes a tenth of its time
            gc.disable()
            self.until_compiled.callback(gc.enable)
        self.until_compiled.enter_context(file.locked())
        return self._rebuilt(file, sig, target_context)  # another process may have held the lock

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._impl.check_cachable(data):
            self._file(sig, data.codegen).write(serialize.dumps(self._impl.reduce(data)))

    def _rebuilt(self, file: KernelFile, sig: Any, target_context: Any) -> Any:
        if code := file.read():
            with contextlib.suppress(Exception):  # whatever is wrong with it, compiling puts it right
                loaded = self._impl.rebuild(target_context, pickle.loads(code))
                return loaded if loaded.signature.args == tuple(sig) else None
        return None

    def _file(self, sig: Any, codegen: Any) -> KernelFile:
        key = numba.__version__, self.options, self._index_key(sig, codegen)
        return KernelFile(self.cache_path, self._py_func, key)


class _Library(JITCodeLibrary):
    """It is optimised once, as a whole. Numba would first optimise each function alone."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = binding.create_pipeline_tuning_options(speed_level=int(config.OPT))  # type: ignore[attr-defined]
        # Unrolling the loops that are not vectorised triples their code, and makes none quicker.
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


class _HelperLibrary(_Library):
    """Numba would link and optimise each helper with all that it calls, and make machine code for it."""

    inline = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if self.inline and not function.is_declaration:
                function.attributes.add("alwaysinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def with_callees(self) -> list[Any]:
        """Each comes after one that calls it, since the linker takes only what is called."""
        found = [self]
        for callee in dict.fromkeys(self._linking_libraries):
            found += callee.with_callees() if isinstance(callee, _HelperLibrary) else [callee]
        return list(dict.fromkeys(found))


class _Types(tuple[Any, ...]):
    def __repr__(self) -> str:
        return "(...)"  # Numba prints the argument types before each pass, which is slow for large records


class _Compiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        state = self.state
        state.args = _Types(state.args)
        if (
            state.library is None and not state.flags.nrt
        ):  # Numba's own passes prune the counting of references
            state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        # These two are slow, and idle where there are no array expressions and no inner functions.
        if not (state.flags.nrt or any(map(inspect.iscode, state.func_id.code.co_consts))):
            idle = InlineClosureLikes, NopythonRewrites
            pipeline.passes = [one for one in pipeline.passes if one[0] not in idle]
        return [pipeline]


def link_into_callers(function: Callable[..., Any], inline: bool) -> None:
    """Lets kernels call the function. `register_jitable` would compile it again for each caller's options."""
    helpers: dict[Any, Any] = {}

    def compiled(arguments: Sequence[Any]) -> Any:
        arguments, allocates = tuple(map(types.unliteral, arguments)), ConfigStack().top().nrt
        if (arguments, allocates) not in helpers:
            flags: Any = compiler.Flags()
            flags.nrt, flags.error_model = allocates, "numpy"
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            contexts = cpu_target.typing_context, cpu_target.target_context
            library = _HelperLibrary(contexts[1].codegen(), function.__qualname__)
            library.inline = inline
            made = compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library, _Compiler)
            helpers[arguments, allocates] = made
        return helpers[arguments, allocates]

    def typer(*arguments: Any) -> Any:
        return compiled(arguments).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        helper = compiled(signature.args)
        context.add_linking_libs(helper.library.with_callees())
        return context.call_internal(builder, helper.fndesc, signature, values)

    typer.pysig = numba.core.utils.pysignature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(call)


class _EntryCompiler(_Compiler):
    """Gives the kernel an entry in place of Numba's C wrapper, which prints an exception and carries on."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.flags.noalias = True  # which spares each loop a test of whether its arrays overlap
        state.targetctx = state.targetctx.subtarget(
            create_cfunc_wrapper=lambda library, kernel, *_: _add_entry(state.targetctx, library, kernel)
        )
        return super().define_pipelines()


def _add_entry(context: Any, library: Any, kernel: Any) -> None:
    """Every entry has one signature: the address of a frame, which has each array's address and length."""
    module, convention = context.create_module("entry"), context.call_conv
    kind = convention.get_function_type(_ENTRY.return_type, _ENTRY.args)
    entry = ir.Function(module, kind, kernel.llvm_cfunc_wrapper_name)
    builder = ir.IRBuilder(entry.append_basic_block())
    frame = builder.inttoptr(convention.get_arguments(entry)[0], cgutils.intp_t.as_pointer())
    arrays = []
    for index, array_type in enumerate(kernel.argtypes):
        address, length = (builder.load(cgutils.gep(builder, frame, 2 * index + word)) for word in range(2))
        array = context.make_array(array_type)(context, builder)
        size = cgutils.intp_t(array_type.dtype.bitwidth // 8)
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        arrays.append(array._getvalue())
    context.call_internal(builder, kernel, kernel.restype(*kernel.argtypes), arrays)
    convention.return_native_none(builder)
    library.add_ir_module(module)
    library.get_function(kernel.llvm_func_name).linkage = "internal"  # so it is inlined into its one caller


@cache
def entry_point(kernel: Any, dtypes: tuple[np.dtype, ...]) -> int:
    """The address for `call_entry`, if the kernel takes contiguous arrays of these types."""
    if not (isinstance(kernel, _Dispatcher) and kernel.targetoptions["no_cpython_wrapper"]):
        return entry_point(_with_entry(kernel), dtypes)
    signature = tuple(types.Array(numba.from_dtype(dtype), 1, "C") for dtype in dtypes)
    kernel.compile(signature)
    code: Any = kernel.overloads[signature]
    return int(code.library.get_pointer_to_function(code.fndesc.llvm_cfunc_wrapper_name))


@cache
def _with_entry(kernel: Any) -> Any:
    return dispatcher(getattr(kernel, "py_func", kernel), allocates=False, by_address=True)


def _call_entry(typing: Any, entry: Any, frame: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(_ENTRY.return_type, _ENTRY.args)
        function = builder.inttoptr(values[0], kind.as_pointer())
        status, _ = convention.call_function(builder, function, _ENTRY.return_type, _ENTRY.args, values[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64), generate


call_entry: Any = intrinsic(_call_entry)


def call_llvm(builder: Any, name: str, values: Sequence[Any], gives: bool = True, **options: Any) -> Any:
    """For an intrinsic: call one of LLVM's own, which gives a value of the first one's type, or nothing."""
    kind = ir.FunctionType(values[0].type if gives else ir.VoidType(), [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **options)
