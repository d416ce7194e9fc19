"""Grids of special values, and a comparison that sees the sign of a zero."""

import ml_dtypes
import numpy as np


def join(real, imag, dtype):
    z = np.empty(np.shape(real), dtype)
    z.real, z.imag = real, imag
    return z.ravel()


def make_grid(sizes, dtype):
    """Returns every number whose parts have those sizes, or are zero, infinite or NaN."""
    parts = [sign * float(size) for size in (0, *sizes, np.inf) for sign in (1, -1)] + [np.nan]
    if dtype.kind == "c":
        return join(*np.meshgrid(parts, parts), dtype)
    with np.errstate(over="ignore"):
        return np.array(parts).astype(dtype)


def make_pairs(first, second):
    return [x.ravel() for x in np.meshgrid(first, second)]


def in_ulps(count):
    def tolerance(x):
        limits = ml_dtypes.finfo(x.dtype)
        return count * (abs(x.astype(float)) * float(limits.eps) + float(limits.smallest_subnormal))

    return tolerance


def assert_parts_agree(found, wanted, tolerance, name, *inputs):
    """Each part is within the tolerance of NumPy's. Infinities and zeros have NumPy's signs."""
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), name
    is_complex = wanted.dtype.kind == "c"
    parts = [(found.real, wanted.real), (found.imag, wanted.imag)] if is_complex else []
    for x, y in parts or [(found, wanted)]:
        agrees = x == y
        if y.dtype.kind not in "biu":
            with np.errstate(all="ignore"):
                agrees |= np.isfinite(y) & (abs(x.astype(float) - y.astype(float)) <= tolerance(y))
            agrees &= (y != 0) | (np.signbit(x) == np.signbit(y))
            agrees |= np.isnan(x) & np.isnan(y)
        columns = np.broadcast_arrays(*inputs, found, wanted)
        rows = list(zip(*(column[~agrees] for column in columns), strict=True))
        assert not rows, f"{name}: inputs, found and wanted of {len(rows)} are\n{rows[:8]}"
