"""`vmap` of the seeded ops and programs gives what a loop over the rows does."""

import numpy as np
import pytest
from agreement import assert_same, run_plainly
from batches import ROWS, BatchedCase, stack_rows
from device import get_schedules
from differences import assert_close
from modules import SIDE, Module
from outcomes import assert_matches_numpy
from programs import SHAPE, Plain, Step, Traced
from smooth_programs import SmoothStep, TracedModes
from tools import FailedError, Program, assert_same_bits

import indexed_update as iu

pytestmark = pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")

RAGGED = "would differ along the batch"


def test_case(program_seed, tmp_path):
    """The reference evaluator loops over the rows, and NumPy vouches for the first."""
    depth, is_guarded = 1 + (program_seed % 3 == 2), program_seed % 2 == 1
    batched = BatchedCase(program_seed, depth, is_guarded)
    case = batched.case
    print(batched.text)
    program = Program(tmp_path, batched.text, batched.inputs, case.num_results)
    flags = ["--check-promises", "--threads=3", "--grain=2"]
    try:
        wanted = program.run("--reference", "--check-promises")
    except FailedError as error:
        # A check may be skipped if the selection is empty, which shuffling does not change.
        is_empty = any(x.size == 0 for x in case.inputs) or "+: 0" in case.text
        if "unchecked" not in case.text and "promise" not in str(error) and not is_empty:
            with pytest.raises(FailedError):
                program.run(*flags)
        return
    try:
        found = program.run(*flags)
    except FailedError as error:
        if not (batched.may_be_ragged and RAGGED in str(error)):
            raise
        return

    if case.wanted is not None:
        assert_matches_numpy(found[0][(0,) * depth], case.wanted[0], case.op)
    for pair in zip(found, wanted, strict=True):
        assert_matches_numpy(*pair, case.op) if case.op == "pow" else assert_same_bits(*pair)


def test_module(long_seed, tmp_path):
    """These have calls, recursion, switches, dynamic extents and the slices of `tensor`."""
    module, rng = Module(long_seed), np.random.default_rng(long_seed)
    size, is_shared = rng.choice([ROWS, "?"]), rng.random() < 0.3
    x, y = rng.integers(-50, 50, (2, ROWS, SIDE, SIDE))
    text = f"""{module.text}
!b = tensor<{size}x{module.rows}x{SIDE}xi64>
!y = {"!m" if is_shared else "!b"}
func.func @mapped(%x: !b {{iu.donate}}, %y: !y, %n: index) -> (!b, !b) {{
  %r:2 = iu.vmap @main(%x, %y, %n) batched {[0] if is_shared else [0, 1]}
      : (!b, !y, index) -> (!b, !b)
  return %r#0, %r#1 : !b, !b
}}"""
    program = Program(tmp_path, text, [x, y[0] if is_shared else y, np.array(0)], results=2)
    wanted = stack_rows(lambda x, own: module.run(x, y[0] if is_shared else own, 0), x, y)
    assert_same(program.run("--entry=mapped"), list(wanted))


def choose_axes(rng):
    axes = [rng.choice([0, 0, -1, None]) for _ in range(3)]
    axes[rng.integers(3)] = 0
    return tuple(axes)


def loop_over_rows(function, axes):
    """Returns what `iu.vmap(function, axes)` means."""

    def mapped(*arrays):
        def call(row):
            pairs = zip(arrays, axes, strict=True)
            return function(*(x if axis is None else x.take(row, axis) for x, axis in pairs))

        return stack_rows(call, np.arange(ROWS))

    return mapped


def draw_inputs(draw, *levels):
    """Draws three arrays for `vmap`s with the `in_axes` of `levels`, innermost first."""
    shapes = [SHAPE] * 3
    for axes in levels:
        shapes = [
            {0: (ROWS, *shape), -1: (*shape, ROWS), None: shape}[axis]
            for shape, axis in zip(shapes, axes, strict=True)
        ]
    return [draw(shape) for shape in shapes]


def test_program(long_seed):
    """Every third program is mapped twice."""
    rng = np.random.default_rng(long_seed)
    dtype = rng.choice([np.int64, np.float32])
    levels = [choose_axes(rng) for _ in range(1 + (long_seed % 3 == 2))]

    def plain(*arrays):
        return run_plainly(lambda *x: Step.run_block(Plain, long_seed, x, depth=0), *arrays)

    def traced(*arrays):
        return Step.run_block(Traced, long_seed, arrays, depth=0)

    for axes in levels:
        plain, traced = loop_over_rows(plain, axes), iu.vmap(traced, axes)
    compiled = iu.jit(traced)
    for _ in range(3):
        inputs = draw_inputs(lambda shape: rng.normal(0, 9, shape).astype(dtype), *levels)
        assert_same(compiled(*inputs), plain(*inputs))


class EvenStep(SmoothStep):
    """Leaves out the sums over masks and slices, whose extents would differ between rows."""

    def mix(self):
        x, y = self.pick(), self.pick()
        changes = [
            lambda: np.tanh(x @ y[0]),
            lambda: np.sin(x * y).sum(axis=0),
            lambda: np.where(x > 0.23, np.sqrt(x), 0).mean(axis=0),
            lambda: np.cos(x).prod(axis=1),
            lambda: np.sin(x).max(axis=1),
            lambda: np.sin(np.concatenate([x[0, :2], np.cumsum(y[1, 2:])])),
        ]
        return self.lib.update("set", x, self.position(), self.rng.choice(changes)())


def test_derivatives(long_seed):
    """Derivatives of the rows, and of the batch, are those of the function that is not mapped."""
    rng = np.random.default_rng(long_seed)
    axes = choose_axes(rng)
    inputs = draw_inputs(lambda shape: rng.uniform(-1, 1, shape), axes)

    def traced(*arrays):
        return EvenStep.run_block(TracedModes, long_seed, arrays, depth=0)

    def pull_back(function):
        def gradient(*arrays):
            results, back = iu.vjp(function, *arrays)
            return back(tuple(map(np.cos, results)))

        return gradient

    def push_forward(*arrays):
        return iu.jvp(traced, arrays, tuple(map(np.cos, arrays)))[1]

    way = long_seed % 3
    per_row = push_forward if way == 0 else pull_back(traced)
    wanted = loop_over_rows(iu.jit(per_row), axes)(*inputs)
    if way < 2:
        assert_close(iu.jit(iu.vmap(per_row, axes))(*inputs), wanted, tolerance=1e-10)
        return
    pairs = zip(wanted, axes, strict=True)
    wanted = [x.sum(0) if axis is None else np.moveaxis(x, 0, axis) for x, axis in pairs]
    assert_close(iu.jit(pull_back(iu.vmap(traced, axes)))(*inputs), wanted, tolerance=1e-10)


def test_program_on_device(long_seed, tmp_path):
    rng = np.random.default_rng(long_seed)
    axes = choose_axes(rng)
    inputs = draw_inputs(lambda shape: rng.normal(0, 9, shape).astype(np.float32), axes)

    def program(lib):
        return lambda *arrays: Step.run_block(lib, long_seed + 1000, arrays, depth=1)

    text = iu.jit(iu.vmap(program(Traced), axes)).lower(*inputs).as_text()
    flags, environment = get_schedules(long_seed)[long_seed % 3]
    found = Program(tmp_path, text, inputs, results=3).run(*flags, env=environment)
    assert_same(found, list(run_plainly(loop_over_rows(program(Plain), axes), *inputs)))
