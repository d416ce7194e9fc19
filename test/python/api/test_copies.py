"""An update costs what it touches, and any copy that remains is explained."""

import inspect
import itertools

import numpy as np
import pytest
from agreement import assert_same, ramp
from buffers import find_buffers
from patterns import PATTERNS
from tools import ROOT, Program

import indexed_update as iu


def get_line(text):
    """Returns the number of the caller's first line that holds `text`."""
    lines, first = inspect.getsourcelines(inspect.stack()[1].frame)
    return first + next(i for i, line in enumerate(lines) if text in line)


@pytest.mark.parametrize("name", PATTERNS)
def test_loop_allocates_only_rows_and_only_once(name, tmp_path):
    inputs = ramp(40, 16), ramp(40, 16) / 3, np.random.default_rng(0).integers(0, 40, 50)
    compiled = iu.jit(PATTERNS[name], donate_argnums=(0, 1))
    lowered = compiled.lower(*inputs)
    assert lowered.copies() == []
    assert set(find_buffers(lowered.as_text())) <= {(16, False)}

    wanted = Program(tmp_path, lowered.as_text(), inputs, results=2).run("--reference")
    results = compiled(*inputs)
    assert_same(list(results), wanted)
    assert {x.ctypes.data for x in results} == {x.ctypes.data for x in inputs[:2]}


def test_calls_allocate_nothing(tmp_path):
    text = (ROOT / "benchmarks" / "calls.mlir").read_text()
    assert find_buffers(text) == []
    x, y, rows = ramp(9, 64, dtype="f"), ramp(7, 64, dtype="f"), np.array([3, 1, 1, 6, 0, 2, 5])
    found = Program(tmp_path, text, (x, y, rows), results=2).run()
    for i, j in itertools.pairwise(rows):
        x[i] = np.maximum(x[i], y[j])
        x, y = (y, x) if i < j else (x, y)
    assert_same(found, [x, y])


@pytest.mark.parametrize("steps", range(5))
def test_loop_that_makes_new_arrays_takes_turns_with_its_buffers(steps):
    def step(_, pair):
        return pair[0][::-1] - pair[1], pair[0]

    def leapfrog(now, before, steps):
        return iu.fori_loop(0, steps, step, (now, before))

    pair = wanted = ramp(9), ramp(9) / 3
    compiled = iu.jit(leapfrog, donate_argnums=(0, 1))
    assert find_buffers(compiled.lower(*pair, steps).as_text()) == [(9, False)] * 3
    for i in range(steps):
        wanted = step(i, wanted)
    assert_same(compiled(*map(np.copy, pair), steps), wanted)


def test_temporary_of_varying_size_is_allocated_once():
    def eliminate(k, a):
        factors = a[k + 1 :, k] / a[k, k]
        a = iu.at(a)[k + 1 :].subtract(factors[:, None] * a[k])
        return iu.at(a)[k, k].add(a[k][a[k] > 0].sum())

    a = wanted = ramp(7, 7) + 50 * np.eye(7)
    compiled = iu.jit(lambda a: iu.fori_loop(0, 7, eliminate, a), donate_argnums=0)
    assert not any(in_loop for _, in_loop in find_buffers(compiled.lower(a).as_text()))
    for k in range(7):
        wanted = eliminate(k, wanted)
    assert_same(compiled(a.copy()), wanted, ulps=64)


def splat(grid, u, v, mass):
    fu, fv = np.floor(u), np.floor(v)
    i, j, a, b = fu.astype(np.int32), fv.astype(np.int32), u - fu, v - fv
    grid = iu.at(grid)[i, j].add(mass * (1 - a) * (1 - b))
    grid = iu.at(grid)[i + 1, j].add(mass * a * (1 - b))
    grid = iu.at(grid)[i, j + 1].add(mass * (1 - a) * b)
    return iu.at(grid)[i + 1, j + 1].add(mass * a * b)


def pass_messages(x, src, dst, w):
    return iu.at(np.zeros_like(x))[dst].add(x[src] * w[:, None])


def count_bins(x):
    return iu.at(np.zeros(256, np.int32))[(x * 256).astype(np.int32)].add(1)


def shift_and_scale(x):
    return iu.at(x)[1:].set(x[:-1] * 2)


RNG = np.random.default_rng(0)
UNIT = RNG.random((3, 70_000), np.float32)
EDGES = RNG.integers(0, 500, (2, 70_000))


@pytest.mark.parametrize(
    ("function", "inputs", "sizes"),
    [
        (pass_messages, (ramp(500, 16, dtype="f"), *EDGES, UNIT[0]), [500 * 16]),
        (count_bins, (UNIT[0],), [256]),
        (splat, (ramp(32, 32, dtype="f"), *UNIT * 30), []),
        (lambda x: iu.at(x)[x < 0.5].set(0), (UNIT[0],), []),
        (lambda x, v: iu.at(x)[:].set(x[:] * 2 + v), (UNIT[0], UNIT[1]), []),
        (shift_and_scale, (UNIT.T.copy(),), []),
        (lambda x, i: iu.at(x)[i].add(1), (ramp(256), EDGES[0].astype(np.uint8)), []),
        (lambda x, i: x[i], (ramp(500), EDGES[0].astype(np.uint32)), [70_000]),
        (lambda x, i: (x[i] * x[i]).max(axis=1), (ramp(500, 16), EDGES[0]), [70_000]),
    ],
)
def test_fused_program_allocates_only_its_result(function, inputs, sizes):
    """Outside `jit` each step is a program of its own, so nothing fuses."""
    compiled = iu.jit(function, donate_argnums=0)
    assert [size for size, _ in find_buffers(compiled.lower(*inputs).as_text())] == sizes
    assert_same(compiled(*map(np.copy, inputs)), function(*inputs))


