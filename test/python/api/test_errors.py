"""Failures and traps: their types, their messages, and what they leave behind."""

import ctypes
import gc
import inspect
import math
import re
import sys
import warnings

import numpy as np
import pytest
from agreement import assert_same, check, ramp

import indexed_update as iu
from indexed_update._core.trace import require


def at_line(function, offset=0):
    return rf"^{re.escape(__file__)}:{inspect.getsourcelines(function)[1] + offset}: "


def test_failure_names_the_line_and_the_facts():
    def helper(x, ids):
        x = x * 2
        return x.at[:, ids].add(1)

    message = at_line(helper, 2) + "index 5 is out of bounds for axis 1 with size 3$"
    with pytest.raises(IndexError, match=message):
        iu.jit(lambda x, ids: helper(x, ids) + 1)(ramp(2, 3), np.array([0, 5]))


def test_failure_outside_jit_names_each_caller():
    def first():
        return iu.at(ramp(3))[[4]].get()

    def second():
        return iu.at(ramp(3))[[4]].get()

    for caller in (first, second):
        with pytest.raises(IndexError, match=at_line(caller, 1)):
            caller()


def branch_on_value(x):
    return x if x[0, 0] > 0 else -x


def assign_to_at(x):
    x.at[0] = 1


def assign_to_numpy(x):
    np.zeros(3)[:] = x[0]


def store_in_numpy(x):
    np.zeros(3)[0] = x[0, 0]


def store_at_traced_position(x):
    np.zeros(3)[x.argmax()] = 1


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (branch_on_value, "`iu.cond`"),
        (assign_to_at, r"write `x = x.at\[i\].set\(v\)`"),
        (assign_to_numpy, "`iu.zeros`"),
        (store_in_numpy, "`iu.zeros`"),
        (store_at_traced_position, "`iu.zeros`"),
    ],
)
def test_traps_in_statements(function, advice):
    with pytest.raises(TypeError, match=at_line(function, 1) + ".*" + advice):
        iu.jit(function)(ramp(2, 3))


