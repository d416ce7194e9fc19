"""The rules of differentiation, and the Python functions that reach them."""

import ml_dtypes
import numpy as np
import pytest
from agreement import assert_same, ramp
from differences import assert_close, differentiate, dot

import indexed_update as iu
from indexed_update._core.formulas import FORMULAS


def draw(like):
    """Returns a direction, which is complex if `like` is."""
    real, imaginary = np.random.default_rng(np.size(like)).uniform(-1, 1, (2, *np.shape(like)))
    return real + 1j * imaginary if np.iscomplexobj(like) else real


def check(function, *point):
    """Holds both modes, and forward over reverse, against differences of the compiled function."""
    compiled = iu.jit(lambda *x: [function(*x)])
    t, w = [draw(x) for x in point], draw(compiled(*point)[0])
    (wanted,) = differentiate(compiled, point, t)
    assert_close([iu.jvp(function, point, t)[1]], [wanted])

    gradient = iu.jit(lambda *x: iu.vjp(function, *x)[1](w))
    assert_close([dot(gradient(*point), t).real], [dot([w], [wanted]).real])
    assert_close(iu.jvp(gradient, point, t)[1], differentiate(gradient, point, t))


def get_gradient(function, *arguments):
    """Returns the gradients of the sum, by the float arguments."""
    floats = tuple(i for i, x in enumerate(arguments) if np.asarray(x).dtype.kind not in "biu")
    return iu.grad(lambda *x: function(*x).sum(), floats)(*arguments)


def by_name(ufuncs):
    return pytest.mark.parametrize("ufunc", ufuncs, ids=lambda ufunc: ufunc.__name__)


@by_name([f for f in FORMULAS if f"{'d' * f.nin}->d" in f.types])
def test_real_ufunc(ufunc):
    x, y = np.array([0.31, 0.77, -0.43, 0.93]), np.array([0.58, 0.21, 0.35, -0.27])
    if ufunc.__name__.startswith(("log", "sqrt", "power", "float_power", "arccosh")):
        x = np.abs(x) + 1
    check(ufunc, *(x, y)[: ufunc.nin])


COMPLEX_UFUNCS = [np.absolute, np.add, np.conjugate, np.cos, np.divide, np.exp, np.log, np.multiply]
COMPLEX_UFUNCS += [np.negative, np.power, np.reciprocal, np.sin, np.sqrt, np.tan, np.tanh]


@by_name(COMPLEX_UFUNCS)
def test_complex_ufunc(ufunc):
    z = np.array([[0.3 + 0.9j, -0.7 + 0.2j], [0.5 - 0.1j, 0.2 - 0.6j]])
    check(ufunc, *z[: ufunc.nin])