@pytest.mark.parametrize("axis", [0, 1])
def test_overlapping_move_runs_in_the_safe_direction(axis, threads):
    def move(x, source, target):
        before = (slice(None),) * axis
        return x.at[*before, iu.ds(target, 290)].add(x[*before, iu.ds(source, 290)])

    threads(3)
    x, compiled = ramp(300, 300), iu.jit(move, donate_argnums=0)
    assert find_buffers(compiled.lower(x, 0, 0).as_text()) == []
    for source, target in [(0, 1), (1, 0), (4, 4), (0, 10), (10, 3)]:
        wanted = x.copy()
        view = np.moveaxis(wanted, axis, 0)
        view[target : target + 290] += view[source : source + 290].copy()
        assert_same(compiled(x.copy(), source, target), wanted)


def test_constant_is_filled_again():
    def mark(i, j):
        zeros = np.zeros(1000)
        return iu.at(zeros)[i].set(1, inplace=True), iu.at(zeros)[j].set(2, inplace=True)

    assert iu.jit(mark).lower(3, 4).copies() == []
    assert_same(iu.jit(mark)(3, 4), (np.eye(1000)[3], 2 * np.eye(1000)[4]))


def test_copy_in_a_loop_is_explained():
    def smooth(x):
        def step(i, x):
            new = x.at[i].set(0)
            return new.at[:].add(x[new.argmax()] * x[(new > 0) * 1])

        return iu.fori_loop(0, 3, step, x)

    (copy,) = iu.jit(smooth, donate_argnums=0).lower(ramp(100)).copies()
    assert copy == iu.Copy(
        location=(__file__, get_line("new = x.at")),
        shape=(100,),
        nbytes=800,
        reason="its old value is used later",
        forced_by=(__file__, get_line("return new.at")),
        in_loop=True,
        loop=(__file__, get_line("return iu.fori_loop")),
    )
    assert str(copy) == (
        f"{copy.location}: copies an array of shape (100,) (800 bytes) in the "
        f"loop at {copy.loop}, since its old value is used later (see {copy.forced_by})"
    )


def test_copy_is_made_only_in_the_branch_that_needs_it():
    def search(x, best):
        def step(i, pair):
            x = pair[0].at[i].add(1)
            kept = np.where(i == 2, x, pair[1])
            return x, kept

        return iu.fori_loop(0, 4, step, (x, best))

    compiled = iu.jit(search, donate_argnums=(0, 1))
    (copy,) = compiled.lower(ramp(4), ramp(4)).copies()
    assert copy.location.line == get_line("kept = np.where")
    assert_same(compiled(np.zeros(4), np.zeros(4)), (np.ones(4), np.array([1.0, 1, 1, 0])))


def test_return_is_named_as_the_cause():
    def back_up(x):
        y = x.at[0].set(1)
        return y, x

    (copy,) = iu.jit(back_up, donate_argnums=0).lower(ramp(4)).copies()
    assert copy.reason == "its old value is returned"
    assert copy.forced_by.line == get_line("return y, x")


def test_missing_donation_is_explained():
    def clear(i, table):
        return table.at[i].set(0)

    (copy,) = iu.jit(clear).lower(1, table=ramp(4, 2)).copies()
    assert (copy.reason, copy.in_loop) == ("argument 'table' is not donated", False)
    assert iu.jit(clear, donate_argnames="table").lower(1, table=ramp(4, 2)).copies() == []


def test_inplace_names_both_lines():
    def both(x):
        y = x.at[0].set(1, inplace=True)
        z = x.at[1].set(2)
        return y, z

    with pytest.raises(ValueError, match="inplace") as error:
        iu.jit(both, donate_argnums=0)(ramp(4))
    assert str(error.value) == (
        f"{__file__}:{get_line('y = x.at')}: this update is marked 'inplace', but copies "
        "tensor<4xf64> (32 bytes), since its old value is used later\n"
        f"{__file__}:{get_line('z = x.at')}: this forces the copy"
    )


def test_inplace_allows_a_temporary_of_the_selection():
    def swap(x, i, j):
        return x.at[i].set(x[j], inplace=True).at[j].set(x[i], inplace=True)

    x = ramp(4, 3)
    assert_same(iu.jit(swap, donate_argnums=0)(x.copy(), 0, 2), x[[2, 1, 0, 3]])


def test_inplace_does_not_bind_derivatives():
    """The gradient needs the old value, which the function itself does not."""

    def loss(x):
        return (x.at[0].add((x * x).sum(), inplace=True) ** 2).sum()

    x = np.array([1.0, 2])
    assert iu.jit(loss, donate_argnums=0)(x.copy()) == 40
    assert_same(iu.jit(iu.grad(loss))(x), np.array([36.0, 52]))


def test_long_chain_of_updates():
    def chain(x, ids, v):
        for k in range(60):
            x = iu.at(x)[ids + k % 7].add(x[ids] * v)
            x = np.where(x[k % 9, 0] > 0, iu.at(x)[ids[k % 4]].set(x[k % 9] - 1), x)
        return x

    inputs = ramp(12, 8), np.array([1, 5, 1, 0]), ramp(4, 8) / 100
    compiled = iu.jit(chain, donate_argnums=0)
    assert_same(compiled(*map(np.copy, inputs)), chain(*inputs))
    with pytest.raises(IndexError, match="index 12 is out of bounds"):
        compiled(inputs[0], np.array([1, 6, 1, 0]), inputs[2])
