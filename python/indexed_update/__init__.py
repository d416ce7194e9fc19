"""Indexed reads and updates of immutable arrays, compiled, with NumPy's results.

>>> import numpy as np, indexed_update as iu
>>> iu.at(np.zeros(3))[[0, 2, 2]].add(1)
array([1., 0., 2.])
"""

from . import _native, compat
from ._core.creation import arange, asarray, full, ones, zeros
from ._core.device import DeviceArray, device_put, release_device_memory
from ._core.keys import ds
from ._core.shape_dtype import ShapeDtype
from ._core.streams import cuda_stream
from ._core.trace import DroppedUpdateWarning
from ._core.tracer import Tracer
from ._core.tracer import set_operations as _set_operations
from ._frameworks import explain_torch, to_jax, to_torch
from ._indexing.at import at
from ._numpy.ordering import top_k
from ._numpy.segments import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_softmax,
    segment_sum,
)
from ._numpy.table import OPERATIONS as _OPERATIONS
from ._sharding.array import ShardedArray
from ._sharding.tables import all_sum, load_sharded, shard
from ._transforms.batching import vmap
from ._transforms.control import cond, fori_loop, scan, while_loop
from ._transforms.copies import Copy
from ._transforms.derivatives import grad, jvp, stop_gradient, value_and_grad, vjp
from ._transforms.jit import Jitted, eval_shape, jit, set_num_threads
from ._transforms.kernels import Kernel
from ._transforms.lowered import Lowered
from ._transforms.recompilation import RecompilationWarning

_set_operations(_OPERATIONS)

__version__ = _native.version

__all__ = [
    "Copy",
    "DeviceArray",
    "DroppedUpdateWarning",
    "Jitted",
    "Kernel",
    "Lowered",
    "RecompilationWarning",
    "ShapeDtype",
    "ShardedArray",
    "Tracer",
    "all_sum",
    "arange",
    "asarray",
    "at",
    "compat",
    "cond",
    "cuda_stream",
    "device_put",
    "ds",
    "eval_shape",
    "explain_torch",
    "fori_loop",
    "full",
    "grad",
    "jit",
    "jvp",
    "load_sharded",
    "ones",
    "release_device_memory",
    "scan",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_softmax",
    "segment_sum",
    "set_num_threads",
    "shard",
    "stop_gradient",
    "to_jax",
    "to_torch",
    "top_k",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
    "zeros",
]
