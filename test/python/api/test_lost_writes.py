"""An assignment to an argument reaches the caller or a result, or else raises."""

import numpy as np
import pytest
from agreement import assert_same, ramp

import indexed_update as iu

LAYOUTS = {
    "packed": lambda base: base[:4],
    "strided": lambda base: base[::2],
    "transposed": lambda base: base[:4].T,
    "reversed": lambda base: base[:3:-1, ::-1],
    "swapped": lambda base: base[:4].view(">f8"),
}
RETURNS = {
    "nothing": lambda x: None,
    "itself": lambda x: x,
    "sum": lambda x: x.max(),
    "reshaped": lambda x: x[None],
    "transposed": lambda x: (x.T, x[0]),
    "updated": lambda x: iu.at(x)[0].set(-1),
    "another": lambda x: x * 2,
}


@pytest.mark.parametrize("select", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("finish", RETURNS.values(), ids=RETURNS)
def test_assignments_reach_a_donated_array(select, finish):
    def assign(x):
        x[1][2] = 50
        x += 1
        return [finish(x)] if finish(x) is not None else []

    found, wanted = ramp(8, 4), ramp(8, 4)
    assert_same(iu.jit(assign, donate_argnums=0)(select(found)), assign(select(wanted)))
    assert_same(found, wanted)


def exchange(x, y):
    x[...], y[...] = y.copy(), x.copy()


def test_two_donated_arrays():
    compiled, x = iu.jit(exchange, donate_argnums=(0, 1)), ramp(4, 2)
    compiled(x[:, 0], x[:, 1])
    compiled(x[:2], x[2:])
    compiled(x[0, 0, ...], x[0, 1, ...])
    wanted = ramp(4, 2)[[2, 3, 0, 1], ::-1]
    wanted[0] = wanted[0, ::-1].copy()
    assert_same(x, wanted)
    with pytest.raises(ValueError, match="share memory"):
        compiled(x[:3], x[1:])
    assert_same(x, wanted)


def test_donated_array_that_overlaps_another_argument():
    def shift(x, y):
        x[:] = y

    x = np.arange(4)
    iu.jit(shift, donate_argnums=0)(x[1:], x[:-1])
    assert x.tolist() == [0, 0, 1, 2]


def assign(x, y):
    y[0] = 5
    return x


def test_failed_call_writes_nothing_back():
    def fail(x, k):
        x[0] = 9
        return x[k]

    x = ramp(6)
    with pytest.raises(IndexError):
        iu.jit(fail, donate_argnums=0)(x[::2], 3)
    assert_same(x, ramp(6))


def test_inner_call_assigns_to_what_it_is_donated():
    def outer(x):
        iu.jit(assign, donate_argnums=1)(0, x[1:])
        return x

    assert iu.jit(outer)(np.zeros(3)).tolist() == outer(np.zeros(3)).tolist() == [0, 5, 0]


def replace(state):
    state["x"] = state["x"] + 1
    return 0


def drop_loop(x):
    iu.fori_loop(0, 2, lambda i, y: [assign(0, y), y][1], x)
    return x


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: iu.jit(assign)(x, x), "argument 1.*donate it .* or return it"),
        (lambda x: iu.jit(lambda s: assign(s[0], s[1].T))([x, x]), "donate it"),
        (lambda x: iu.jit(lambda x: [x * 2, x.__iadd__(1)][0])(x), "donate it"),
        (lambda x: iu.jit(lambda x: iu.jit(assign)(1, x), donate_argnums=0)(x), "donate it"),
        (lambda x: iu.jit(assign, donate_argnums=1)(1, np.broadcast_to(x, 3)), "can be written"),
        (lambda x: iu.grad(assign)(1.0, x), "return it"),
        (lambda x: iu.fori_loop(0, 2, lambda i, y: assign(y * 2, y), x), "loop carries.*return it"),
        (lambda x: iu.cond(True, assign, assign, 1, x), "operand of `cond`.*return it"),
        (lambda x: iu.jit(drop_loop)(x), "nothing uses its result"),
        (lambda x: iu.jit(replace)({"x": x}), "replaces an item"),
        (lambda x: iu.jit(replace, donate_argnums=0)({"x": x}), "replaces an item"),
    ],
)
def test_lost_write_raises(call, message):
    x = ramp(3)
    with pytest.raises(ValueError, match=rf"lost_writes.py:\d+: .*{message}"):
        call(x)
    assert_same(x, ramp(3))


def test_argument_may_serve_as_scratch_space():
    def scratch(x):
        x[0] = 5
        total = x.sum()
        x[1] = 0
        return total

    assert iu.jit(scratch)(np.ones(3)) == 7


def test_immutable_array_is_never_written():
    x = np.zeros(3)
    members = {"__dlpack__": x.__dlpack__, "__dlpack_device__": x.__dlpack_device__}
    immutable = type("Array", (), {"__module__": "jaxlib._jax", **members})()
    found = iu.jit(lambda x: x.at[0].set(1), donate_argnums=0)(immutable)
    assert (found.tolist(), x.tolist()) == ([1, 0, 0], [0, 0, 0])
