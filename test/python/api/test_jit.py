"""Calls: the cache, trees of arguments, donation, foreign arrays, threads and processes."""

import collections
import copy
import dataclasses
import functools
import gc
import numbers
import os
import pickle
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from agreement import assert_same, check, ramp

import indexed_update as iu

Pair = collections.namedtuple("Pair", "first second")


@iu.jit(donate_argnums=0)
def accumulate(x, ids, values):
    """Adds in place."""
    return x.at[ids].add(values)


def test_traces_once_for_each_signature():
    traced = []

    @iu.jit(static_argnames="scale")
    def function(x, scale=1):
        traced.append(None)
        return x * scale

    x = ramp(4, dtype=np.int32)
    same = [x, x + 1, x[::-1], x.astype(">i4"), np.broadcast_to(x[0], 4)]
    for given in same:
        assert_same(function(given), given * 1)
    assert len(traced) == 1
    different = [(x[1:], 1), (x.astype("u4"), 1), (x, 2), (x, 2.0), (x, 0.0), (x, -0.0), (3, 1)]
    for given, scale in different * 2:
        assert_same(function(given, scale), given * scale)
    assert len(traced) == 1 + len(different)
    function.clear_cache()
    function(x)
    assert len(traced) == 2 + len(different)


def test_trees():
    def function(tree, extra):
        return {"sum": tree["a"][0] - tree["b"].second, "rest": [Pair(extra, tree["a"][1]), ()]}

    x = ramp(3)
    check(function, {"a": [x, np.int8(2)], "b": Pair(1, x * 2)}, 2.5)
    subtract = iu.jit(lambda tree=None, **named: (tree or named)["a"] - (tree or named)["b"])
    assert [subtract({"a": 5, "b": 1}), subtract({"b": 5, "a": 1})] == [4, -4]
    assert [subtract(a=5, b=1), subtract(b=5, a=1)] == [4, -4]
    assert iu.jit(lambda x: (x, None))(None) == (None, None)


@dataclasses.dataclass(frozen=True)
class Layer:
    weights: object
    scale: object = 2
    name: str = "first"
    activation: object = np.tanh


def test_dataclasses_ranges_and_other_dicts():
    def function(layer, table, rows):
        total = sum(layer.weights[i] for i in rows) + table["b"] * len(layer.name)
        return Layer(layer.weights[rows] * layer.scale, total), table

    compiled, table = iu.jit(function), collections.OrderedDict(b=ramp(2), a=1.5)
    for layer, rows in ((Layer(ramp(4)), range(3)), (Layer(ramp(4), 0.5, "b"), range(3, 0, -2))):
        (found, other), (wanted, _) = compiled(layer, table, rows), function(layer, table, rows)
        assert_same((found.weights, found.scale), (wanted.weights, wanted.scale))
        assert (type(other), list(other)) == (collections.OrderedDict, ["b", "a"])
    gradient = iu.grad(lambda layer: (layer.weights * layer.scale).sum())(Layer(ramp(3), 2.0))
    assert_same((gradient.weights, gradient.scale), (np.full(3, 2.0), ramp(3).sum()))


def test_type_tests_answer_as_under_numpy():
    def classify(*values):
        kinds = (np.ndarray, np.generic, np.floating, bool, int, float, numbers.Number)
        return [
            [np.isscalar(x), type(x) is dict, getattr(x, "dtype", None) is None]
            + [hasattr(x, name) for name in ("__iter__", "__len__", "ndim", "shape", "size")]
            + [isinstance(x, kind) for kind in kinds]
            for x in values
        ]

    check(classify, ramp(2), np.array(1), np.float32(1), np.float64(1), True, 1, 1.0, 1j)
    assert iu.jit(lambda x: isinstance(x, iu.Tracer))(1)
    assert iu.jit(lambda x: isinstance(x, collections.abc.Iterable))(ramp(2))


@pytest.mark.parametrize(
    ("test", "argument"),
    [
        (lambda k: isinstance(k, collections.abc.Iterable), 1),
        (lambda k: isinstance(k, collections.abc.Sized), np.float32(1)),
        (lambda k: type(k) is int, 1),
        (lambda k: type(k[0]) in (int, float), [1.0]),
        (lambda x: type(x) is not np.ndarray, np.ones(2)),
    ],
)
def test_type_tests_that_would_differ_are_refused(test, argument):
    with pytest.raises(TypeError, match="`isinstance`"):
        iu.jit(test)(argument)


