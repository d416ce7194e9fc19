"""Math functions and integer divisions on vectors: their accuracy, and one result in every lane."""

import numpy as np
import pytest
from agreement import INTEGERS, assert_same, check, run_plainly

import indexed_update as iu

NAMES = """arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt cos cosh exp exp2 expm1 log
log10 log1p log2 power sin sinh tan tanh"""
COUNT = 70_001


def draw(dtype, rng):
    """Returns numbers of every exponent, many of ordinary size, and the special ones."""
    limits = np.finfo(dtype)
    edges = np.array([0, 1, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal])
    anywhere = rng.integers(0, 256, 20_000 * limits.bits // 8, np.uint8).view(dtype)
    ordinary = rng.normal(size=COUNT) * rng.choice([0.5, 3, 60, 400], COUNT)
    parts = [edges.astype(dtype), -edges.astype(dtype), anywhere, ordinary.astype(dtype)]
    return np.concatenate(parts)[:COUNT]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", NAMES.split())
def test_within_four_ulps(name, dtype, threads):
    ufunc, rng = getattr(np, name), np.random.default_rng(0)
    arguments = [draw(dtype, rng), rng.permutation(draw(dtype, rng))][: ufunc.nin]
    compiled = iu.jit(lambda *x: (ufunc(*x), ufunc(*(y[25_000] for y in x))))
    threads(3)
    found, single = compiled(*arguments)
    assert_same(single, found[25_000])
    threads(1)
    assert_same(compiled(*arguments)[0], found)

    with np.errstate(all="ignore"):
        exact = ufunc(*(x.astype(np.longdouble) for x in arguments))
        wanted = exact.astype(dtype)
        is_special = ~np.isfinite(wanted) | (exact == 0)
        assert_same(found[is_special], wanted[is_special])
        ulps = abs(found - exact) / np.spacing(np.nextafter(abs(wanted), dtype(0)))
    assert ulps[~is_special].max() <= 4


def test_bounded_functions_stay_in_bounds():
    x = np.linspace(-40, 40, 400_001, dtype=np.float32)
    for result in iu.jit(lambda x: [np.tanh(x), np.sin(x), np.cos(x), np.exp(-abs(x))])(x):
        assert abs(result).max() <= 1


@pytest.mark.parametrize("dtype", INTEGERS)
def test_division_by_one_number(dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    x = rng.integers(limits.min, limits.max, 1001, dtype, endpoint=True)
    x[500:] >>= rng.integers(0, limits.bits, 501).astype(dtype)
    x[:5] = limits.min, limits.max, 0, 1, limits.max // 2 + 1

    def divide(x, y):
        return x // y, x % y, np.fmod(x, y)

    compiled = iu.jit(divide)
    for y in [*x[:5], *x[450:550], ~dtype.type(0), dtype.type(2), dtype.type(7)]:
        assert_same(compiled(x, y), run_plainly(divide, x, y))
    check(lambda x: divide(x, 7), x)
    check(divide, x[:1000].reshape(10, 100), x[495:505, None])
