"""Indexed reads and updates of immutable arrays, compiled, with NumPy's results.

>>> import numpy as np, indexed_update as iu
>>> iu.at(np.zeros(3))[[0, 2, 2]].add(1)
array([1., 0., 2.])
"""

# These modules give NumPy's functions their meaning on traced arrays.
from . import _native, _numbers, _reductions, _shapes, _ufuncs, compat  # noqa: F401
from ._at import at
from ._control import cond, fori_loop, scan, while_loop
from ._copies import Copy
from ._creation import arange, asarray, full, ones, zeros
from ._derivatives import grad, jvp, stop_gradient, value_and_grad, vjp
from ._device import DeviceArray, device_put
from ._jit import Jitted, jit, set_num_threads
from ._keys import ds
from ._lowered import Lowered
from ._trace import DroppedUpdateWarning
from ._tracer import Tracer

__version__ = _native.version

__all__ = [
    "Copy",
    "DeviceArray",
    "DroppedUpdateWarning",
    "Jitted",
    "Lowered",
    "Tracer",
    "arange",
    "asarray",
    "at",
    "compat",
    "cond",
    "device_put",
    "ds",
    "fori_loop",
    "full",
    "grad",
    "jit",
    "jvp",
    "ones",
    "scan",
    "set_num_threads",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "while_loop",
    "zeros",
]
