"""Strided arguments are read, and donated ones updated, where they lie."""

import numpy as np
import pytest
from agreement import assert_same, ramp
from buffers import find_buffers, find_dense_work
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from plain_control import run_in_python

import indexed_update as iu

# Smaller arrays are copied.
SHAPE = ROWS, COLUMNS = 70, 45
IDS = np.array([3, 41, 3, -1, 0])

# Each takes a base of (2 * ROWS, 3 * COLUMNS), and gives a view of `SHAPE`.
VIEWS = {
    "fortran": lambda x: x.reshape(-1)[: ROWS * COLUMNS].reshape(COLUMNS, ROWS).T,
    "columns": lambda x: x[:ROWS, 7 : 7 + COLUMNS],
    "steps": lambda x: x[1::2, 2::3],
    "rows_reversed": lambda x: x[ROWS:0:-1, :COLUMNS],
    "reversed": lambda x: x[::-2, ::-1][:, :COLUMNS],
    "transposed_slice": lambda x: x[: 2 * COLUMNS : 2, 5 : 5 + ROWS].T,
}
BROADCASTS = {
    "row": lambda x: np.broadcast_to(x[0, :COLUMNS], SHAPE),
    "column": lambda x: np.broadcast_to(x[:ROWS, :1], SHAPE),
    "number": lambda x: np.broadcast_to(x[0, 0], SHAPE),
    "windows": lambda x: sliding_window_view(x[0], COLUMNS)[:ROWS],
}
ALL = VIEWS | BROADCASTS


def make_base(dtype=np.float32):
    return np.random.default_rng(0).normal(0, 9, (2 * ROWS, 3 * COLUMNS)).astype(dtype)


def read_parts(x, ids):
    def add_row(i, total):
        return total + x[ids[i]]

    return (
        x[ids],
        x[:, ids],
        x[ids, ids[::-1]],
        x[5:1:-1, None, 2],
        x.reshape(-1)[ids * 50],
        iu.fori_loop(0, len(ids), add_row, x[0] * 0),
    )


def update_parts(x, ids):
    def swap(i, x):
        return iu.at(iu.at(x)[ids[i]].set(x[i]))[i].set(x[ids[i]])

    def mark(state):
        i, x = state
        return i + 1, iu.cond(ids[i] > 2, lambda: iu.at(x)[i, ids[i]].set(7), lambda: x)

    x[ids] = x[ids[::-1]]
    x[:, ids] *= 2
    x.T[1] = x[:, 2]
    x.flat[ids * 50] = 5
    x[...] = iu.fori_loop(0, len(ids), swap, x)
    x[...] = iu.while_loop(lambda state: state[0] < len(ids), mark, (0, x))[1]
    return x


def check_update(program, view, dtype=np.float32):
    """The result is the view itself, and the rest of its base stays as it was."""
    base, wanted = make_base(dtype), make_base(dtype)
    view(wanted)[...] = run_in_python(program, view(wanted), IDS)
    compiled, x = iu.jit(program, donate_argnums=0), view(base)
    assert compiled(x, IDS) is x
    assert_same(base, wanted)
    return compiled.lower(x, IDS).copies()


def make_huge(dtype=np.float32):
    """A broadcast that no memory could hold a copy of."""
    return np.broadcast_to(np.arange(COLUMNS, dtype=dtype), (10**13, COLUMNS))


@pytest.mark.parametrize("name", ALL)
def test_reads(name):
    x, compiled = ALL[name](make_base()), iu.jit(read_parts)
    assert_same(compiled(x, IDS), run_in_python(read_parts, x, IDS))
    lowered = compiled.lower(x, IDS)
    assert "iu.layout" in lowered.as_text()
    assert lowered.copies() == []


@pytest.mark.parametrize("name", VIEWS)
def test_updates(name):
    assert check_update(update_parts, VIEWS[name]) == []


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16, np.complex128])
def test_dtypes(dtype):
    def program(x, ids):
        x[ids] = x[ids[::-1]]
        x[:, 1] = x[:, 2]
        return x

    for name in "fortran", "reversed":
        assert check_update(program, VIEWS[name], dtype) == []


