"""Which traced arrays share their elements, and what a write through one costs."""

import numpy as np
import pytest
from agreement import assert_same, check, ramp

import indexed_update as iu

VIEWS = [
    *("x[1]", "x[k]", "x[:, k, ::-2]", "x[k:]", "x[None, ..., 0]", "x[1, 2, 3, ...]"),
    *("x.reshape(6, 4)", "x[1].ravel()", "x[:, 1:].reshape(2, 8)", "x[:, :, ::2].reshape(-1)"),
    *("x.T", "x.swapaxes(0, 1)[k]", "np.moveaxis(x, 0, -1)", "x.T.reshape(2, 2, 3, 2)"),
    *(
        "np.flip(x)",
        "np.flipud(x)[k:][0]",
        "np.fliplr(x)",
        "x[:1].squeeze()",
        "np.expand_dims(x, 1)",
    ),
    *("x.real", "x.imag", "x.imag[1].T", "x.astype(complex, copy=False)", "iu.asarray(x)"),
    *("next(iter(x))", "next(reversed(x))", "np.add(x[0], 1, out=x[1])"),
]
COPIES = [
    *("x[[0, 1]]", "x[:, [k]]", "x[np.array(1)]", "x.copy()", "np.copy(x)", "x.flatten()"),
    *("x.T.reshape(-1)", "x[:, 1:].ravel()", "x.ravel()[::2].ravel()", "x.flat[2:]", "+x"),
    *("x.astype(complex)", "x.conj()", "iu.at(x)[0].get()", "iu.at(x)[0].add(1)", "x[0, 0, 0]"),
    *("(x.T + 1).T.reshape(-1)", "iu.stop_gradient(x)"),
]


def define(source):
    names = {"np": np, "iu": iu}
    exec(source, names)
    return names["function"]


@pytest.mark.parametrize("expression", VIEWS + COPIES)
def test_write_shows_on_both_sides_as_in_numpy(expression):
    function = define(f"""
def function(x, k):
    y = {expression}
    y += 10
    before = x.copy()
    x *= 2
    return x, y, before""")
    x = ramp(2, 3, 4) + 1j * ramp(24).reshape(2, 3, 4)[::-1]
    check(function, x, 1)
    plain = x.copy()
    assert np.shares_memory(function(plain, 1)[1], plain) == (expression in VIEWS)


def test_flat_and_parts_can_be_assigned():
    def assign(x, ids):
        x.T.flat[ids] = [1, 2]
        x.flat[::5] += 1
        x.real, x.imag = x.imag, 3
        x.imag *= x.real
        np.add.at(x.imag, (ids % 3, 0), 1)
        x[0].flat = [7, 8, 9]
        x[1, 2:].fill(4)
        return x

    check(assign, ramp(3, 4) * (1 + 2j), np.array([1, 7, 10]))


def test_scalars_are_immutable_and_arrays_of_rank_0_are_not():
    def add(scalar, array):
        names = [scalar, array, iu.zeros(()), array + 1, np.where(True, scalar, 0)]
        for name in names:
            name += 1
        return names

    check(add, np.float32(1), np.array(2.0))


def test_view_keeps_the_index_that_made_it():
    def select(x, k):
        rows = x[k:]
        k += 1
        x[...] = x * 2
        return rows, k

    check(select, ramp(4, 2), np.array(1))


def test_index_is_checked_against_the_view():
    def assign(x, k):
        x[2:5][k] = 9
        return x

    for k in (-3, 2):
        check(assign, ramp(8), k)
    for k in (-4, 3):
        with pytest.raises(IndexError, match=f"index {k} is out of bounds for axis 0 with size 3"):
            iu.jit(assign)(ramp(8), k)


def test_views_in_a_loop_body_and_under_grad():
    def sweep(i, x):
        row, before = x[i], x[i - 1]
        row[1:] *= before[:-1]
        x.T[0][i] += 1
        return x

    def plain(x):
        for i in (1, 2):
            sweep(i, x)
        return x

    x = ramp(3, 4)
    assert_same(iu.fori_loop(1, 3, sweep, x), plain(x.copy()))
    wanted = [(plain(x + step) - plain(x.copy())).sum() for step in np.eye(12).reshape(12, 3, 4)]
    found = iu.grad(lambda x: iu.fori_loop(1, 3, sweep, x).sum())(x)
    assert_same(found, np.reshape(wanted, (3, 4)))


def test_gradient_through_an_empty_view_in_a_branch():
    def assign(x, k):
        x[:-1, ::-1][:, :k] = 5
        return x

    def loss(x, k):
        return iu.fori_loop(
            0, 2, lambda i, x: iu.cond(k > 0, lambda x: assign(x, k + i), np.copy, x), x
        ).sum()

    assert_same(iu.jit(iu.grad(loss))(ramp(1, 11), 3), np.ones((1, 11)))


def test_view_that_a_loop_body_reads_is_current():
    def function(x):
        head = x[:2]
        x += 1
        total = iu.fori_loop(0, 2, lambda i, total: total + iu.asarray(head)[i] + head.sum(), 0.0)
        return total + head

    check(function, ramp(4))


@pytest.mark.parametrize(
    ("body", "exception", "message"),
    [
        ("np.broadcast_to(x, (2, 3, 4))[0].T[0] += 1", ValueError, "broadcast"),
        ("np.add.at(np.broadcast_to(x, (3, 4)), 0, 1)", ValueError, "broadcast"),
        ("x.imag[0] = 1", ValueError, "imaginary"),
        ("np.broadcast_to(x, (3, 4)).__ipow__(2)", ValueError, "broadcast"),
        ("x[0, 0][...] = 1", TypeError, "scalar"),
        ("iu.fori_loop(0, 2, lambda i, y: x[0].__iadd__(y), x[1])", TypeError, "outside this loop"),
        ("iu.while_loop(lambda y: y.__iadd__(1).sum() < 0, abs, x)", ValueError, "test of a loop"),
        ("iu.fori_loop(0, 2, lambda i, s: (s[0].__iadd__(s[1]),) * 2, (x, x))", ValueError, "copy"),
    ],
)
def test_refused_writes(body, exception, message):
    with pytest.raises(exception, match=f"^<string>:2: .*{message}"):
        iu.jit(define(f"def function(x):\n    {body}\n    return x"))(ramp(3, 4))


def test_unknown_layout_is_refused_only_if_a_write_would_show_it():
    def flatten(x):
        flat = x.reshape(-1)
        flat[0] = 9
        return flat

    def both(x):
        return flatten(x), x

    x = ramp(3, 4).T
    check(flatten, x)
    check(lambda x: both(x.copy()), x)
    with pytest.raises(ValueError, match=r"memory layout.*`x.copy\(\)`"):
        iu.jit(both)(x)


@pytest.mark.parametrize(
    "statement",
    [
        *("x[k][3] = 1", "x[2:][k] *= 2", "x.T[k][1:3] += 1", "x[::-1].T[ids, k] = 1"),
        *("np.add.at(x.reshape(-1), ids, 1)", "x.flat[k] = 1", "np.negative(x[k], out=x[0])"),
        *("x[2:].reshape(-1)[ids] = 1", "x.T.flat[ids] = 1", "x[k:][1] = 1"),
    ],
)
def test_write_through_a_view_is_in_place(statement):
    function = define(f"def function(x, k, ids):\n    {statement}\n    return x")
    compiled, x, indices = iu.jit(function, donate_argnums=0), ramp(40, 30), (2, np.array([4, 9]))
    assert compiled.lower(x, *indices).copies() == []
    assert compiled(x, *indices) is x
    assert_same(x, function(ramp(40, 30), *indices))
