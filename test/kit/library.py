"""Calls the functions of a library that `iu-compile` made, and compares arrays."""

import ctypes

import numpy as np
from dlpack import DEVICE_ERROR, Result, Status, StatusError, describe, take


class Library:
    """Its functions have the prefix `kit`."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def run(self, name, inputs, num_results):
        """Returns the results for copies of NumPy arrays, or the code of the failure."""
        copies = [np.array(array) for array in inputs]
        function, results = (
            getattr(self.library, f"kit_{name}"),
            [Result() for _ in range(num_results)],
        )
        function.restype = Status
        try:
            function(*map(ctypes.byref, (*map(describe, copies), *results))).check()
            return list(map(take, results))
        except StatusError as error:
            if error.args[0] == DEVICE_ERROR:
                raise
            return error.args[0]


def to_reals(array):
    """NumPy has bfloat16 only as two bytes."""
    array = np.ascontiguousarray(array).reshape(-1)
    if array.dtype.kind == "V":
        return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array.view(array.real.dtype)


def assert_agree(found, wanted, ulps, label=""):
    """With no `ulps` all bits must be the same, but for those of NaNs."""
    assert (found.shape, found.itemsize) == (wanted.shape, wanted.itemsize)
    is_bfloat = wanted.dtype.kind == "V"
    found, wanted = to_reals(found), to_reals(wanted)
    if ulps and wanted.dtype.kind == "f":
        largest = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        epsilon = 2.0**-7 if is_bfloat else float(np.finfo(wanted.dtype).eps)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=ulps * epsilon * largest)
        return
    bits = f"u{wanted.itemsize}"
    with np.errstate(invalid="ignore"):
        same = (found.view(bits) == wanted.view(bits)) | ((found != found) & (wanted != wanted))
    assert same.all(), f"{label}: found {found[~same][:5]}, but wanted {wanted[~same][:5]}"


def assert_all_agree(found, wanted, ulps=0):
    """Takes arrays on any device, or sequences of them."""
    if not isinstance(wanted, tuple | list):
        found, wanted = [found], [wanted]
    for pair in zip(found, wanted, strict=True):
        assert_agree(*map(np.asarray, pair), ulps)
