"""Programs over many arrays give NumPy's results, and their code is linear in their size."""

import re

import pytest
from agreement import assert_same, ramp
from plain_control import run_in_python

import indexed_update as iu

COUNT = 24


def make_arrays(count):
    return [ramp(2 + i % 3, 3) + i for i in range(count)]


def rotate(xs):
    return xs[3:] + xs[:3]


def independent(n, xs):
    return iu.fori_loop(0, n, lambda i, xs: [x * 0.5 + i for x in xs], xs)


def counted(n, xs):
    return iu.fori_loop(0, 3, lambda i, xs: [x * 0.5 + i for x in xs], xs), xs[0] + n


def neighbours(n, xs):
    def step(_, xs):
        return [x[::-1] - y[0] for x, y in zip(xs, rotate(xs), strict=True)]

    return iu.fori_loop(0, n, step, xs)


def swapped(n, xs):
    def step(_, pairs):
        return [(y, iu.at(x)[0].add(y[1])) for x, y in pairs]

    return iu.fori_loop(0, n, step, [(x, x * 2) for x in xs])


def with_scalars(n, xs):
    def step(state):
        k, pairs = state
        return k - 1, [(x + total, total + x[0, 0]) for x, total in pairs]

    return iu.while_loop(lambda state: state[0] > 0, step, (n, [(x, x[0, 1]) for x in xs]))[1]


def shrinking(n, xs):
    return iu.fori_loop(0, n, lambda _, xs: [x[x > 9] - 1 for x in xs], [x[x > 0] for x in xs[:18]])


def branch_in_loop(n, xs):
    def step(i, xs):
        return iu.cond(i % 2 == 1, lambda xs: [x[::-1] + 1 for x in xs], lambda xs: xs, xs)

    return iu.fori_loop(0, n, step, xs)


PROGRAMS = independent, counted, neighbours, swapped, with_scalars, shrinking, branch_in_loop


@pytest.mark.parametrize("program", PROGRAMS)
def test_results(program):
    arrays = make_arrays(COUNT)
    compiled = iu.jit(program)
    for trips in 0, 1, 3:
        assert_same(compiled(trips, arrays), run_in_python(program, trips, arrays))


@pytest.mark.parametrize("program", [independent, neighbours, swapped, branch_in_loop])
def test_frees_are_linear_in_the_carries(program):
    def count_comparisons(count):
        text = iu.jit(program).lower(1, make_arrays(count)).as_text("bufferize")
        assert "dealloc_helper" not in text
        return text.count("arith.cmpi")

    assert count_comparisons(24) <= 4 * count_comparisons(6)


def test_no_function_takes_all_the_arrays():
    text = iu.jit(independent).lower(1, make_arrays(120)).as_text("outline")
    assert max(line.count("memref<") for line in re.findall(r".*(?:call|scf.for) .*", text)) < 16


def test_failure_in_a_late_part():
    compiled = iu.jit(lambda i, xs: iu.fori_loop(0, 2, lambda _, xs: [x + x[i] for x in xs], xs))
    arrays = [ramp(3, 3) for _ in range(COUNT)] + [ramp(2, 3)]
    with pytest.raises(IndexError, match="index 2 is out of bounds for axis 0 with size 2"):
        compiled(2, arrays)
    assert_same(compiled(1, arrays), [(x + x[1]) + 2 * x[1] for x in arrays])