def test_python_numbers_come_back_as_they_went():
    step = iu.jit(lambda x, rate, count: (x * rate, rate / 2, count + 1, rate < 1))
    x, rate, count = np.ones(2, np.float32), 0.5, 0
    for _ in range(2):
        x, rate, count, is_small = step(x, rate, count)
    assert (x.dtype, *map(type, (rate, count, is_small))) == (np.float32, float, int, bool)
    assert (rate, count) == (0.125, 2)


def test_behaves_as_a_function():
    class Scaler:
        factor = 3

        @iu.jit(static_argnums=0)
        def scale(self, x):
            return x * self.factor

    assert Scaler().scale(2) == 6
    assert (accumulate.__name__, accumulate.__doc__) == ("accumulate", "Adds in place.")
    assert pickle.loads(pickle.dumps(accumulate)) is accumulate


def scale(x, factor):
    return x * int(factor)


class Model:
    def __init__(self):
        self.factor = 2
        self.step = iu.jit(self.apply)

    def apply(self, x):
        return x * self.factor


def test_copies_that_no_name_leads_to():
    assert pickle.loads(pickle.dumps(iu.jit(scale, static_argnums=1)))(2, factor="3") == 6
    assert copy.deepcopy(iu.jit(functools.partial(scale, factor=4)))(2) == 8
    model = copy.deepcopy(Model())
    model.factor = 5
    assert model.step(2) == 10


def test_inner_calls_are_inlined_and_keep_their_arguments():
    def outer(x):
        return accumulate(x, [0], 1), x

    assert_same(iu.jit(outer)(np.zeros(2)), (np.array([1.0, 0]), np.zeros(2)))


def test_unused_functions_are_freed():
    class Model:
        def __init__(self):
            self.step = iu.jit(self.double)
            self.keyed = iu.jit(Model.double, static_argnums=0)

        def double(self, x):
            return x * 2

    model = Model()
    results = model.step(ramp(3)), model.keyed(model, ramp(3))
    watcher = weakref.ref(model)
    del model
    gc.collect()
    assert watcher() is None
    assert_same(results, (ramp(3) * 2,) * 2)


def test_lowered_stages():
    lowered = accumulate.lower(np.zeros(9, np.float32), np.zeros(2, np.int32), 1)
    assert "tensor<9xf32> {iu.donate}" in lowered.as_text()
    assert f"{__file__}" in lowered.as_text(debug_info=True)
    assert "fadd" in lowered.as_text("llvm")
    assert ".text" in lowered.as_text("asm")
    assert ".visible .entry" in lowered.as_text("ptx")
    with pytest.raises(ValueError, match="'sass'"):
        lowered.as_text("sass")


def test_donated_array_is_updated_where_it_lies():
    x = np.zeros((4, 2))
    assert np.shares_memory(accumulate(x[1:], [0], 1), x)
    assert x[:, 0].tolist() == [0, 1, 0, 0]
    flat = iu.jit(lambda tree: tree["x"].at[0].set(5).ravel(), donate_argnames="tree")({"x": x})
    assert np.shares_memory(flat, x)
    del x
    assert flat.tolist() == [5, 5, 1, 1, 0, 0, 0, 0]


def test_donated_array_is_copied_if_it_must_be():
    ids = np.array([1, 2, 0])
    frozen = np.arange(3)
    frozen.flags.writeable = False
    assert accumulate(frozen, ids, 1).tolist() == [1, 2, 3]
    assert frozen.tolist() == [0, 1, 2]

    x = np.arange(4)
    assert accumulate(x[:3], ids, x[1:]).tolist() == [3, 2, 4]
    assert accumulate(ids, ids, ids).tolist() == [1, 3, 2]
    assert (x.tolist(), ids.tolist()) == ([0, 1, 2, 3], [1, 2, 0])

    both = iu.jit(lambda a, b: (a.at[0].add(1), b.at[0].add(2)), donate_argnums=(0, 1))
    assert [result[0] for result in both(x, x)] == [1, 2]


def test_results_share_nothing():
    def function(x):
        y = x + 1
        return x, x, x.reshape(1, 3), y, y, y.reshape(3, 1), iu.asarray([1, 2]), iu.asarray([1, 2])

    for donated in ((), 0):
        x = ramp(3)
        results = iu.jit(function, donate_argnums=donated)(x)
        arrays = [*results, x] if donated == () else results
        assert all(result.flags.writeable for result in results)
        assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])


