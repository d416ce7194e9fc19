"""Compares compiled functions with the same functions on NumPy's arrays."""

import copy
import warnings

import ml_dtypes
import numpy as np
from tools import assert_same_bits

import indexed_update as iu

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(x) for x in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)]
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]


def assert_same(found, wanted, ulps=0, label=""):
    """Compares trees of arrays: their structure, dtypes, shapes and bits."""
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        for key in wanted:
            assert_same(found[key], wanted[key], ulps, f"{label}[{key!r}]")
        return
    if isinstance(wanted, tuple | list):
        assert (type(found), len(found)) == (type(wanted), len(wanted)), label
        for i, pair in enumerate(zip(found, wanted, strict=True)):
            assert_same(*pair, ulps, f"{label}[{i}]")
        return

    found, wanted = np.asarray(found), np.asarray(wanted)
    wanted = wanted.astype(wanted.dtype.type)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), label
    if ulps and wanted.dtype.kind not in "biu":
        limits = ml_dtypes.finfo(wanted.dtype)
        np.testing.assert_allclose(
            found.astype(complex if found.dtype.kind == "c" else float),
            wanted.astype(complex if found.dtype.kind == "c" else float),
            rtol=ulps * float(limits.eps),
            atol=ulps * float(limits.smallest_subnormal),
            err_msg=label,
        )
        return
    try:
        assert_same_bits(found, wanted)
    except AssertionError as error:
        raise AssertionError(f"{label}: {error}") from None


def run_plainly(function, *arguments):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*copy.deepcopy(arguments))


def check(function, *arguments, ulps=0):
    before = copy.deepcopy(arguments)
    assert_same(iu.jit(function)(*arguments), run_plainly(function, *arguments), ulps)
    assert_same(arguments, before)


def ramp(*shape, dtype=np.float64):
    """Returns distinct small numbers of both signs, in no order."""
    size = int(np.prod(shape))
    return (np.random.default_rng(size).permutation(size) - size // 3).astype(dtype).reshape(shape)
