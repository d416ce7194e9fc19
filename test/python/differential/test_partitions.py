"""Updates whose rows are sorted by owner first, against NumPy."""

import numpy as np
import plain_control
import pytest
from tools import Program, assert_same_bits

import indexed_update as iu

ROWS, COUNT = 3001, 70_001
rng = np.random.default_rng(0)
X, VALUES = rng.standard_normal(ROWS), rng.standard_normal(COUNT)
IDS, OTHERS = rng.integers(-ROWS, ROWS, (2, COUNT))


def add(x, ids, values):
    x = x.copy()
    np.add.at(x, ids, values)
    return x


def with_fixed_positions(loop, x, ids, others, values):
    return loop(0, 4, lambda _, x: add(x, ids, x[others] * values / 64), x)


def with_moving_positions(loop, x, ids, others, values):
    return loop(0, 4, lambda turn, x: add(x, (ids + turn) % ROWS, values), x)


def with_carried_positions(loop, x, ids, others, values):
    def turn(_, state):
        x, ids = state
        return add(x, ids, values), others[ids]

    return loop(0, 4, turn, (x, ids))[0]


def with_overwritten_positions(loop, x, ids, others, values):
    def turn(number, state):
        x, ids = state[0], state[1].copy()
        ids[:999] = number
        return add(x, ids, values), ids

    return loop(0, 4, turn, (x, ids + 0))[0]


def with_positions_of_an_outer_turn(loop, x, ids, others, values):
    def turn(number, x):
        moved = np.cumsum(ids * 0 + number + 1) % ROWS
        return loop(0, 3, lambda _, x: add(x, moved, x[others] / 64), x)

    return loop(0, 3, turn, x)


def with_moving_sources(loop, x, ids, others, values):
    return loop(0, 4, lambda turn, x: add(x, ids, x[(others + turn) % ROWS] / 64), x)


@pytest.mark.parametrize(
    ("program", "is_reused"),
    [
        (with_fixed_positions, True),
        (with_moving_positions, False),
        (with_carried_positions, False),
        (with_overwritten_positions, False),
        (with_positions_of_an_outer_turn, True),
        (with_moving_sources, True),
    ],
)
def test_loop(threads, program, is_reused):
    inputs = X, IDS, OTHERS, VALUES
    compiled = iu.jit(lambda *arrays: program(iu.fori_loop, *arrays))
    reasons = [kernel.reason for kernel in compiled.lower(*inputs).kernels()]
    assert any("each turn" in reason for reason in reasons) == is_reused
    for count in 1, 2, 3:
        threads(count)
        assert_same_bits(compiled(*inputs), program(plain_control.fori_loop, *inputs))


def test_next_call_sorts_again():
    compiled = iu.jit(lambda *arrays: with_fixed_positions(iu.fori_loop, *arrays))
    for ids in IDS, OTHERS:
        inputs = X, ids, OTHERS, VALUES
        assert_same_bits(compiled(*inputs), with_fixed_positions(plain_control.fori_loop, *inputs))


@pytest.mark.parametrize("operand", [1, 2])
def test_bad_index_fails_only_if_the_loop_runs(operand):
    @iu.jit
    def run(x, ids, others, turns):
        return iu.fori_loop(0, turns, lambda _, x: add(x * 0, ids, x[others]), x)

    inputs = [X, IDS.copy(), OTHERS.copy()]
    inputs[operand][-1] = 2**32 + 1
    assert_same_bits(run(*inputs, np.int64(0)), X)
    with pytest.raises(IndexError, match="4294967297"):
        run(*inputs, np.int64(3))


@pytest.mark.parametrize("oob", ["drop", "clip", "wrap"])
@pytest.mark.parametrize("rows", ["301", "?"])
def test_many_threads_and_several_rounds(tmp_path, oob, rows):
    """With a grain of 8, a partition holds 1024 rows at a time."""
    x, values = rng.standard_normal((301, 3)), rng.standard_normal((5003, 3))
    ids = rng.integers(0, 400, 5003) + (rng.integers(0, 9, 5003) == 0) * 2**32
    kept = ids < 301 if oob == "drop" else slice(None)
    positions = ids % 301 if oob == "wrap" else ids.clip(0, 300)
    table = f"tensor<{rows}x3xf64>"
    text = f"""func.func @f(%x: {table}, %i: tensor<?xi64>, %v: tensor<?x3xf64>) -> {table} {{
      %r = iu.add %x[%i], %v oob({oob}) : {table}[tensor<?xi64>], tensor<?x3xf64>
      return %r : {table}
    }}"""
    program = Program(tmp_path, text, [x, ids, values])
    for count in 8, 64:
        [found] = program.run(f"--threads={count}", "--grain=8")
        assert_same_bits(found, add(x, positions[kept], values[kept]))