def test_unaligned_array():
    x = np.zeros(8 * 40 + 1, np.uint8)[1:].view(np.float64)
    assert_same(accumulate(x, np.arange(40), ramp(40)), ramp(40))


def test_booleans_of_any_nonzero_byte():
    mask = np.array([0, 2, 255, 1, 0, 128], np.uint8).view(bool)
    found = iu.jit(lambda x, m: (x[m], m.sum(), ~m))(ramp(6), mask)
    assert_same(found, (ramp(6)[[1, 2, 3, 5]], 4, mask.view(np.uint8) == 0))


def test_dlpack_is_taken_without_a_copy():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    x = np.zeros(3)
    result = accumulate(Foreign(x), Foreign(np.array([2, 0, 2])[::2]), 1)
    assert type(result) is np.ndarray
    assert np.shares_memory(result, x)
    assert_same(iu.at(Foreign(x))[Foreign(np.array([2]))].get(), np.array([2.0]))


def test_other_threads_run_during_a_call():
    # Only Python code that runs during the call can see an array that is partly updated.
    # Integers would be summed apart from it.
    x, ids, seen = np.zeros(1, np.float64), np.zeros(1_000_000, np.int8), set()

    def call_until_seen():
        for _ in range(2000):
            if len(seen) < 2:
                accumulate(x, ids, 1)

    caller = threading.Thread(target=call_until_seen)
    caller.start()
    while caller.is_alive():
        seen.add(int(x[0]) % len(ids))
    assert len(seen) >= 2


def test_one_function_serves_many_threads():
    def work(seed):
        rng = np.random.default_rng(seed)
        ids, values = rng.integers(0, 500, 3000), rng.random((3000, 40))
        wanted = np.zeros((500, 40))
        np.add.at(wanted, ids, values)
        for _ in range(5):
            assert_same(accumulate(np.zeros((500, 40)), ids, values), wanted)
            with pytest.raises(IndexError, match=f"index {ids.max() + 500 + seed} "):
                accumulate(np.zeros((500, 40)), ids + 500 + seed, values)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_fork(threads):
    threads(4)
    x = ramp(1_000_000)
    double = iu.jit(lambda x: x * 2)
    double(x)
    if (child := os.fork()) == 0:
        try:
            os._exit(int(not np.array_equal(double(x) + iu.at(x)[::1].get(), x * 3)))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_python_booleans_count_as_integers():
    check(lambda given, k: (given + given, -given, (k > 0) - (k < 0), given & (k > 0)), True, -3)


@pytest.mark.parametrize("kind", [np.float32, complex])
def test_static_zeros_keep_their_signs(kind):
    scale = iu.jit(lambda x, factor: x * factor.real, static_argnums=1)
    assert [np.signbit(scale(1.0, kind(zero))) for zero in (0.0, -0.0)] == [False, True]


def test_plain_apply_sees_what_its_function_closes_over():
    def shift(x):
        return x + amount

    for amount in (1, 2):
        assert iu.at(np.zeros(1))[0].apply(shift)[0] == amount


def test_many_arrays_of_many_shapes():
    def step(weights, gradients, rate, ids):
        moved = [w - rate * g / (abs(g) + 1) for w, g in zip(weights, gradients, strict=True)]
        for w in weights[::5]:
            w[ids] += 1
        return moved, [w.T * 2 for w in moved[:3]], weights[0], rate

    shapes = [(2,), (3, 0), (300, 301), *((n + 2, 3, n) for n in range(17))]
    weights, gradients = ([ramp(*shape) * k for shape in shapes] for k in (1, 3))
    compiled, ids = iu.jit(step, donate_argnums=0), np.array([1, 0])
    with pytest.raises(IndexError, match="index 2 is out of bounds"):
        compiled([w.copy() for w in weights], gradients, 0.5, ids + 1)
    mine, theirs = ([w.copy() for w in weights] for _ in range(2))
    assert_same(compiled(mine, gradients, 0.5, ids), step(theirs, gradients, 0.5, ids))
    assert_same(mine, theirs)


def test_a_list_of_numbers_is_one_op():
    ids = [n % 7 for n in range(100)]
    check(lambda x, ids: x[ids], ramp(7), ids)
    assert iu.jit(lambda x, ids: x[ids]).lower(ramp(7), ids).as_text().count("insert_slice") == 0
