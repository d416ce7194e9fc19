"""`indexed_update.numpy`, and `like=`."""

import importlib
import pickle

import numpy
import pytest
from agreement import assert_same, check, ramp

import indexed_update as iu
import indexed_update.numpy as np
from indexed_update._numpy.forwarding import CREATORS

TABLE = ramp(5)


def test_other_names_are_numpys():
    names = {}
    exec("from indexed_update.numpy import *", names)
    assert set(numpy.__all__) <= names.keys() & {
        *dir(np),
        "__array_namespace_info__",
        "__version__",
    }
    assert {x for x in numpy.__all__ if names[x] is not getattr(numpy, x)} == {*CREATORS}
    for name in ("linalg", "random", "lib.stride_tricks"):
        module = importlib.import_module(f"indexed_update.numpy.{name}")
        assert module is importlib.import_module(f"numpy.{name}")
        assert module.__spec__.name == f"numpy.{name}"
    with pytest.raises(ImportError):
        importlib.import_module("indexed_update.numpy.linalgebra")
    assert not hasattr(np, "zeroes")
    assert pickle.loads(pickle.dumps(np.zeros)) is np.zeros


def create_all(np, **like):
    return [
        np.zeros((2, 3), **like),
        np.ones(3, np.int8, **like),
        np.full((2, 2), [1, 2], **like),
        np.empty((0, 2), order="F", **like),
        np.array([[1, 2.5]], ndmin=3, **like),
        np.asarray(range(3), np.float32, **like),
        np.asanyarray(True, **like),
        np.ascontiguousarray(ramp(2, 3).T, **like),
        np.arange(1, 9, 3, **like),
        np.arange(0, 1, 0.3, **like),
        np.eye(2, 3, 1, int, **like),
        np.identity(2, **like),
        np.tri(3, 2, -1, **like),
    ]


def create_more(np):
    return [
        np.zeros_like(TABLE),
        np.ones_like([1, 2]),
        np.full_like(TABLE, 3, int),
        np.copy(TABLE),
        np.linspace(0.1, 1, 7),
        np.linspace([0, 1], 9, 4, False, dtype=int, axis=1),
        np.logspace(0, 2, 3),
        np.indices((2, 2)),
        np.fromfunction(lambda i, j: i - j, (2, 2)),
        np.fromiter((i * i for i in range(3)), int),
        np.diag([1, 2]),
        np.tril([[1, 2], [3, 4]]),
        *np.meshgrid([1, 2], [3, 4, 5]),
        *np.triu_indices(3, 1),
    ]


def test_outside_a_trace():
    found = create_all(np) + create_more(np)
    assert {type(x) for x in found} == {numpy.ndarray}
    assert_same(found, create_all(numpy) + create_more(numpy))
    assert np.asarray(TABLE) is TABLE


def test_created_arrays_take_traced_values():
    def run(flag):
        made = create_all(np) + create_more(np) + create_all(numpy, like=flag)
        for x in made:
            x += flag
        return made

    check(run, numpy.array(True))


def test_traced_extents_and_values():
    def run(x, k):
        n = x[x > 0].shape[0]
        ones = np.ones((n, 2)), np.eye(n, k=k), np.tri(n), np.full(k, x[0]), np.arange(n)
        return ones, np.array([[x[0], 1], [k, x[1]]]), np.linspace(x[0], k, n, retstep=True)

    check(run, ramp(6), 2)


def test_traced_values_that_numpy_overlooks():
    def run(x, k):
        lists = np.min([x[0], 1, x[1]]), np.dot([1, 2], [k, x[2]]), np.hstack([[k], [x[0], 1]])
        joined = np.r_[0, x, 1:3], np.c_[x, x * 2], np.r_[1:3, 7]
        return lists, joined, np.take(TABLE, k), np.roll([1, 2, 3], shift=k), np.sum([1, 2])

    check(run, ramp(3, dtype=np.float32), np.int64(2))


def test_copies_and_views():
    def run(x):
        copy, same, packed = np.array(x), np.asarray(x), np.ascontiguousarray(x.T)
        columns = np.zeros((2, 3), order="F")
        copy[0], same[1], packed[2] = 1, 2, 3
        np.ascontiguousarray(x)[0, 1] = 4
        columns.T.reshape(-1)[1] = x[0, 0]
        return x, copy, packed, columns, columns.reshape(-1)

    check(run, ramp(2, 3))
    with pytest.raises(ValueError, match="avoid a copy"):
        iu.jit(lambda x: np.asarray(x, int, copy=False))(ramp(3))


def test_traces_once_and_sees_changes():
    table, sizes, traces = ramp(5), [2], []

    @iu.jit
    def run(x):
        traces.append(None)
        out = np.zeros(sizes[0], np.float64) + np.linalg.norm(x) * np.pi
        return (
            out
            + np.asarray(table)[np.argmax(x)]
            + np.array(table).sum()
            + np.take(table, x.argmin())
            + np.r_[x[0]]
        )

    for _ in range(3):
        table += 1
        assert_same(run(TABLE), run.__wrapped__(TABLE), ulps=4)
    assert len(traces) == 1 + 3
    sizes[0] = 3
    assert run(TABLE).shape == (3,)