@pytest.mark.parametrize("name", ["fortran", "columns", "reversed", "column"])
@pytest.mark.parametrize(
    "program",
    [
        lambda x: x.sum(),
        lambda x: x.max(),
        lambda x: np.tanh(x).sum(axis=0),
        lambda x: np.cumsum(np.exp(x / 9), axis=1),
        lambda x: x @ x[:9].T,
        lambda x: (x[x > 0], x.argmax()),
    ],
    ids=["sum", "max", "column_sums", "scan", "product", "mask"],
)
def test_bits_do_not_depend_on_the_layout(program, name):
    x, compiled = ALL[name](make_base()), iu.jit(program)
    assert_same(compiled(x), compiled(np.ascontiguousarray(x)))


@pytest.mark.parametrize("name", ["fortran", "columns", "reversed"])
def test_dense_update(name):
    def program(x, _):
        x *= 2
        return x

    assert check_update(program, VIEWS[name]) == []


def test_much_use_repays_a_copy():
    def program(x, _):
        return iu.fori_loop(0, 9, lambda i, x: iu.at(x)[1:].add(x[0] * 2), x)

    (copy,) = check_update(program, VIEWS["steps"])
    assert (copy.shape, copy.in_loop) == (SHAPE, False)
    assert "used often enough" in copy.reason
    assert check_update(program, VIEWS["columns"]) == []


@pytest.mark.parametrize(
    "program",
    [
        lambda x: x,
        lambda x: x.reshape(COLUMNS, ROWS),
        lambda x: iu.fori_loop(0, 3, lambda i, x: x[::-1] + 1, x),
        lambda x: iu.cond(x[0, 0] > 0, lambda: x, lambda: x + 1)[IDS],
    ],
    ids=["returned", "reshaped", "carried", "chosen"],
)
@pytest.mark.parametrize("donated", [(), 0])
def test_ops_that_need_row_major_order(program, donated):
    x = VIEWS["transposed_slice"](make_base())
    wanted = run_in_python(program, x)
    found = iu.jit(program, donate_argnums=donated)(x)
    assert_same(found, wanted)
    assert donated == 0 or not np.shares_memory(found, x)


def test_result_of_another_dtype_keeps_the_strides():
    x = VIEWS["reversed"](make_base(np.int32))
    wanted = x.astype(np.uint32)
    assert_same(iu.jit(lambda x: x.astype(np.uint32), donate_argnums=0)(x), wanted)


def test_one_program_serves_all_offsets_and_steps():
    base, fetch = make_base(), iu.jit(lambda x: x[IDS])
    fetch(base[:ROWS, :COLUMNS])
    (program,) = fetch._programs.values()
    for x in base[1::2, 9 : 9 + COLUMNS], base[::-2, -COLUMNS:]:
        assert_same(fetch(x), x[IDS])
    assert [*fetch._programs.values()] == [program]


def test_small_arrays_share_a_program():
    x, compiled = make_base()[:6, :6], iu.jit(lambda x: x[1] + 1)
    for view in x.copy(), x, x[::-1, ::-1]:
        assert_same(compiled(view), view[1] + 1)
    assert len(compiled._programs) == 1


def test_huge_broadcast():
    x, row = make_huge(), np.arange(COLUMNS, dtype=np.float32)
    wanted = np.tile(row, (len(IDS), 1))
    assert_same(iu.jit(lambda x: x[IDS])(x), wanted)
    assert_same(iu.jit(lambda x: x[IDS], donate_argnums=0)(x), wanted)
    assert_same(iu.at(x.T)[:, IDS].get(), wanted.T)
    assert_same(iu.jit(lambda ids: iu.asarray(x)[ids])(IDS), wanted)
    assert_same(iu.grad(lambda w, x: (w * x[IDS]).sum())(row, x), 5 * row)
    assert_same(iu.fori_loop(0, 3, lambda i, y: y + iu.asarray(x)[i], row), 4 * row)


def test_huge_broadcast_in_a_called_function():
    def loss(w, x):
        # Too long to be inlined.
        return sum((w * x[i]).sum() for i in range(60))

    row = np.arange(COLUMNS, dtype=np.float32)
    assert_same(iu.value_and_grad(loss)(row, make_huge())[1], 60 * row)