@pytest.mark.parametrize(
    ("function", "exception", "message"),
    [
        (lambda x: x.at[0] + 1, TypeError, r"`x.at\[i\].get\(\)`"),
        (lambda x: x * x.at[0], TypeError, r"`x.at\[i\].get\(\)`"),
        (lambda x: x.at[0].set(x.at[1]), TypeError, r"`x.at\[i\].get\(\)`"),
        (lambda x: x.at[0].sum(), AttributeError, r"`x.at\[i\].get\(\)`"),
        (lambda x: x.at(0), TypeError, "brackets"),
        (lambda x: range(x[0, 0]), TypeError, "`iu.fori_loop`"),
        (lambda x: ramp(3)[x.astype(int)], TypeError, r"`iu.asarray\(table\)\[ids\]`"),
        (lambda x: [1, 2][x.argmax()], TypeError, r"`iu.asarray\(table\)\[ids\]`$"),
        (lambda x: int(x[0, 0]), TypeError, r"a Python int; write `x.astype\(int\)`$"),
        (lambda x: float(x[0, 0]), TypeError, r"a Python float; write `x.astype\(float\)`$"),
        (lambda x: math.exp(x[0, 0]), TypeError, "write `np.exp`$"),
        (lambda x: max(x[0]), TypeError, "write `np.maximum`$"),
        (lambda x: np.zeros(x.argmax()), TypeError, "write `iu.zeros`$"),
        (lambda x: np.arange(x.argmax()), TypeError, "write `iu.arange`$"),
        (lambda x: np.asarray(x), TypeError, r"write `iu.asarray\(x\)`$"),
        (lambda x: np.float32(x), TypeError, r"write `x.astype\(np.float32\)`$"),
        (lambda x: 3 in x, TypeError, r"`\(x == value\).any\(\)`"),
        (lambda x: f"{x.sum():.2f}", TypeError, "return it"),
        (lambda x: len(x.sum()), TypeError, "unsized"),
        (lambda x: x.tolist(), TypeError, r"`tolist\(\)`"),
        (lambda x: x.tobytes(), TypeError, "numpy.ndarray.tobytes is not supported"),
        (lambda x: x.strides, AttributeError, "numpy.ndarray.strides is not supported"),
        (lambda x: x.stdd, AttributeError, "no attribute 'stdd'"),
        (lambda x: len(x[x > 0]), TypeError, r"`x.shape\[0\]`"),
        (lambda x: x[1.0], IndexError, "valid indices"),
        (lambda x: x[x], IndexError, "array of float64"),
        (lambda x: x["a"], IndexError, "valid indices"),
        (lambda x: x[1.0:], TypeError, "slice indices"),
        (lambda x: x[0, 0, 0], IndexError, "at most 2 axes"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds for axis 0 with size 2"),
        (lambda x: x[x[0] > 0], IndexError, "mask"),
        (lambda x: x.at[0].set([1, 2]), ValueError, "broadcast"),
        (lambda x: x.at[x > 0].set([1, 2]), ValueError, "2"),
        (lambda x: x + x[x == 3], ValueError, "does not broadcast, so index it by 0"),
        (lambda x: x[0, :1].reshape(*[iu.asarray(2**63 - 1)] * 2), ValueError, "reshape"),
        (
            lambda x: np.concatenate([x, iu.zeros((1, iu.asarray(7)))]),
            ValueError,
            "differ on axis 1",
        ),
        (lambda x: x[0].__imatmul__(x[1]), ValueError, "product"),
        (lambda x: x.__imatmul__(np.ones((3, 1))), ValueError, "product"),
        (lambda x: x.sum(axis=x.argmax()), TypeError, "axis belongs in `static_argnums`"),
        (lambda x: iu.scan(lambda c, _: (c, ()), x, length=-1), ValueError, "negative"),
        (lambda x: iu.fori_loop(0, ~np.uint64(0), lambda _, x: x, x), OverflowError, "int64"),
        (lambda x: iu.zeros((2**40, 2**18)), MemoryError, "allocate"),
        (lambda x: iu.zeros((2**40, 2**40)), (MemoryError, ValueError), "too big|allocate"),
    ],
)
def test_mistakes_in_expressions(function, exception, message):
    with pytest.raises(exception, match=at_line(function) + f".*({message})"):
        iu.jit(function)(ramp(2, 3))


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_exception_does_not_depend_on_its_message(target, simulator):
    """Checks with one message raise each its own type, and the message may look like a report."""
    message = "a.py:1:0: error: value has size 1"

    def function(x):
        require(x[0] > 0, OverflowError, message)
        require(x[1] > 0, ZeroDivisionError, message)
        require(x[2] > 0, ValueError, message)
        return x

    compiled = iu.jit(function, target=target)
    for i, exception in enumerate((OverflowError, ZeroDivisionError, ValueError)):
        with pytest.raises(exception, match=at_line(function, i + 1) + message + "$"):
            compiled(1 - np.eye(3)[i])


def test_advice_on_a_value_of_one_element():
    with pytest.raises(ValueError, match=r"value has size 1 .* so index it by 0$"):
        iu.jit(lambda x: x.at[:].set(x[x == 1]))(np.arange(3))
    with pytest.raises(ValueError, match=r"but the selection has 1$"):
        iu.jit(lambda x: x.at[x == 1].set(x))(np.arange(3))


def test_identity_of_a_traced_boolean():
    def select(flag):
        match flag:
            case True:
                return 1
            case False:
                return 0

    for function in (
        select,
        lambda flag: flag is True,
        lambda flag: [flag][0] if flag is not False else 0,
    ):
        with pytest.raises(TypeError, match=r"errors.py:\d+: `is` and `match`"):
            iu.jit(function)(True)
    with pytest.raises(TypeError, match="`is` and `match`"):
        iu.jit(lambda options: options["bias"] is False)({"bias": False})


def test_dtype_cannot_be_assigned():
    with pytest.raises(AttributeError, match="dtype"):
        iu.jit(lambda x: setattr(x, "dtype", np.dtype(np.int8)))(ramp(3))


@pytest.mark.parametrize(
    "function", [lambda x, n: iu.asarray([[n, 1]], x.dtype)[0], lambda x, n: x.at[:].set([n, 1])]
)
def test_python_integers_in_a_list_must_fit(function):
    compiled, x = iu.jit(function), np.zeros(2, np.uint8)
    assert_same(compiled(x, 255), np.array([255, 1], np.uint8))
    with pytest.raises(OverflowError, match="uint8"):
        compiled(x, 256)


def test_selection_is_no_result():
    with pytest.raises(TypeError, match=r"`x.at\[i\].get\(\)`"):
        iu.jit(lambda x: x.at[0])(ramp(3))


def test_users_own_exception_passes_unchanged():
    def fail(i, x):
        raise ValueError("mine")

    with pytest.raises(ValueError, match=r"^mine$"):
        iu.jit(lambda x: iu.fori_loop(0, 2, fail, x))(ramp(3))
    assert type(iu.zeros(2)) is np.ndarray


def test_tracing_goes_on_after_a_caught_mistake():
    def forgiving(x):
        for mistake in (lambda: x[9], lambda: x + x[1:], lambda: iu.cond(x[0], lambda: x, int)):
            with pytest.raises((IndexError, TypeError, ValueError)):
                mistake()
        return x + 1

    assert_same(iu.jit(forgiving)(ramp(3)), ramp(3) + 1)


def test_tracer_cannot_outlive_its_function():
    kept = []
    iu.jit(kept.append)(ramp(3))
    for use in (lambda: kept[0] + 1, lambda: iu.jit(lambda x: x + kept[0])(ramp(3))):
        with pytest.raises(TypeError, match="return it"):
            use()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("text", "static_argnums"),
        (np.array(["a"]), "<U1"),
        (np.array([None]), "object"),
        (np.ma.array([1]), "masked"),
        (np.eye(2).view(np.matrix), "arithmetic of its own"),
    ],
)
def test_unsupported_arguments(argument, message):
    with pytest.raises(TypeError, match=message):
        iu.jit(lambda x: x)(argument)


