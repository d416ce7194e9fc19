"""Casts by `ufunc.at` and by assignment, and the arithmetic of Python's own numbers."""

import itertools
import math
import operator

import numpy as np
import pytest
from agreement import assert_same, check, run_plainly

import indexed_update as iu


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "float16", "float32"])
@pytest.mark.parametrize("ufunc", [np.add, np.multiply, np.minimum, np.maximum, np.floor_divide])
def test_ufunc_at_casts_each_result(ufunc, dtype):
    def apply(x, ids, values):
        results = [x.copy() for _ in range(len(values) + 2)]
        for result, value in zip(results, [*values, 3, 0.7], strict=True):
            ufunc.at(result, ids, value)
        return results

    arrays = [np.array([3, 2**40 + 9, -200, 1]), np.array([0.1, 2.5, 1e-9, 3]) + 1]
    values = [*arrays, arrays[0].astype(np.uint16), arrays[1].astype(np.float32), 0.1, 300]
    check(apply, np.array([7, 1, 0]).astype(dtype), np.array([0, 0, 1, 2]), values)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64])
@pytest.mark.parametrize("family", ["bitwise", "logical"])
@pytest.mark.parametrize("name", ["and", "or", "xor"])
def test_bitwise_ufunc_at(name, family, dtype):
    def apply(x, ids, values):
        getattr(np, f"{family}_{name}").at(x, ids, values)
        return x

    x, values = np.array([7, 0, 1, 5]).astype(dtype), np.array([6, 0, -3, 1, 300]).astype(dtype)
    arguments = x, np.array([0, 0, 1, -2, 1]), values
    check(apply, *arguments)
    has_op = family == "bitwise" or dtype is bool
    assert (f"iu.{name} " in iu.jit(apply).lower(*arguments).as_text()) == has_op


def test_ufunc_at_of_a_wider_value_has_a_gradient():
    def scale(x, v):
        np.multiply.at(x, [0, 0], v)
        return x.sum()

    found = iu.grad(scale, (0, 1))(np.array([2, 1], np.float32), np.array([3.0, 5.0]))
    assert_same(found, (np.array([15, 1], np.float32), np.array([10.0, 6.0])))


@pytest.mark.parametrize(
    ("method", "ufunc"), [("min", np.minimum), ("max", np.maximum), ("divide", np.floor_divide)]
)
def test_at_does_not_narrow_an_integer_first(method, ufunc):
    wanted, values = np.array([100, 100], np.int8), np.array([2**63 - 1, 258])
    found = getattr(iu.at(wanted)[[0, 1]], method)(values)
    ufunc.at(wanted, [0, 1], values)
    assert_same(found, wanted)


def check_outcome(compiled, function, *arguments):
    try:
        wanted = run_plainly(function, *arguments)
    except (ArithmeticError, ValueError) as error:
        with pytest.raises(type(error)):
            compiled(*arguments)
    else:
        assert_same(compiled(*arguments), wanted)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
@pytest.mark.parametrize("key", [0, slice(1), [0]], ids=str)
@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [v]], ids=["alone", "listed"])
def test_stored_scalars_are_checked_as_by_numpy(dtype, key, wrap):
    def store(x, value):
        x[key] = value if key == 0 else wrap(value)
        return x

    compiled, x = iu.jit(store), np.zeros(2, dtype)
    values = [127, 128, -1, 300, 2.9, math.nan, math.inf, 1e30, np.int64(300), np.uint64(2**63)]
    is_checked = dtype[0] == "i" and (key != [0] or wrap(0))
    for value in values + [np.float32("nan"), np.float16(300)] * bool(is_checked):
        check_outcome(compiled, store, x, value)
        check_outcome(iu.jit(lambda x, value=value: store(x, value)), lambda x: store(x, value), x)  # noqa: B023


def test_set_checks_a_scalar_too():
    with pytest.raises(OverflowError):
        iu.at(np.zeros(1, np.int8))[0].set(np.int64(300))


@pytest.mark.parametrize("function", [lambda x, k: x**k, lambda x, k: iu.at(x)[:].power(k)])
def test_negative_power_of_an_integer_array_raises(function):
    compiled, x = iu.jit(function), np.array([2, 3])
    assert_same(compiled(x, x), x**x)
    with pytest.raises(ValueError, match="negative integer powers"):
        compiled(x, -x)


INTEGERS = [0, 1, -1, 2, -7, 62, 63, 64, 2**31, 2**32 + 1, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.5, 2.0, -8.0, 1e300, 2.0**53, math.inf]
NAMES = "add sub mul truediv floordiv mod pow lshift rshift and_ xor lt eq"


def get_outcome(function, *arguments):
    try:
        return function(*arguments)
    except (ArithmeticError, TypeError, ValueError) as error:
        return type(error)


def may_refuse(function, x, y, wanted):
    """A traced result has one type, of 64 bits."""
    if type(wanted) is complex or (type(wanted) is int and not -(2**63) <= wanted < 2**63):
        return True
    if function is operator.pow:
        return type(x) is type(y) is int and y < 0
    is_large = any(type(z) is int and abs(z) > 2**53 for z in (x, y))
    return is_large and function in (operator.truediv, operator.lt, operator.eq)


@pytest.mark.parametrize("function", [getattr(operator, name) for name in NAMES.split()])
def test_python_numbers_give_pythons_result_or_raise(function):
    compiled, numbers = iu.jit(function), INTEGERS + FLOATS
    for x, y in itertools.product(numbers, numbers):
        is_huge = (
            function in (operator.pow, operator.lshift) and type(x) is type(y) is int and y > 64
        )
        found = get_outcome(compiled, x, y)
        wanted = get_outcome(function, x, 128 + y % 2 if is_huge else y)
        if any(found is x for x in (OverflowError, ValueError)) and may_refuse(
            function, x, y, wanted
        ):
            continue
        if isinstance(wanted, type):
            assert found is wanted, (x, y)
        else:
            assert_same(found, wanted, ulps=2 * (function is operator.pow), label=f"{x}, {y}")


def test_python_integer_is_rounded_through_float64():
    check(operator.add, np.zeros(1, np.float32), 2**60 + 2**36 + 1)


def test_unary_operators_of_python_numbers():
    check(lambda k: (-k, abs(k), ~k, k**-1, divmod(k, 2)), -5)
    for function in (operator.neg, abs):
        with pytest.raises(OverflowError):
            iu.jit(function)(-(2**63))
    with pytest.raises(TypeError, match="logical_not"):
        iu.jit(lambda k: ~(k > 0))(1)


def test_counter_that_overflows_raises():
    factorial = iu.jit(lambda n: iu.fori_loop(1, n + 1, lambda i, product: product * i, 1))
    assert factorial(20) == math.factorial(20)
    with pytest.raises(OverflowError, match="64 bits"):
        factorial(21)


def test_arithmetic_on_a_counter_needs_no_check():
    function = iu.jit(lambda x: iu.fori_loop(1, 9, lambda i, x: x.at[2 * i - 1].set(i // 2), x))
    assert "cf.assert" not in function.lower(np.zeros(20, np.int8)).as_text()