class Exported:
    """An array of another framework."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack():
    x = as_strided(np.arange(COLUMNS, dtype=np.float32), (10**13, COLUMNS), (0, 4))
    assert_same(iu.jit(lambda x: x[IDS])(Exported(x)), x[IDS])


def add_one(x, ids):
    return iu.at(x)[ids].add(1)


@pytest.mark.parametrize("name", ["fortran", "steps", *BROADCASTS])
def test_read_only_array_is_not_written(name):
    base = make_base()
    x = ALL[name](base)
    x.flags.writeable = False
    assert_same(iu.jit(add_one, donate_argnums=0)(x, IDS), add_one(x.copy(), IDS))
    assert_same(base, make_base())


@pytest.mark.parametrize("strides", [(0, 4), (4, 4), (4, 8), (8, 12)])
def test_array_that_overlaps_itself_is_not_written(strides):
    base = make_base()
    x = as_strided(base, SHAPE, strides)
    found = iu.jit(add_one, donate_argnums=0)(x, IDS)
    assert_same(found, add_one(x.copy(), IDS))
    assert found.flags.c_contiguous
    assert_same(base, make_base())


def test_donated_array_that_overlaps_another():
    def program(x, y):
        x[IDS] = 0
        x[IDS] += y[IDS]

    base, wanted = make_base(), make_base()
    view = VIEWS["transposed_slice"]
    view(wanted)[IDS] = view(wanted)[::-1][IDS]
    iu.jit(program, donate_argnums=0)(view(base), view(base)[::-1])
    assert_same(base, wanted)


def test_arrays_that_cannot_be_addressed():
    records = np.zeros(SHAPE, [("flag", np.int8), ("number", np.float32)])
    records["number"] = x = VIEWS["fortran"](make_base())
    for given in records["number"], x.astype(">f4"):
        assert_same(iu.jit(lambda x: x[IDS])(given), x[IDS])


def test_failure_leaves_a_donated_view_as_it_was():
    base = make_base()
    with pytest.raises(IndexError, match="index 70 is out of bounds"):
        iu.jit(add_one, donate_argnums=0)(VIEWS["steps"](base), np.array([0, ROWS]))
    assert_same(base, make_base())


def set_through_transpose(i, x):
    return iu.at(x.T)[i].set(x.T[i + 1] * 2).T


def assign_through_transpose(i, x):
    x.T[i] = x.T[i + 1] * 2
    return x


def swap_through_transpose(i, x):
    t = x.T
    return iu.at(iu.at(t)[i].set(t[i + 3]))[i + 3].set(t[i]).T


def choose_through_transpose(i, x):
    t = x.T
    return np.where(t[i, 0] > 0, iu.at(t)[i, IDS].add(1), t).T


@pytest.mark.parametrize(
    "step",
    [
        set_through_transpose,
        assign_through_transpose,
        swap_through_transpose,
        choose_through_transpose,
    ],
)
def test_update_through_a_transpose_costs_what_it_touches(step):
    def program(x, _):
        return iu.fori_loop(0, 5, step, x)

    assert check_update(program, VIEWS["fortran"]) == []
    text = iu.jit(program, donate_argnums=0).lower(np.ones(SHAPE), IDS).as_text()
    assert all(size <= ROWS for size, _ in find_buffers(text))


def test_update_through_a_cycle_of_axes():
    def program(x, ids):
        moved = iu.at(x.transpose(1, 2, 0))[ids, :, 1].add(
            x[0, 0], inplace=isinstance(x, iu.Tracer)
        )
        return moved[2], moved.transpose(2, 0, 1)

    x, ids = ramp(4, 5, 6), np.array([1, 1, 4])
    assert_same(iu.jit(program)(x, ids), program(x, ids))


def test_gradient_through_a_transpose_costs_what_it_touches():
    def loss(v, x, is_transposed):
        def step(i, x):
            row = v * x[0, 0]
            return x.T.at[i, :9].set(row).T if is_transposed else x.at[:9, i].set(row)

        return iu.fori_loop(0, 5, step, x)[3, 3]

    x, gradient = ramp(*SHAPE), iu.jit(iu.grad(loss, (0, 1)), static_argnums=2)
    assert_same(gradient(2.0, x, True), gradient(2.0, x, False))
    text = gradient.lower(2.0, x, True).as_text()
    assert not find_dense_work(text, f"(?:{ROWS}x{COLUMNS}|{COLUMNS}x{ROWS})")


def test_math_on_short_rows_in_fortran_order():
    x = np.random.default_rng(0).standard_normal((30_011, 3), np.float32)
    compiled = iu.jit(lambda x: np.tanh(x) + x[0])
    assert compiled(np.asfortranarray(x)).tobytes() == compiled(x).tobytes()


# Short and long, and no multiple of a vector or a tile.
CROSSED_SHAPES = [(3, 30_011), (30_011, 3), (2503, 41), (67, 1013)]


def list_crossed_views(shape, dtype):
    """Their first axis is contiguous: with no gaps, with gaps, and with a negative stride."""
    base = np.random.default_rng(0).normal(0, 30, (shape[1], shape[0] + 2)).astype(dtype).T
    return np.asfortranarray(base[:-2]), base[1:-1], base[2:, ::-1]


@pytest.mark.parametrize("shape", CROSSED_SHAPES)
@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.int64])
def test_map_transposes_in_tiles(shape, dtype):
    def program(x, y):
        return np.maximum(x[:, ::-1], y) - x + x[0]

    compiled, y = iu.jit(program), ramp(*shape).clip(-50, 50).astype(dtype)
    for x in list_crossed_views(shape, dtype):
        assert_same(compiled(x, y), program(x, y))
    assert any("in tiles" in note for k in compiled.lower(x, y).kernels() for note in k.notes)


@pytest.mark.parametrize("shape", CROSSED_SHAPES)
def test_tiles_update_in_place(shape):
    def program(y, x):
        y[1:] -= x[:-1]
        return y

    x = list_crossed_views(shape, np.float32)[2]
    for order in "CF":
        y = np.array(ramp(*shape), np.float32, order=order)
        other = x if order == "C" else x.copy()
        wanted = program(y.copy(), other)
        assert_same(iu.jit(program, donate_argnums=0)(y, other), wanted)


def test_tiles_check_their_indices():
    x, compiled = list_crossed_views((67, 1013), np.float32)[2], iu.jit(lambda x, ids: x[:, ids])
    ids = np.random.default_rng(0).integers(-1013, 1013, 40_001)
    assert_same(compiled(x, ids), x[:, ids])
    for position in 5, -1:
        wrong = ids.copy()
        wrong[position] = 10**12
        with pytest.raises(IndexError, match="out of bounds"):
            compiled(x, wrong)


@pytest.mark.parametrize("shape", CROSSED_SHAPES)
@pytest.mark.parametrize(
    ("program", "dtype"),
    [
        (np.sum, np.float64),
        (lambda x: x.sum(axis=0), np.float32),
        (lambda x: x @ x[0], np.float32),
        (lambda x: x[:, 0] @ x, np.float64),
        (np.max, np.int8),
        (lambda x: x.argmin(axis=0), np.int8),
    ],
    ids=["sum", "column_sums", "matvec", "vecmat", "max", "argmin"],
)
def test_fold_across_the_layout(program, dtype, shape):
    compiled = iu.jit(program)
    for x in list_crossed_views(shape, dtype):
        if program is np.sum:
            # Large terms that cancel make the order of the others show.
            x[0, 0], x[-1, -1] = 1e30, -1e30
        if program is np.max:
            x.clip(max=99, out=x)[-1, -1] = 100
        assert compiled(x).tobytes() == compiled(np.ascontiguousarray(x)).tobytes()


def test_large_buffers_of_a_task_in_a_strip():
    def program(x, v):
        return x - (v @ x)[:, None]

    x, v = ramp(90, 17, 600, dtype=np.float32) % 5, ramp(17, dtype=np.float32)
    compiled = iu.jit(program)
    assert_same(compiled(x, v), program(x, v))
    assert all(kernel.extents[0] is None for kernel in compiled.lower(x, v).kernels())
