"""Traces a function for one set of argument types."""

import dis
import functools
import inspect
import re
import sys
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._core.captures import Captures, is_array
from .._core.device import DeviceArray, snapshot
from .._core.dtypes import from_element, get_element, to_dtype
from .._core.errors import naming_user_line
from .._core.guards import Guards
from .._core.layout import Layout
from .._core.shape_dtype import ShapeDtype
from .._core.trace import Location, Trace, emit, get_trace, is_library_code
from .._core.tracer import Tracer, is_number
from .._core.values import to_tracer
from .._staleness.watcher import Watcher
from .arguments import DONATE_OR_RETURN, Arguments, verify_write_seen
from .calls import Handler, to_leaf
from .copies import Copy, find_copies
from .kernels import Kernel, find_kernels
from .libraries import FilePath, save_library


def get_name(function: Callable[..., Any]) -> str:
    """Returns a name for the function in the IR."""
    return re.sub(r"\W", "", getattr(function, "__name__", ""), flags=re.ASCII) or "main"


def leaf_to_tracer(leaf: Any) -> Tracer:
    return to_tracer(leaf if isinstance(leaf, Tracer) or is_array(leaf) else to_leaf(leaf))


def add_argument(
    operand: _native.Operand, which: int | str, unknown: Container[int] = ()
) -> Tracer:
    given = operand.value
    dtype = to_dtype((given if hasattr(given, "dtype") else np.asarray(given)).dtype)
    value = get_trace().add_argument(operand, dtype, f"argument {which!r}", unknown)
    tracer = Tracer(value, dtype, is_number=is_number(given))
    tracer.buffer.is_donated = operand.is_writable
    if operand.is_scalar:
        return tracer
    return tracer.as_array(Layout.unknown(tracer.static_shape) if operand.is_permuted else None)


def add_stand_in(array: ShapeDtype, which: int | str, is_donated: bool) -> Tracer:
    element, name = get_element(array.dtype), f"argument {which!r}"
    value = get_trace().builder.add_argument(element, array.shape, is_donated, name)
    tracer = Tracer(value, array.dtype)
    tracer.buffer.is_donated = is_donated
    return tracer.as_array(None)


def add_like(outer: Tracer, which: int | str, is_donated: bool) -> Tracer:
    """Adds an argument of the type of `outer`, which belongs to another trace."""
    element, name = get_element(outer._dtype), f"argument {which!r}"
    if not outer.is_scalar:
        return add_stand_in(ShapeDtype(outer.static_shape, outer._dtype), which, is_donated)
    value = get_trace().builder.add_argument(element, (), False, name)
    return Tracer(value, outer._dtype, is_number=outer.is_number)


def _locate_return(function: Callable[..., Any]) -> Location | None:
    """Returns the line of the function's `return`, or of its head if it has several."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or is_library_code(code):
        return None
    returns = (op for op in dis.get_instructions(code) if op.opname == "RETURN_VALUE")
    lines = {op.positions.lineno for op in returns if op.positions and op.positions.lineno}
    return Location(code.co_filename, lines.pop() if len(lines) == 1 else code.co_firstlineno)


def _find_holder(argument: Tracer, results: list[Tracer]) -> int:
    """Returns the result that has the argument's final elements, after adding one if need be."""
    for i, result in enumerate(results):
        is_whole = result.view is None or (result.view.is_reshape and not result.part)
        if result.buffer is argument.buffer and is_whole:
            return i
    results.append(argument)
    return len(results) - 1