def test_bad_options():
    with pytest.raises(TypeError, match="hashable"):
        iu.jit(lambda x: 1, static_argnums=0)([1])
    for options in ({"static_argnums": 1}, {"donate_argnames": "y"}, {"target": "tpu"}):
        with pytest.raises(ValueError, match=r"no argument|target"):
            iu.jit(lambda x: x, **options)
    with pytest.raises(ValueError, match="from 1 to"):
        iu.set_num_threads(0)


def test_dropped_update_warns():
    def traced(x):
        x.at[0].set(1)
        return x

    def plain(x):
        iu.at(x)[0].set(1)

    for function, call in ((traced, iu.jit(traced)), (plain, plain)):
        with pytest.warns(iu.DroppedUpdateWarning) as caught:
            call(ramp(3))
        (warning,) = caught
        assert (warning.filename, warning.lineno) == (
            __file__,
            function.__code__.co_firstlineno + 1,
        )


def test_kept_update_does_not_warn():
    def assign(x):
        row = x[0]
        row[1] = 5
        x[1] = row
        return x

    with warnings.catch_warnings(action="error"):
        assert iu.jit(assign)(np.zeros((2, 2)))[1, 1] == iu.at(ramp(3))[0].set(5)[0]


@pytest.mark.parametrize("turns", [1, 3])
def test_last_turn_of_an_unrolled_loop_does_not_warn(turns):
    def prepare(x):
        total, y = 0, x.copy()
        for i in range(turns):
            total = total + x + y
            x = x.at[i].set(0)
            y[i] = 1
        return total

    def drop(x):
        for i in range(turns):
            x.at[i].set(0)
        return x

    with warnings.catch_warnings(action="error"):
        iu.jit(prepare)(ramp(3))
    with pytest.warns(iu.DroppedUpdateWarning):
        iu.jit(drop)(ramp(3))


def test_assignment_to_a_pick_warns():
    def assign(x):
        x[[0, 1]][0] = 5
        return x

    with pytest.warns(iu.DroppedUpdateWarning, match="give a new array"):
        check(assign, ramp(3))


@pytest.mark.parametrize("donated", [(), 0])
def test_failed_update_leaves_its_arguments(donated):
    function = iu.jit(lambda x, ids, v: x.at[ids].add(v * 2), donate_argnums=donated)
    x, ids = ramp(100_000), np.arange(100_000)
    with pytest.raises(IndexError):
        function(x, ids + 1, x.copy())
    assert_same(x, ramp(100_000))
    assert_same(function(x, ids, x.copy()), ramp(100_000) * 3)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i, bad: (x.at[i].set(9), x[bad]),
        lambda x, i, bad: x.at[i].set(9)[bad],
        lambda x, i, bad: (x.at[i].set(9), iu.zeros(4).at[bad].add(1)),
        lambda x, i, bad: (x.reshape(2, 2).at[i].set(9), iu.arange(4)[bad[None] + i]),
        lambda x, i, bad: iu.cond(i == 0, lambda: x.at[i].set(9), lambda: x)[bad],
        lambda x, i, bad: (x.at[i].set(9), iu.fori_loop(0, 2, lambda n, s: iu.ones(4)[bad], 0.0)),
    ],
)
def test_failure_after_the_only_update_leaves_a_donated_argument(function):
    x = ramp(4)
    with pytest.raises(IndexError):
        iu.jit(function, donate_argnums=0)(x, 0, np.array(4))
    assert_same(x, ramp(4))


def test_failure_leaves_both_donated_arguments():
    function = iu.jit(lambda k, v, i: (k.at[i].set(9), v.at[i].set(9)), donate_argnums=(0, 1))
    keys, values = ramp(4), ramp(3)
    with pytest.raises(IndexError):
        function(keys, values, np.array([3]))
    assert_same((keys, values), (ramp(4), ramp(3)))


def count_allocated_bytes():
    class Usage(ctypes.Structure):
        _fields_ = (("counts", ctypes.c_size_t * 10),)

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Usage
    counts = mallinfo().counts
    return counts[4] + counts[7]


def test_calls_leak_nothing():
    function = iu.jit(lambda x, ids: iu.fori_loop(0, 3, lambda i, y: (y * 2).at[ids + i].add(1), x))
    x, good, bad = ramp(64)[::2], np.array([0]), np.array([30])

    def measure():
        for _ in range(25_000):
            function(x, good)
            with pytest.raises(IndexError):
                function(x, bad)
        gc.collect()
        return count_allocated_bytes(), sys.getallocatedblocks(), sys.getrefcount(x)

    before, after = measure(), measure()
    # The least that a call could lose is a block of 32 bytes.
    assert np.all(np.subtract(after, before) <= (30_000, 1000, 0))
