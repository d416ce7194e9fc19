"""Complex functions over the whole range, part by part, on each back end."""

import numpy as np
import pytest
from agreement import COMPLEXES, check, run_plainly
from device import verify_ptx
from extremes import assert_parts_agree, in_ulps, join, make_grid, make_pairs
from tools import Program, assert_same_bits

import indexed_update as iu

pytestmark = pytest.mark.parametrize("dtype", COMPLEXES, ids=str)

FUNCTIONS = [np.absolute, np.cos, np.exp, np.log, np.sin, np.sqrt, np.tan, np.tanh]


def check_functions(compute, z):
    results = compute(lambda z: [f(z) for f in FUNCTIONS], z)
    for found, f in zip(results, FUNCTIONS, strict=True):
        assert_parts_agree(found, run_plainly(f, z), in_ulps(8), f.__name__, z)


def test_functions_of_special_values(compute, dtype):
    limits = np.finfo(dtype)
    edge = np.log(limits.max)
    small = [limits.smallest_subnormal, limits.tiny, 1e-20, 1e-4]
    middling = [0.5**0.5, 1, np.pi / 2, 2, np.pi, 4, 30]
    large = [edge - 1, edge + 0.25, edge + 1, edge * 1.1, edge * 2.02, edge * 5, 1e30, limits.max]
    check_functions(compute, make_grid([*small, *middling, *large], dtype))


def test_functions_of_random_values(compute, dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    anywhere = rng.uniform(limits.minexp - limits.nmant, limits.maxexp, 1000)
    sizes = np.exp2(np.concatenate([anywhere, rng.uniform(-8, 11, 1000)]))
    scattered = join(*(rng.choice(sizes, (2, 2000)) * rng.choice([-1, 1], (2, 2000))), dtype)
    circle = np.exp(1j * rng.uniform(-4, 4, 500) + 0.5 ** rng.uniform(0, 80, 500))
    check_functions(compute, np.concatenate([scattered, circle.astype(dtype)]))


def apply_at(ufunc, z, w):
    """NumPy's vector loops fuse a product with a sum on some processors. `at` does not."""
    ufunc.at(z, np.arange(len(z)), w)
    return z


def test_arithmetic_has_numpys_bits(compute, dtype):
    limits = np.finfo(dtype)
    grid = make_grid([limits.smallest_subnormal, 0.3, limits.max], dtype)
    z, w = make_pairs(grid, grid)
    found = compute(lambda z, w: [z * w, np.square(z), z / w, np.reciprocal(z)], z, w)
    assert_same_bits(found[0], run_plainly(apply_at, np.multiply, z, w))
    assert_same_bits(found[1], run_plainly(apply_at, np.multiply, z, z.copy()))
    assert_same_bits(found[2], run_plainly(np.divide, z, w))
    assert_same_bits(found[3], run_plainly(np.reciprocal, z))


def test_whole_powers_have_numpys_bits(compute, dtype):
    grid = make_grid([1e-30, 1, 1.1, 1e30], dtype)
    z, n = make_pairs(grid, np.array([*range(-5, 9), 64, 99, -99], dtype))
    for found in compute(lambda z, n: [z**n, iu.at(z)[:].power(n)], z, n):
        assert_same_bits(found, run_plainly(np.power, z, n))


def test_other_powers(compute, dtype):
    limits = np.finfo(dtype)
    bases = make_grid([limits.smallest_subnormal, 1, 3, limits.max], dtype)
    z, w = make_pairs(bases, make_grid([0.3, 1.7, 100.1], dtype))
    wanted = run_plainly(np.power, z, w)
    # The exponent multiplies the rounding error of the logarithm, and moves it between the parts.
    ulps = run_plainly(lambda: 8 + 2 * np.nan_to_num(abs(w * np.log(z)), posinf=0))
    size = np.fmax(abs(wanted.real), abs(wanted.imag))
    (found,) = compute(lambda z, w: [z**w], z, w)
    assert_parts_agree(found, wanted, lambda _: in_ulps(ulps)(size), "power", z, w)


def test_exact_moduli_and_powers_are_exact(dtype):
    z = np.array([3 + 4j, 5 - 12j, 20 + 21j, 119 + 120j], dtype)
    assert_same_bits(iu.jit(abs)(z), np.array([5, 13, 29, 169], z.real.dtype))
    check(lambda z: (np.hypot(z.real, z.imag), z**3), z)


def test_ptxas_takes_the_functions(dtype, tmp_path):
    function = iu.jit(lambda z: [z**z, *(f(z) for f in FUNCTIONS)])
    verify_ptx(Program(tmp_path, function.lower(np.ones(99, dtype)).as_text()).path)


def test_derivatives_on_and_off_the_axes(dtype):
    z = np.array([2, 0.5j, 1, 0.6 + 0.8j, -1.5 - 0.25j], dtype)
    slopes = {
        np.cos: -np.sin(z),
        np.exp: np.exp(z),
        np.log: 1 / z,
        np.reciprocal: -1 / z**2,
        np.sin: np.cos(z),
        np.sqrt: 0.5 / np.sqrt(z),
        np.tan: np.cos(z) ** -2,
        np.tanh: np.cosh(z) ** -2,
        np.absolute: z.conj() / abs(z),
        lambda z: z**3: 3 * z**2,
        lambda z: z**z: z**z * (np.log(z) + 1),
    }
    found = iu.jit(lambda z: [iu.grad(lambda z, f=f: f(z).real.sum())(z) for f in slopes])(z)
    for pair in zip(found, slopes.values(), strict=True):
        np.testing.assert_allclose(*pair, rtol=32 * np.finfo(dtype).eps)