class Lowered:
    """A function that has been traced for one set of argument types."""

    def __init__(
        self,
        function: Callable[..., Any],
        call: Callable[[Arguments], Any],
        statics: list[Any],
        target: str | None,
        is_watched: bool,
    ) -> None:
        """`call` adds the arguments, and calls `function` with them.

        Unless it `is_watched`, nothing that it reads from outside may change.
        """
        trace = self._trace = Trace(get_name(function), sys._getframe(), target)
        guards, arguments = Guards(), Arguments()
        trace.captures = Captures(trace, guards)
        for root in (function, *statics):
            guards.mark_outside(root)

        with naming_user_line, trace.activate():
            run = functools.partial(call, arguments)
            returned = Watcher(guards, trace.captures).run(run) if is_watched else run()
            leaves, self._tree = _native.flatten(returned)
            results = list(map(leaf_to_tracer, leaves))
            self._assignments = [
                (i, _find_holder(x, results))
                for i, x in enumerate(arguments.leaves)
                if x.buffer.is_donated and x.buffer.writes
            ]
            values = [result.use() for result in results]
            arguments.verify(values)
            for array in trace.captures.get_assigned():
                name = "an array that the function closes over"
                verify_write_seen(array, values, name, f"pass it in and {DONATE_OR_RETURN}")
            trace.captures.finish()
            trace.set_location(_locate_return(function))
            trace.builder.finish(values)
        del trace.captures
        self._guards = guards.to_list()
        self._num_arguments = len(arguments.leaves)
        self._dtypes = tuple(result.dtype for result in results)
        self._shapes = [result.static_shape for result in results]
        self._results = values[: len(leaves)]
        self._numbers = [i for i, result in enumerate(results) if result.is_number]
        if trace.is_for_cuda:
            trace.builder.target_cuda("", [], [])

    def as_text(self, stage: str = "iu", *, debug_info: bool = False) -> str:
        """Returns the program as traced ("iu"), or after a stage such as "fuse" or "bufferize".

        "llvm" gives optimized LLVM IR, and "asm" and "ptx" machine code. The error for an unknown
        name lists all. With `debug_info`, MLIR shows the Python line of each op.
        """
        return self._trace.builder.print(stage, debug_info)

    def copies(self) -> list[Copy]:
        """Returns each copy of a whole array that remains, even one that `inplace=` forbids."""
        return find_copies(self._trace.builder)

    def kernels(self) -> list[Kernel]:
        """Returns each kernel, with the lines that are fused into it, its strategy and why."""
        return find_kernels(self._trace.builder)

    def save(
        self,
        path: FilePath,
        *,
        header: FilePath | None = None,
        prefix: str | None = None,
        cpu: str = "native",
    ) -> None:
        """Writes a shared library that needs neither Python nor LLVM, as `iu-compile` does.

        In `libf.so`, a function `step` is called `f_step`, unless `prefix` replaces `f`. The arrays
        that it closes over become constants. `cpu` is one of LLVM's names, such as "x86-64-v3".
        """
        save_library(self._trace, path, header, prefix, cpu)

    def _describe_results(self) -> Any:
        shapes = self._shapes[: len(self._results)]
        return self._tree.unflatten(list(map(ShapeDtype, shapes, self._dtypes)))

    def _choose_target(self) -> Hashable:
        """Opens the GPU that the function is about to run on, if any. Returns a key for the choice.

        Scalars that lie on the GPU stay there, but Python's own numbers are on the host.
        """
        trace = self._trace
        if not trace.is_for_cuda:
            return None
        chip = _native.choose_chip(trace.device or 0)
        arguments = [value.argument_number for value, _ in trace.on_device if not value.shape]
        results = [i for i in range(len(self._dtypes)) if i not in self._numbers]
        trace.builder.target_cuda(chip, arguments, results)
        return chip, tuple(arguments), tuple(results)

    def _keep_scalars_on_gpu(self) -> None:
        """Compiles for any GPU, and for a caller that has all arguments and results there."""
        count = self._num_arguments + len(self._trace.captured)
        self._trace.builder.target_cuda("", [*range(count)], [*range(len(self._dtypes))])

    def _freeze(self, copy: Callable[[Any], Any] = snapshot) -> None:
        """Snapshots the arrays that the function closes over."""
        self._trace.captured = list(map(copy, self._trace.captured))

    def _replay(self, *args: Any) -> Any:
        """Adds the frozen program to the current trace, without running the function again."""
        trace, leaves = get_trace(), _native.flatten(args)[0]
        operands = [x.use() for x in leaves] + [
            to_tracer(x).use() if isinstance(x, DeviceArray) else trace.add_constant(x)
            for x in self._trace.captured
        ]
        values = emit().replay(self.as_text(debug_info=True), operands)
        results = list(map(Tracer, values, self._dtypes))
        for i in self._numbers:
            results[i].is_number = True
        return self._tree.unflatten(results)

    def _split_backward(self, outputs: Any, seeds: Sequence[_native.Value]) -> tuple[str, int]:
        """Keeps only the first results, which `outputs` describes, and appends the saved values.

        Returns the text of the backward function, and how many values are saved for it.
        """
        count = len(_native.flatten(outputs)[0])
        text, elements = self._trace.builder.split_backward(seeds, count)
        self._dtypes = (*self._dtypes[:count], *map(from_element, elements))
        return text, len(elements)

    def _make_dynamic(self) -> None:
        """Has the reports show what `dynamic=True` compiles."""
        builder = self._trace.builder
        builder.generalize(_native.Scheme(builder.scan(), True))

    def _link(self, code: _native.Code, extras: list[Any]) -> _native.Program:
        """`code` takes `extras` after the arguments of the trace."""
        trace = self._trace
        passed = [*trace.captured, *extras]
        return _native.Program(
            code,
            tuple(passed),
            [_native.Operand(array, to_leaf, False) for array in passed],
            self._guards,
            self._assignments,
            self._tree,
            self._dtypes,
            self._numbers,
            Handler(self._assignments, trace.device or 0, trace.get_ranks(), self._shapes),
        )
