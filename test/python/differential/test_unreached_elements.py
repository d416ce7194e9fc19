"""An element that reaches no result, or that no input reaches, adds exactly 0 to a derivative."""

import random

import numpy as np
import pytest
from graphs import find_derivatives, greatest, to_nodes
from programs import Plain, Traced

import indexed_update as iu

INF, NAN = np.inf, np.nan


def last_of_loop(x):
    return iu.fori_loop(0, 2, lambda i, _: np.sqrt(x[i]), 0.0)


def until_positive(x):
    return iu.while_loop(lambda s: s[1] == 0, lambda s: (s[0] + 1, np.sqrt(x[s[0]])), (0, 0.0))[1]


def in_branch(x):
    roots = np.sqrt(x)
    return iu.cond(x[1] > 0, lambda: roots[1], roots.sum)


def overwritten_in_loop(x):
    return iu.fori_loop(0, 1, lambda i, y: y.at[i].set(1), np.sqrt(x))


# Each has the gradient [0, 0.25] at [0, 4], where the root's derivative is [inf, 0.25].
UNREACHED = {
    "sliced off": lambda x: np.sqrt(x)[1:],
    "not picked": lambda x: np.sqrt(x)[np.array([1, 1])] / 2,
    "masked out": lambda x: np.sqrt(x)[x > 1],
    "rejected": lambda x: np.where(x > 0, np.sqrt(x), 0),
    "rejected whole": lambda x: np.where(x[1] > 0, x / 4 * np.arange(2), np.sqrt(x)),
    "overwritten": lambda x: np.sqrt(x).at[0].set(1),
    "overwritten by a repeat": lambda x: iu.zeros(1).at[np.array([0, 0])].set(np.sqrt(x)),
    "dropped": lambda x: iu.zeros(1).at[np.array([5, 0])].add(np.sqrt(x), mode="drop"),
    "dropped factor": lambda x: iu.ones(1).at[np.array([5, 0])].multiply(np.sqrt(x), mode="drop"),
    "loses a maximum": lambda x: np.maximum(np.sqrt(x), 1),
    "loses a reduction": lambda x: np.sqrt(x).max(),
    "loses an update": lambda x: iu.ones(1).at[np.array([0, 0])].max(np.sqrt(x)),
    "clipped": lambda x: np.clip(np.sqrt(x), 1, 3),
    "reshaped": lambda x: np.sqrt(x).reshape(2, 1).T.ravel()[::-1][0],
    "broadcast": lambda x: (np.sqrt(x)[:, None] * np.ones(4))[1].mean(),
    "broadcast to nothing": lambda x: (np.sqrt(x[0]) * x[x > 9]).sum() + np.sqrt(x[1]),
    "summed": lambda x: np.stack([np.sqrt(x), 0 * x]).sum(axis=0)[1],
    "multiplied": lambda x: np.stack([np.sqrt(x), np.ones(2)]).prod(axis=0)[1],
    "a row of a product": lambda x: (np.sqrt(x)[:, None] @ np.ones((1, 3)))[1, 2],
    "an infinite factor": lambda x: (x * np.array([INF, 0.25]))[1],
    "an infinite row": lambda x: (np.array([[INF, NAN], [0, 0.25]]) @ x)[1],
    "a running sum": lambda x: np.cumsum(np.sqrt(x)[::-1])[0],
    "complex": lambda x: np.sqrt(x + 0j).real[1],
    "a call": lambda x: iu.jit(np.sqrt)(x)[1],
    "an earlier iteration": last_of_loop,
    "an earlier test": until_positive,
    "the other branch": in_branch,
    "overwritten in a loop": overwritten_in_loop,
    "no iteration": lambda x: iu.fori_loop(
        0, (x[0] > 1) * 1, lambda _, y: y + x[0] ** 0.5, x[1] / 4
    ),
}


def get_gradient(function):
    return iu.grad(lambda x: function(x).sum())


