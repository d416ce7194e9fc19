"""Elementwise functions, casts and promotion on traced arrays."""

import itertools
import operator

import numpy as np
import pytest
from agreement import DTYPES, assert_same, check, ramp

import indexed_update as iu


def test_float_that_does_not_fit_is_still_a_checked_index():
    read = iu.jit(lambda x, at: x[at.astype(np.int32)])
    for wild in (np.nan, np.inf, 1e30):
        with pytest.raises(IndexError):
            read(ramp(4), np.array([wild]))


def test_promotion_is_numpys():
    numpy_own = [dtype for dtype in DTYPES if dtype.kind != "V"]
    arrays = [np.array([1, 100]).astype(dtype) for dtype in numpy_own]

    def combine(arrays):
        return [x + y for x, y in itertools.combinations(arrays, 2)]

    check(combine, arrays)


@pytest.mark.parametrize("number", [True, 3, 2.5, 1j])
def test_python_numbers_are_weak(number):
    arrays = [np.array([1, 0], dtype) for dtype in (bool, "i1", "u2", "f2", "f4", "c8")]

    def combine(arrays, given):
        return [(x * given, number + x, x * (given * 2), np.where(x, x, given)) for x in arrays]

    check(combine, arrays, number)


def test_python_integer_must_fit():
    x = np.zeros(2, np.uint8)
    for number in (256, -1):
        with pytest.raises(OverflowError):
            iu.jit(operator.add)(x, number)
        with pytest.raises(OverflowError):
            iu.jit(operator.add, static_argnums=1)(x, number)


def test_integers_compare_exactly():
    signed, unsigned = np.array([-1, 2**62 + 1]), np.array([2**64 - 1, 2**62], np.uint64)
    check(lambda x, y: (x < y, y < x, x == y, x >= y), signed, unsigned)
    check(lambda x, n: (x < 1000, x == -1, x > n, x < 2**70), np.array([0, 255], np.uint8), -1)


def test_operators_and_broadcasting():
    def combine(x, y):
        return [x - y, 1 - x, x // y, 7 % y, *divmod(x, y), x**2, -x, abs(x), ~x, x ^ y, 1 << y]

    check(combine, ramp(3, 1, 4, dtype=np.int32), np.array([[1], [5]], np.int16))
    check(lambda x: (x**0.5, x**-1, x**2, np.ones(3) * x), abs(ramp(2, 3)))


def test_augmented_assignment_changes_every_name():
    def change(x, y):
        other = x
        x += y
        x *= 2
        np.negative(y, out=y)
        return other, y

    check(change, ramp(2, 3, dtype=np.float32), ramp(3))


def test_where_clip_and_parts():
    check(lambda x, y: np.where(x > 0, x, y), ramp(2, 3, dtype=np.int8), ramp(3, dtype=np.float16))
    check(lambda x, low: (x.clip(low, 2), np.clip(x, None, 1), np.clip(x, -999, 999)), ramp(7), -1)
    check(lambda z: (z.real, z.imag, z.conj(), z.real.imag), ramp(4) * (1 + 2j))


def test_no_fused_multiply_add():
    x = np.random.default_rng(0).standard_normal((3, 1000))
    check(lambda a, b, c: a * b + c, *x)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (np.unwrap, "numpy.unwrap"),
        (np.linalg.det, "numpy.linalg.det"),
        (np.spacing, "numpy.spacing"),
        (np.nextafter.accumulate, "numpy.nextafter.accumulate"),
        (lambda x: np.add(x, 1, order="F"), "`order=`"),
        (lambda x: x.argmax(initial=1), "'initial'"),
        (lambda x: np.maximum(x, 1j), "numpy.maximum"),
        (lambda x: x.astype("U3"), "<U3"),
        (lambda x: x.astype(np.longdouble), "float128"),
    ],
)
def test_what_is_unsupported_is_named(function, named):
    with pytest.raises(TypeError, match=named):
        iu.jit(function)(ramp(3))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64])
def test_clip_takes_python_integers_beyond_the_dtype(dtype):
    for bounds in ((-1000, 3), (2, 1000)):
        check(np.clip, np.arange(6, dtype=dtype), *bounds)


def test_infinite_modulus_outweighs_nan():
    check(lambda z: abs(z.conjugate()), np.array([complex(np.inf, np.nan), 3 + 4j]))


def test_complex_identities_are_not_assumed():
    z = np.array([complex(-0.0, -0.0), complex(np.inf, 1), 1 + 7j])
    check(lambda z: (z + 0, z * 1, z - 0, (z + z[2] * 1e30) - z[2] * 1e30), z)
    check(lambda z: np.log(np.exp(z)), z[2:], ulps=8)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_each_part_of_a_complex_root_is_accurate(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.smallest_subnormal, 1e-20, 0.3, 4, limits.max, np.inf, np.nan]
    parts = [sign * float(size) for size in sizes for sign in (1, -1)]
    z = np.array([complex(x, y) for x in parts for y in parts[:-1]], dtype)
    check(lambda z: (np.sqrt(z).real, abs(np.sqrt(z).imag)), z, ulps=4)
    check(np.sqrt, np.array([-4, complex(-4, -0.0), complex(-0.0, -0.0)], dtype))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_floor_divide_at_the_limits(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    near = [n + step for n in (low, -7, 0, 7, high) for step in (-1, 0, 1)]
    x = np.array([n for n in near if low <= n <= high], dtype)
    # The divisor varies in the loop, and then does not.
    for pair in (x[:, None], x), (np.tile(x, 9), x[:, None]):
        assert_same(iu.jit(np.floor_divide)(*pair), np.floor_divide(*pair))