def test_known_indices_into_a_numpy_array_see_its_changes():
    table = ramp(4)
    run = iu.jit(lambda x: x * table[np.arange(3)[::-1]] + np.linalg.solve(np.eye(4), table)[:3])
    for _ in range(2):
        assert_same(run(ramp(3)), run.__wrapped__(ramp(3)))
        table += 1


def use_as_shapes(x):
    shape = np.array([1, 2]) + 1
    y = x.reshape(shape) + np.zeros(shape * [1, 1])
    parts = np.split(x, np.cumsum(shape)[:-1])
    padded = np.pad(np.tile(y, shape), shape)
    return [len(z) for z in (y, padded, *parts)], padded, x[: np.prod(shape) - 1]


def use_in_python(x):
    names, total = ["a", "bb", "ccc"], 0
    for i in np.arange(3):
        total = total + x[:i].sum() * len(names[i])
    if np.all(np.linspace(0, 1, 3) ** 2 <= 1) and np.array([2]) and 2 in np.arange(3):
        total = total + sum(np.arange(4).astype(float).tolist()) + int(np.array(2.5))
    return total


def sieve(x):
    is_prime = np.ones(30, bool)
    is_prime[:2] = False
    for i in range(2, 6):
        if is_prime[i]:
            is_prime[i * i :: i] = False
    primes = np.nonzero(is_prime)[0]
    primes -= 1
    return x[: len(primes) // 2] * max(primes), x[np.arange(6) % 2 == 0]


def use_in_numpy(x):
    rng = np.random.default_rng(0)
    order, inverse = rng.permutation(np.arange(6)), np.linalg.inv(2 * np.eye(6))
    plain = numpy.zeros(6)
    plain += np.arange(6)
    return inverse @ x[order] + plain, len(np.array(["a", "b"])), np.zeros(2, "i4,f4").size


def sort_ties(x):
    order = np.argsort(np.arange(100) % 3)
    return x[order % 6], order.tolist()


def follow_writes(x):
    a = np.arange(4)
    before, view = a + 0, a[1:]
    np.add.at(a, [1, 1], 5)
    a[0] = 7
    return x[before[1]] + x[a[1] - 7], view, a.tolist()


def chain(x):
    a = np.zeros(2, int)
    for _ in range(1100):
        a = a.T
    return x[: a[0] + 2]


@pytest.mark.parametrize(
    "function", [use_as_shapes, use_in_python, sieve, use_in_numpy, sort_ties, follow_writes, chain]
)
def test_arrays_of_constants_work_as_numpys(function):
    check(function, ramp(6))


def test_known_elements_in_loops_and_derivatives():
    def run(x):
        steps = np.array([2, 3])

        def body(i, carry):
            total, counts = carry
            counts[i] += 1
            return total + (x[: steps[1]] ** steps[0]).sum() * counts[0], counts

        return iu.fori_loop(0, steps[0], body, (0.0, np.zeros(2)))[0]

    assert_same(iu.grad(run)(numpy.arange(4.0)), numpy.array([0.0, 4, 8, 0]))


def branch_after_traced_write(x):
    a = np.zeros(3)
    view = a[:2]
    a[0] = x[0]
    return x if view[0] else -x


def write_under_numpys_view(x):
    a = np.zeros(3)
    view = numpy.asarray(a)
    a[0] = 1
    return x + view[0] + a[0]


def shuffle_rows(x):
    rows = np.eye(3)
    np.random.default_rng(0).shuffle(rows)
    return rows @ x


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize(
    ("function", "exception", "advice"),
    [
        (branch_after_traced_write, TypeError, "`iu.cond`"),
        (write_under_numpys_view, ValueError, r"give NumPy a `.copy\(\)`"),
        (shuffle_rows, ValueError, "rng.permutation"),
        (lambda x: TABLE[np.arange(2) + x.argmax()], TypeError, r"`iu.asarray\(table\)\[ids\]`"),
        (lambda x: np.linalg.inv(np.eye(3) * x), TypeError, "numpy.linalg.inv is not supported"),
        (lambda x: numpy.add.at(numpy.zeros(3), 0, x[0]), TypeError, "indexed_update.numpy as np"),
    ],
)
def test_what_needs_traced_elements_is_refused(function, exception, advice):
    with pytest.raises(exception, match=advice):
        iu.jit(function)(ramp(3))


def test_lexsort_takes_a_tuple_or_a_list():
    def run(a, b):
        return np.lexsort((a, b)), np.lexsort([b, a])

    found = iu.jit(run)(np.array([2, 1, 1]), np.array([0, 5, 0]))
    assert [order.tolist() for order in found] == [[2, 0, 1], [2, 1, 0]]
