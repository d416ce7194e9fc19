"""Loops and branches, against the same ones in Python."""

import numpy as np
import pytest
from agreement import assert_same, ramp

import indexed_update as iu


def test_fori_loop_with_traced_bounds():
    @iu.jit
    def prefix_sums(x, stop):
        return iu.fori_loop(1, stop, lambda i, x: x.at[i].add(x[i - 1]), x)

    x = ramp(6, 2)
    for stop in (-3, 1, 4, 6):
        wanted = x.copy()
        wanted[: max(stop, 0)] = np.cumsum(x[: max(stop, 0)], 0)
        assert_same(prefix_sums(x, stop), wanted)
    with pytest.raises(IndexError, match="index 6 is out of bounds"):
        prefix_sums(x, 7)


def test_loop_that_never_runs_checks_nothing():
    function = iu.jit(lambda x, n, far: iu.fori_loop(0, n, lambda _, s: s + x[far], 0))
    assert function(ramp(3), 0, 10**15) == 0


def test_nested_loops_assign_to_their_carry():
    def fill(x):
        def row(i, x):
            def cell(j, x):
                x[i, j] += i * 10 + j
                return x

            return iu.fori_loop(0, i + 1, cell, x)

        return iu.fori_loop(0, 3, row, x), x

    wanted = np.array([[0, 0, 0], [10, 11, 0], [20, 21, 22]], np.int16)
    assert_same(iu.jit(fill)(np.zeros_like(wanted)), (wanted, np.zeros_like(wanted)))


def test_python_number_takes_the_dtype_of_the_body():
    x = ramp(4, dtype=np.float32)
    state = iu.jit(
        lambda x: iu.fori_loop(
            0, 4, lambda i, s: {"n": s["n"] + 1, "sum": s["sum"] + x[i]}, {"sum": 0, "n": 0}
        )
    )(x)
    assert_same(state, {"sum": x.sum(), "n": 4})


def test_while_loop():
    def step(state):
        n, count, seen = state
        return np.where(n % 2, 3 * n + 1, n // 2), count + 1, seen.at[n].set(True, mode="drop")

    _, count, seen = iu.while_loop(lambda s: s[0] != 1, step, (np.int32(6), 0, np.zeros(12, bool)))
    assert count == 8
    assert np.flatnonzero(seen).tolist() == [2, 3, 4, 5, 6, 8, 10]


def test_carry_whose_length_depends_on_data():
    def sieve(x):
        def step(state):
            left, count = state
            return left[left % left[0] != 0], count + 1

        return iu.while_loop(lambda state: state[0].size > 0, step, (x[x > 1], 0))[1]

    assert iu.jit(sieve)(np.arange(100)) == 25


def test_carry_may_start_with_a_fixed_length():
    def halve(x):
        return iu.fori_loop(0, 2, lambda _, x: x[x > x.mean()], x)

    assert_same(iu.jit(halve)(np.arange(8.0)), np.array([6.0, 7.0]))


def test_only_one_branch_runs():
    @iu.jit
    def guarded(x, i):
        return iu.cond(i < len(x), lambda x: (x.at[i].set(9), x[i]), lambda x: (x, -1), x)

    x = np.arange(3, dtype=np.float32)
    assert_same(guarded(x, 1), (np.float32([0, 9, 2]), np.float32(1)))
    assert_same(guarded(x, 5), (x, np.float32(-1)))


def test_branches_of_fixed_and_of_varying_length():
    function = iu.jit(lambda x, p: iu.cond(p, lambda: x, lambda: x[x > 0]))
    x = ramp(5)
    assert_same([function(x, True), function(x, False)], [x, x[x > 0]])


@pytest.mark.parametrize("reverse", [False, True])
def test_scan(reverse):
    def step(total, row):
        total = total + row["x"] * row["w"]
        return total, (total, total.sum())

    x, w = ramp(5, 3), ramp(5)
    order = slice(None, None, -1 if reverse else 1)
    sums = np.cumsum((x * w[:, None])[order], 0)
    found = iu.scan(step, np.zeros(3), {"x": x, "w": w}, reverse=reverse)
    assert_same(found, (sums[-1], (sums[order], sums[order].sum(1))))


def test_scan_by_length():
    assert_same(iu.scan(lambda c, _: (c * 2, c), 1, length=4), (16, np.array([1, 2, 4, 8])))
    assert_same(iu.scan(lambda c, _: (c * 2, c), 1, length=0), (1, np.zeros(0, int)))


def assign_to_outer(x):
    def body(i, carry):
        x[i] = 0
        return carry

    return iu.fori_loop(0, 2, body, 0)


def leak_from_body(x):
    kept = []
    iu.fori_loop(0, 2, lambda i, x: kept.append(x + 1) or x, x)
    return kept[0] * 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: iu.fori_loop(0, 2, lambda _, x: x[1:], x), r"\(3,\).*\(2,\)"),
        (lambda x: iu.fori_loop(0, 2, lambda _, x: x > 0, x), "starts with float64.*returns bool"),
        (lambda x: iu.fori_loop(0, 2, lambda _, x: (x, x), x), "structure"),
        (lambda x: iu.fori_loop(0, 2, lambda _, x: None, x), "structure|None"),
        (lambda x: iu.fori_loop(0, 2.5, lambda _, x: x, x), "integer"),
        (lambda x: iu.while_loop(lambda x: x > 0, lambda x: x, x), "scalar"),
        (lambda x: iu.cond(x[0], lambda: x, lambda: x[1:]), r"\(3,\).*\(2,\)"),
        (lambda x: iu.cond(x[0], lambda: x, lambda: x > 0), "float64.*bool"),
        (lambda x: iu.scan(lambda c, y: c, 0, x), r"\(carry, y\)"),
        (assign_to_outer, "from outside this loop"),
        (leak_from_body, "outside the function, loop body or branch"),
    ],
)
def test_mistakes(function, message):
    with pytest.raises(TypeError, match=rf"test_control_flow.py:\d+: .*({message})"):
        iu.jit(function)(ramp(3))


def test_loop_outside_jit_is_compiled_once(compilations):
    def run(x, trips):
        return iu.fori_loop(0, trips, lambda i, y: y.at[i].add(17), x)

    run(ramp(5), 2)
    assert_same(run(np.zeros(5), 3), np.array([17.0, 17, 17, 0, 0]))
    assert len(compilations) == 1
