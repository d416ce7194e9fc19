"""Functions of JAX's arrays, under its transforms."""

import jax
import numpy as np
import pytest
from jax import numpy as jnp
from jax.test_util import check_grads

import indexed_update as iu

IDS = np.array([3, 0, 3, 1, 4], np.int32)


def pool(xp):
    return lambda x, ids, v: xp.tanh(x.at[ids].add(xp.sin(v) * x[ids]))


wrapped = iu.to_jax(pool(np))


def draw(dtype=np.float32):
    rng = np.random.default_rng(0)
    parts = (rng.normal(size=(n, 2)) + 0.1j * rng.normal(size=(n, 2)) for n in (6, 5))
    return [jnp.asarray(x if np.dtype(dtype).kind == "c" else x.real, dtype) for x in parts]


def assert_close(found, wanted):
    assert jax.tree.structure(found) == jax.tree.structure(wanted)
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(wanted), strict=True):
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-5, strict=True)


def total(f):
    return lambda x, v: (f(x, IDS, v) ** 2).sum()


def scan(f):
    return lambda x, v: jax.lax.scan(lambda x, s: (f(x, IDS, v * s), x[0]), x, jnp.arange(3.0))


TRANSFORMS = {
    "plain": lambda f, x, v: f(x, IDS, v),
    "jit": lambda f, x, v: jax.jit(total(f))(x, v),
    "grad": lambda f, x, v: jax.value_and_grad(total(f), (0, 1))(x, v),
    "jvp": lambda f, x, v: jax.jvp(total(f), (x, v), (x, v)),
    "vmap": lambda f, x, v: jax.vmap(f, (2, 0, None))(
        jnp.stack([x, -x], 2), np.stack([IDS, IDS[::-1]]), v
    ),
    "scan": lambda f, x, v: scan(f)(x, v),
    "grad of scan": lambda f, x, v: jax.grad(lambda v: scan(f)(x, v)[0].sum())(v),
    "hessian": lambda f, x, v: jax.hessian(total(f))(x, v),
    "grad of jvp": lambda f, x, v: jax.grad(lambda x: jax.jvp(total(f), (x, v), (x, v))[1])(x),
    "checkpoint": lambda f, x, v: jax.grad(jax.checkpoint(total(f)))(x, v),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    assert_close(*(TRANSFORMS[name](f, *draw()) for f in (wrapped, pool(jnp))))


@pytest.mark.parametrize("dtype", [np.float64, pytest.param(np.complex128, marks=pytest.mark.slow)])
def test_check_grads(dtype):
    with jax.enable_x64():
        check_grads(
            lambda x, v: wrapped(jnp.asarray(x), IDS, jnp.asarray(v)),
            draw(dtype),
            order=2,
            eps=1e-6,
        )


def test_without_jit():
    with jax.disable_jit():
        assert_close(*(jax.grad(total(f))(*draw()) for f in (wrapped, pool(jnp))))


def test_a_linear_function_can_be_transposed():
    x, v = draw()
    found = jax.linear_transpose(lambda x: iu.to_jax(lambda x, i: x[i])(x, IDS), x)(v)
    assert_close(found, (jnp.zeros_like(x).at[IDS].add(v),))


def test_the_call_has_no_python():
    x, v = draw()
    text = jax.jit(jax.grad(total(wrapped))).lower(x, v).as_text()
    assert "@indexed_update" in text
    assert "callback" not in text


def swap_rows(x, ids):
    def swap(i, x):
        x[[ids[i], ids[i + 1]]] = x[[ids[i + 1], ids[i]]]
        return x

    return iu.fori_loop(0, len(ids) - 1, swap, x)


def descend(x, ids):
    return x - 0.25 * iu.grad(lambda x: (x[ids] ** 2).sum())(x)


@pytest.mark.parametrize(
    ("function", "donated"), [(lambda x, ids: x.at[ids].add(1), ()), (swap_rows, ()), (descend, 0)]
)
def test_donation(function, donated):
    f, start = (
        iu.to_jax(function, donate_argnums=donated),
        np.arange(8000.0, dtype="f4").reshape(-1, 8),
    )
    x, wanted = jnp.array(start) + 0, iu.jit(function)(start, IDS)
    np.testing.assert_array_equal(f(x, IDS), wanted)
    np.testing.assert_array_equal(x, start)
    address, step = x.unsafe_buffer_pointer(), jax.jit(f, donate_argnums=0)
    assert " copy(" not in step.lower(x, IDS).compile().as_text()
    found = step(x, IDS)
    assert found.unsafe_buffer_pointer() == address
    np.testing.assert_array_equal(found, wanted)


def test_a_bad_index():
    x, v = draw()
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"test_to_jax.py:\d+.* index 6 is out of"):
        jax.jit(wrapped)(x, IDS + 2, v).block_until_ready()


def test_a_shape_that_depends_on_data():
    with pytest.raises(TypeError, match="depends on data"):
        iu.to_jax(lambda x: x[x > 0])(jnp.ones(3))
    assert iu.to_jax(lambda x: x[x > 0].sum())(jnp.array([1, -1, 2])) == 3


def test_trees_numbers_and_dtypes():
    table = np.arange(1000.0, dtype="f4")

    def function(state, count, *, scale):
        sums = iu.segment_sum(state["rows"] * scale, state["ids"], len(range(count)))
        return {"sums": sums, "best": sums.argmax(), "read": iu.asarray(table)[state["ids"]]}

    state = {"rows": jnp.array([1, 2, 4], jnp.float16), "ids": jnp.array([1, 0, 1])}
    found = iu.to_jax(function, static_argnums=1)(state, 2, scale=0.5)
    assert {name: (x.tolist(), x.dtype.name) for name, x in found.items()} == {
        "sums": ([1, 2.5], "float16"),
        "best": (1, "int32"),
        "read": ([1, 0, 1], "float32"),
    }


def test_threads_keep_the_order():
    rng = np.random.default_rng(0)
    ids, v = rng.integers(0, 500, 100_000), rng.normal(size=(100_000, 16)).astype("f4")
    np.add.at(wanted := np.zeros((500, 16), "f4"), ids, v)
    np.testing.assert_array_equal(iu.to_jax(lambda v, i: iu.segment_sum(v, i, 500))(v, ids), wanted)


def test_derivatives_see_the_globals_that_results_do():
    scale = 2.0
    f = iu.to_jax(lambda x: x * scale)
    assert f(1.0) == 2
    scale = 3.0
    assert jax.value_and_grad(f)(1.0) == (2, 2)
