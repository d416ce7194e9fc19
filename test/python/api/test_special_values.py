"""Every ufunc and cast at zeros, infinities, NaN, subnormals and the ends of each dtype."""

import operator

import ml_dtypes
import numpy as np
import pytest
from agreement import COMPLEXES, DTYPES, FLOATS, assert_same, check, run_plainly
from extremes import assert_parts_agree, in_ulps, make_grid, make_pairs

import indexed_update as iu
from indexed_update._core.formulas import FORMULAS

# The rest must give NumPy's bits.
INEXACT = {
    *(np.arccos, np.arccosh, np.arcsin, np.arcsinh, np.arctan, np.arctan2, np.arctanh, np.cbrt),
    *(np.cos, np.cosh, np.exp, np.exp2, np.expm1, np.float_power, np.hypot, np.log, np.log10),
    *(np.log1p, np.log2, np.logaddexp, np.logaddexp2, np.power, np.sin, np.sinh, np.tan, np.tanh),
}
# NumPy's choice between -0 and +0 depends on the CPU.
PICK_A_ZERO = {np.fmax, np.fmin, np.maximum, np.minimum}
# Products and powers are in test_complex.py.
ON_COMPLEX = [
    *(np.absolute, np.add, np.conjugate, np.cos, np.divide, np.equal, np.exp, np.isfinite),
    *(np.isinf, np.isnan, np.log, np.logical_and, np.logical_not, np.logical_or, np.logical_xor),
    *(np.negative, np.not_equal, np.positive, np.reciprocal, np.sin, np.sqrt, np.subtract),
    *(np.tan, np.tanh),
]


def get_samples(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        small = [0, 1, 2, 3, 7, limits.bits - 1, limits.bits, -1, -2, -7]
        # These show a count that is truncated, and a float that is rounded twice.
        large = [2**24 + 2**16 + 1, 2**32 + 1, 2**60 + 2**36 + 1, 2**63 + 2**39 + 1]
        numbers = [*small, *large, limits.min, limits.max]
        return np.array([x for x in numbers if limits.min <= x <= limits.max], dtype)
    limits = ml_dtypes.finfo(dtype)
    sizes = [limits.smallest_subnormal, 1, 2.5, limits.max]
    if dtype.kind != "c":
        edge = np.log(float(limits.max))
        sizes += [limits.tiny, 0.3, 0.5, 1 + 2**-11 + 2**-30, 3.5, 7, edge + 0.3, 255.5]
        sizes += [1 / float(limits.eps) + 1, 2**31, 2**63]
    return make_grid(sizes, dtype)


def call(ufunc, x, y):
    if ufunc is np.power and x.dtype.kind == "i":
        y = y & np.iinfo(y.dtype).max
    return ufunc(*(x, y)[: ufunc.nin])


def find_ufuncs(x):
    """Returns those that take the array. What NumPy refuses must be refused."""
    ufuncs = []
    for ufunc in ON_COMPLEX if x.dtype.kind == "c" else FORMULAS:
        try:
            run_plainly(call, ufunc, x, x)
            is_supported = ufunc is not np.reciprocal or x.dtype.kind not in "biu"
        except TypeError:
            is_supported = False
        if is_supported:
            ufuncs.append(ufunc)
        else:
            with pytest.raises(TypeError):
                iu.jit(lambda x, f=ufunc: call(f, x, x)).lower(x)
    return ufuncs


def assert_is_numpys(found, ufunc, x, y):
    found, wanted = np.asarray(found), np.asarray(run_plainly(call, ufunc, x, y))
    if ufunc in PICK_A_ZERO:
        found, wanted = (np.where(z == 0, np.zeros_like(z), z) for z in (found, wanted))
    ulps = 8 if ufunc in INEXACT or x.dtype.kind == "c" else 0

    def tolerance(z):
        if ufunc not in (np.logaddexp, np.logaddexp2):
            return in_ulps(ulps)(z)
        # The result adds a logarithm to the greater operand, and the two may cancel.
        logarithm = z - np.maximum(x, y).astype(z.dtype)
        return np.fmax(in_ulps(ulps)(z), in_ulps(ulps)(np.clip(logarithm, 0, 1)))

    assert_parts_agree(found, wanted, tolerance, ufunc.__name__, x, y)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc(compute, dtype):
    samples = get_samples(dtype)
    pairs = make_pairs(samples, samples)
    ufuncs = find_ufuncs(samples)

    def get_operands(ufunc, samples, *pairs):
        return pairs if ufunc.nin == 2 else (samples, samples)

    def apply_all(*arrays):
        return [call(f, *get_operands(f, *arrays)) for f in ufuncs]

    for found, ufunc in zip(compute(apply_all, samples, *pairs), ufuncs, strict=True):
        assert_is_numpys(found, ufunc, *get_operands(ufunc, samples, *pairs))


@pytest.mark.parametrize("dtype", [np.dtype(x) for x in ("i1", "f4", "c8")], ids=str)
def test_folding_changes_nothing(dtype):
    x = np.array([0, -1, -128], dtype) if dtype.kind == "i" else make_grid([], dtype)[:5]
    pairs = list(zip(*make_pairs(x, x), strict=True))
    cases = [(f, *pair) for f in find_ufuncs(x) for pair in pairs[: len(x) ** f.nin]]
    results = iu.jit(lambda: [call(f, iu.asarray(x), iu.asarray(y)) for f, x, y in cases])()
    for found, case in zip(results, cases, strict=True):
        assert_is_numpys(found, *case)


def is_defined(x, dtype):
    """NumPy leaves the cast of a float that does not fit to the platform. ml_dtypes does not."""
    if dtype.kind not in "iu" or x.dtype.kind not in "fc":
        return np.ones(x.shape, bool)
    limits, whole = np.iinfo(dtype), np.trunc(x.real.astype(float))
    return (whole >= float(limits.min)) & (whole < float(limits.max + 1))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts(compute, source):
    x = get_samples(source)
    results = compute(lambda x: [x.astype(dtype) for dtype in DTYPES], x)
    for found, dtype in zip(results, DTYPES, strict=True):
        mask = is_defined(x, dtype)
        assert_same(found[mask], run_plainly(np.astype, x, dtype)[mask], label=str(dtype))


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEXES], ids=str)
def test_powers_take_numpys_shortcuts(dtype):
    def raise_all(x, exponents):
        spellings = (operator.pow, np.power, lambda x, y: operator.ipow(x.copy(), y))
        return [f(x, y) for f in spellings for y in exponents]

    x, exponents = make_grid([], dtype), [-1, 0, 0.5, 1, 2, 2.0, -1.0, dtype.type(0.5)]
    if dtype.kind == "V":
        exponents = list(map(dtype.type, exponents))
    check(raise_all, x, exponents)
    check(lambda x: raise_all(x, exponents), x)
    check(lambda x, y: [z**y for z in x] + [np.power(z, y) for z in x], x[:5], exponents[2])


def test_square_of_booleans():
    check(lambda x: (x**2, np.power(x, 2), x[0] ** 2), np.array([True, False]))


def test_traced_root_has_both_derivatives():
    x = np.array([0.0, 4.0])
    by_base, by_exponent = iu.grad(lambda x, y: (x**y).sum(), argnums=(0, 1))(x, 0.5)
    assert_same(by_base, np.array([np.inf, 0.25]))
    assert_same(by_exponent, 2 * np.log(4), ulps=4)