IDS = np.array([2, 0, 2, 2])
FUNCTIONS = {
    "broadcast": lambda x: x[:, None] * x[None, :, :1] + x[0, 0],
    "transpose": lambda x: np.sin(x.T.reshape(2, -1)),
    "stack": lambda x: np.stack([x[0], x[1] * x[2]], axis=1),
    "concatenate": lambda x: np.concatenate([x * x, x[x[:, 0] > 0]]),
    "batched product": lambda x: x.reshape(2, 2, 3) @ x.reshape(1, 3, 4),
    "vector product": lambda x: x[0] @ x.T @ x[:, 0],
    "reductions": lambda x: x.max(0).sum() * x.min() + x.prod(1, keepdims=True) * x.mean(),
    "cumsum": lambda x: np.cumsum(x, axis=1) ** 3,
    "argmax": lambda x: np.take_along_axis(x, x.argmax(1)[:, None], 1) ** 2,
    "clip": lambda x: np.clip(x * x, 0.2, x[0, 0] + 2),
    "mask": lambda x: (x[x > 0] ** 2).reshape(1, -1),
    "parts": lambda x: (x[0] + 1j * x[1]).imag * np.exp(1j * x[2]).real,
    "complex updates": lambda x: (x * 1j).at[IDS].multiply(x[0] + 1j).at[IDS].divide(x[1] - 2j),
    "powers": lambda x: (x * x + 1).at[IDS].power(x[1]),
    "apply that reads": lambda x: x.at[IDS].apply(lambda old: old * x[(old > 0) * 1, 2]),
    "apply that loops": lambda x: x.at[1].apply(
        lambda old: iu.fori_loop(0, 3, lambda _, y: np.sin(y * old), old)
    ),
    "scan": lambda x: iu.scan(lambda h, row: (np.tanh(h * row), h @ row), x[0], x, reverse=True)[1],
    "shrinking carry": lambda x: iu.fori_loop(0, 2, lambda _, y: np.sin(y[y > y.min()]), x.ravel()),
    "long while": lambda x: iu.while_loop(
        lambda s: s[0] < 37, lambda s: (s[0] + 1, np.cos(s[1] * x)), (0, x)
    )[1],
    "dense use of each version": lambda x: iu.fori_loop(
        0, 5, lambda i, y: y.at[i % 3].set(np.tanh(y.T @ y[:, 0])).at[0, IDS].add(y.sum() / 9), x
    ),
    "empty loop": lambda x: iu.fori_loop(3, 1, lambda _, y: y * y, x * x),
    "unused": lambda x: iu.ones(2),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    check(FUNCTIONS[name], np.random.default_rng(1).uniform(-1, 1, (3, 4)))


def test_ties_split_evenly():
    x, v = np.array([5.0, 1, 7]), np.array([5.0, 5, 2, 2, 0])
    found = get_gradient(lambda x, k, v: x.at[k].max(v), x, np.array([0, 0, 1, 1, 2]), v)
    assert_same(found, (np.array([1 / 3, 0, 1]), np.array([1 / 3, 1 / 3, 0.5, 0.5, 0])))
    assert_same(get_gradient(np.min, v[:4]), (np.array([0, 0, 0.5, 0.5]),))
    assert_same(get_gradient(np.max, np.full(2, -np.inf)), (np.array([0.5, 0.5]),))
    assert_same(get_gradient(np.max, np.array([1, np.nan])), (np.array([0.0, 1]),))
    assert_same(get_gradient(np.maximum, v[:2], 5.0), (np.array([0.5, 0.5]), 1.0))


def test_dropped_points_have_no_gradient():
    def divide(x, k, v):
        return x.at[k].divide(v, mode="drop")

    found = get_gradient(divide, np.array([6.0]), np.array([0, 9, 0]), np.array([2.0, 0, 3]))
    assert_close(found, (np.array([1 / 6]), np.array([-0.5, 0, -1 / 3])), tolerance=1e-15)


def test_special_points():
    assert_same(get_gradient(np.abs, np.array([0.0, -2])), (np.array([0.0, -1]),))
    assert_same(get_gradient(np.power, np.zeros(2), np.array([0.0, 3])), (np.zeros(2),) * 2)
    assert_same(get_gradient(np.prod, np.array([0.0, 2, 3])), (np.array([6.0, 0, 0]),))


@pytest.mark.parametrize(("dtype", "large"), [(np.float32, 2.0**100), (np.float64, 2.0**900)])
def test_squares_do_not_overflow(dtype, large):
    x = np.array([large, 1 / large], dtype)
    assert_same(get_gradient(np.arctan2, x, x), (0.5 / x, -0.5 / x))
    assert_same(get_gradient(np.arcsinh, x), (np.array([1 / large, 1], dtype),))
    assert_same(get_gradient(np.arccosh, x[:1]), (x[1:],))


def test_complex_convention_is_that_of_jax():
    assert iu.grad(lambda z: z.real**2 + z.imag**2)(3 + 4j) == 6 - 8j
    assert iu.grad(lambda z: z * z, holomorphic=True)(3 + 4j) == 6 + 8j


def test_assignment():
    def loss(x, k, v):
        x[k] = v
        x[k] += x[0]
        x[0] *= 3
        return x

    x = np.ones(3)
    assert_same(
        get_gradient(loss, x, np.array([1, 1]), np.ones(2)), (np.array([4.0, 0, 1]), np.eye(2)[1])
    )
    assert_same(x, np.ones(3))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_accumulates_in_single(dtype):
    x, ids = np.zeros((2, 3), dtype), np.zeros(4096, np.int32)
    wanted = np.array([[4096] * 3, [0] * 3], dtype)
    assert_same(iu.at(x)[ids].add(1, accumulate=np.float32), wanted)
    assert_same(get_gradient(lambda x: x[ids].astype(np.float32), x), (wanted,))
    scale = iu.grad(lambda v, k: iu.ones(512, dtype).at[k].multiply(v).sum())
    assert scale(dtype(1), np.arange(512)) == 512
    twice = iu.grad(lambda x: x.at[ids[:3]].multiply(2, accumulate=np.float32).sum())(x)
    assert_same(twice, np.array([[8] * 3, [1] * 3], dtype))


def test_trees_and_aux():
    def loss(scale, parameters, *, name):
        y = (parameters["w"] * parameters["b"][0]).sum() * scale
        return y, {"name": name, "count": (parameters["w"] > 0).sum(), "log": np.log(y * 0)}

    parameters = {"w": np.ones(2, np.float32), "b": [np.float32(3)]}
    wanted = {"w": np.full(2, 6, np.float32), "b": [np.float32(4)]}
    aux = {"name": 7, "count": np.int64(2), "log": np.float32(-np.inf)}
    both = iu.value_and_grad(loss, argnums=1, has_aux=True)
    for function in (both, iu.jit(both)):
        assert_same(function(2, parameters, name=7), ((np.float32(12), aux), wanted))
    assert_same(iu.grad(loss, -1, has_aux=True)(2, parameters, name=7), (wanted, aux))


def test_other_arguments_stay_as_they_are():
    def loss(x, how, count):
        return {"sum": np.sum, "mean": np.mean}[how](x[:count]) if count else 0.0

    assert_same(iu.grad(loss)(np.ones(3), "mean", 2), np.array([0.5, 0.5, 0]))


def test_pullback_keeps_its_point():
    x = np.array([1.0, 2])
    (y, count), pull_back, aux = iu.vjp(lambda x: ((x * x, x.argmax()), x[0]), x, has_aux=True)
    x[:] = 0
    assert_same((y, count, aux), (np.array([1.0, 4]), 1, 1.0))
    assert_same(pull_back((np.ones(2), 0)), (np.array([2.0, 4]),))


@pytest.mark.parametrize("size", [5, 500])
def test_pullback_is_that_of_the_call_that_gave_the_output(size):
    random, weights = np.random.default_rng(0), ramp(size)
    y, pull_back = iu.vjp(lambda x: x * random.random(size) * weights, np.ones(size))
    weights[:] = 0
    for call in (pull_back, iu.jit(pull_back)):
        assert_same(call(np.ones(size)), (y,))


def test_pullback_of_derivatives_and_masks():
    inner = iu.grad(lambda x: (x**3).sum())
    y, pull_back = iu.vjp(lambda x, n: inner(x)[x >= 1] * n, np.array([1, 0.5, 2]), 2.0)
    assert_same(y, np.array([6.0, 24]))
    assert_same(pull_back(np.ones(2)), (np.array([12.0, 0, 24]), 15.0))
    with pytest.raises(OverflowError, match="int8"):
        iu.vjp(lambda n: n * iu.asarray(n, np.int8), 300.0)


def test_pullback_in_a_loop():
    def jacobian(x):
        _, pull_back = iu.vjp(np.cumsum, x)
        return iu.scan(lambda _, row: (0, pull_back(row)[0]), 0, np.eye(3))[1]

    assert_same(iu.jit(jacobian)(np.ones(3)), np.tri(3))


def test_gradient_in_a_loop():
    def descend(x, goal):
        return iu.fori_loop(0, 2, lambda _, x: x - iu.grad(lambda y: (y - goal) ** 2)(x) / 4, x)

    assert iu.jit(descend)(0.0, 8.0) == 6
    assert iu.grad(descend, (0, 1))(0.0, 8.0) == (0.25, 0.75)


def test_nested_derivatives_keep_their_variables_apart():
    assert iu.grad(lambda x: x * iu.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert iu.grad(iu.grad(iu.grad(lambda x: x**4)))(2.0) == 48


def test_stop_gradient():
    def cube(x):
        return x * x * iu.stop_gradient({"x": x})["x"]

    assert (iu.jit(cube)(2.0), iu.grad(cube)(2.0), iu.grad(iu.grad(cube))(2.0)) == (8, 8, 4)
    assert iu.jvp(cube, (2.0,), (1.0,)) == (8, 8)
    assert iu.stop_gradient(3) == 3


def test_gradient_sees_changed_globals():
    weights, factor = np.arange(300.0), [1]
    gradient = iu.grad(lambda x: (x * weights).sum() * factor[0])
    assert gradient(1.0) == 44850
    weights[0] = 150
    assert gradient(1.0) == 45000
    factor[0] = 2
    assert gradient(1.0) == 90000


def test_bad_index_is_reported():
    with pytest.raises(IndexError, match=r"test_derivatives.py:\d+: index 3 is out of bounds"):
        iu.grad(lambda x, k: x[k].sum())(ramp(3), np.array([0, 3]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: iu.grad(np.sum)(np.arange(3)), TypeError, "but found int64"),
        (lambda: iu.grad(np.sin)(np.ones(3)), TypeError, "returns a scalar"),
        (lambda: iu.grad(np.argmax)(np.ones(3)), TypeError, "a real float, but found int64"),
        (lambda: iu.grad(np.sin)(1j), TypeError, "a real float, but found complex128"),
        (lambda: iu.grad(np.sin, 1)(1.0), TypeError, "there are 1 positional"),
        (lambda: iu.grad(np.sin, (0, -1))(1.0), ValueError, "each argument once"),
        (lambda: iu.grad(np.sin, has_aux=True)(1.0), TypeError, r"expected \(output, aux\)"),
        (lambda: iu.jvp(np.sin, 1.0, 1.0), TypeError, "as tuples or lists"),
        (lambda: iu.jvp(np.sin, (1.0,), (1.0, 1.0)), TypeError, "structure of the primals"),
        (lambda: iu.jvp(np.sin, (1.0,), (1j,)), TypeError, "cannot cast"),
        (lambda: iu.vjp(np.sin, np.ones(3))[1](np.ones(2)), ValueError, r"of shape \(3,\)"),
        (lambda: iu.vjp(lambda x: x[x > 0], np.ones(3))[1](np.ones(2)), ValueError, "shape of its"),
    ],
)
def test_mistake(call, error, message):
    with pytest.raises(error, match=message):
        call()