@pytest.mark.parametrize("name", UNREACHED)
def test_unreached_element_has_no_gradient(name):
    assert get_gradient(UNREACHED[name])(np.array([0.0, 4])).tolist() == [0, 0.25]


@pytest.mark.parametrize(
    "name", ["masked out", "rejected", "overwritten", "loses a reduction", "an earlier iteration"]
)
def test_second_derivatives(name):
    function, x, t = UNREACHED[name], np.array([0.0, 4]), np.ones(2)
    gradient = get_gradient(function)
    assert iu.jvp(gradient, (x,), (t,))[1].tolist() == [0, -1 / 32]
    assert get_gradient(gradient)(x).tolist() == [0, -1 / 32]
    assert get_gradient(lambda x: iu.jvp(function, (x,), (t,))[1])(x).tolist() == [0, -1 / 32]


def test_computed_zero_keeps_its_second_derivative():
    """The adjoint of `sin(x)` is 0 here, and its derivative is not."""
    gradient = get_gradient(lambda x: np.sin(x)[1:] ** 2)
    assert get_gradient(gradient)(np.zeros(2)).tolist() == [0, 2]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: 0 * np.sqrt(x),
        lambda x: (np.sqrt(x) * np.arange(2))[:1],
        lambda x: np.sqrt(x)[0] - np.sqrt(x)[0],
        lambda x: np.where(x < 1, np.sqrt(x) ** 2, 0),
    ],
)
def test_real_nan_shows(function):
    x = np.array([0.0, 4])
    np.testing.assert_array_equal(get_gradient(function)(x), [NAN, 0])
    assert np.isnan(iu.jvp(lambda x: function(x).sum(), (x,), (np.ones(2),))[1])


# Each is [0, 4] at [-1, 4], and its first element is a constant.
CONSTANT = {
    "overwritten": lambda x: x.at[0].set(0),
    "rejected": lambda x: np.where(x > 0, x, 0),
    "loses a maximum": lambda x: np.maximum(x, 0),
    "loses an update": lambda x: iu.zeros(2).at[:].max(x),
    "not added to": lambda x: iu.zeros(2).at[1].add(x[1]),
    "joined": lambda x: np.concatenate([np.zeros(1), x[1:]]),
    "filled": lambda x: x.at[np.array([7, 1])].get(mode="drop", fill_value=0),
    "not visited": lambda x: iu.fori_loop(1, 2, lambda i, y: y.at[i].set(x[i]), iu.zeros(2)),
    "a branch": lambda x: np.stack([iu.cond(y > 0, lambda y=y: y, lambda: 0.0) for y in x]),
    "a sum of nothing": lambda x: np.stack([x[x > 9].sum(), x[1]]),
}


@pytest.mark.parametrize("name", CONSTANT)
def test_constant_element_has_no_derivative(name):
    def function(x):
        return np.sqrt(CONSTANT[name](x))

    x = np.array([-1.0, 4])
    assert iu.jvp(function, (x,), (np.ones(2),))[1].tolist() == [0, 0.25]
    assert get_gradient(function)(x).tolist() == [0, 0.25]


class OnNodes(Plain):
    array = staticmethod(to_nodes)
    maximum = staticmethod(np.frompyfunc(greatest, 2, 1))

    @staticmethod
    def row_maxima(x):
        return np.array([greatest(*row) for row in x])

    @staticmethod
    def scatter(method, x, rows, value):
        y = x.copy()
        for row in range(len(x)):
            terms = [x[row], *value[rows == row]]
            y[row] = {
                "set": lambda terms: terms[-1],
                "add": sum,
                "multiply": lambda terms: np.prod(terms, axis=0),
                "max": lambda terms: OnNodes.row_maxima(np.transpose(terms)),
            }[method](terms)
        return y


class OnTracers(Traced):
    array, maximum = staticmethod(iu.asarray), np.maximum

    @staticmethod
    def row_maxima(x):
        return x.max(axis=1)

    @staticmethod
    def scatter(method, x, rows, value):
        return getattr(x.at[rows], method)(value, mode="drop")


def run_steps(lib, seed, arrays, depth=0):
    """Runs a few seeded steps, which often discard elements, and take roots of zeros."""
    rng, arrays, side = random.Random(seed), list(arrays), len(arrays[0])

    def step():
        x, y, z = (rng.choice(arrays + arrays[-1:] * 2) for _ in range(3))
        i, j, inner = rng.randrange(side), rng.randrange(side), rng.getrandbits(32)
        rows = np.array(rng.choices(range(side + 1), k=side))
        zeros = lib.array(np.zeros((side, side)))

        def nested(*arrays):
            return run_steps(lib, inner, arrays, depth + 1)

        def update_row(k, x):
            return lib.update("set", x, k, nested(x, y)[k - j])

        plain = [
            *[lambda: np.cbrt(x)] * 4,
            lambda: np.sin(x * y),
            lambda: x + y[i],
            lambda: x.T[::-1].reshape(1, -1).reshape(side, side),
            lambda: x[rows % side],
            lambda: np.where(z > 0.2, x, rng.choice([y, zeros])),
            lambda: lib.maximum(x, rng.choice([y, zeros])),
            lambda: lib.update("set", x, i, rng.choice([y[j], zeros[j], y[i, j]])),
            lambda: lib.update("set", zeros, i, lib.row_maxima(x)),
            lambda: lib.update("set", x, (i, j), (y[z > 0.7] * x[j, i]).sum()),
            lambda: lib.update("add", zeros, j, x.sum(axis=i % 2)),
            lambda: lib.update("set", y, j, x.prod(axis=1)),
            lambda: np.sin(x @ y),
            lambda: np.cumsum(x, axis=1),
            lambda: np.concatenate([x[:1], zeros[:1], y[2:]]),
            *[lambda: lib.scatter(rng.choice(["set", "add", "multiply", "max"]), x, rows, y)] * 2,
        ]
        control = [
            lambda: lib.cond(z[i, j] > 0.2, lambda: nested(x, y), lambda: y),
            lambda: lib.fori_loop(i, side, update_row, x),
            lambda: lib.fori_loop(0, j, lambda _, s: (nested(*s), s[0]), (x, y))[i % 2],
            lambda: lib.while_loop(
                lambda s: s[0] < i, lambda s: (s[0] + 1, nested(s[1], z)), (0, x)
            )[1],
        ]
        return rng.choice(plain + control * (2 - depth))()

    for _ in range(rng.randint(1, 2) if depth else 6):
        arrays.append(lib.array(step()))
    return arrays[-1]


@pytest.mark.filterwarnings("ignore::indexed_update.DroppedUpdateWarning")
def test_programs_against_graphs(program_seed):
    rng = np.random.default_rng(program_seed)
    # Branches save the larger arrays themselves.
    side, share_of_zeros = (9, 0.01) if program_seed % 3 == 0 else (3, 0.4)
    point, tangent, seed = rng.uniform(-1, 1, (3, 2, side, side))
    point[rng.random(point.shape) < share_of_zeros] = 0

    def run(lib, x):
        return run_steps(lib, program_seed, [np.cbrt(x[0]), x[1]])[program_seed % 2 :]

    def traced(x):
        return run(OnTracers, x)

    seed = seed[0, program_seed % 2 :]
    found = iu.jit(lambda x: (iu.jvp(traced, (x,), (tangent,))[1], iu.vjp(traced, x)[1](seed)[0]))
    wanted = find_derivatives(lambda x: run(OnNodes, x), point, tangent, seed)
    for pair in zip(found(point), wanted, strict=True):
        # Whether infinities meet as NaN depends on the order of a sum.
        np.testing.assert_allclose(*(np.where(np.isfinite(x), x, NAN) for x in pair), 1e-6, 1e-9)
