"""Makes sharded tables, and sums over ranks."""

import dataclasses
import math
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy

from .. import _native
from .._core.dtypes import DType, HostArray, to_dtype, to_host_array
from .._core.ranks import announcing, get_ranks, make_serial
from .._core.trace import emit, get_trace, is_tracing, require
from .._core.tracer import Tracer
from .._transforms.calls import to_leaf
from .._transforms.jit import jit_sealed
from .._transforms.libraries import FilePath
from .._transforms.lowered import leaf_to_tracer
from .array import ShardedArray, to_bytes

_CACHE_LINE = 64


def _allocate(ranks: _native.Communicator, shape: tuple[int, ...], dtype: DType) -> HostArray:
    if not shape:
        raise ValueError("a scalar has no rows to shard")
    own, dtype = (len(range(ranks.rank, shape[0], ranks.size)), *shape[1:]), to_dtype(dtype)
    # A row that starts at a cache line costs one miss less.
    room = np.empty(math.prod(own) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(own, dtype, room, offset=-room.ctypes.data % _CACHE_LINE)


def _verify_not_tracing(name: str) -> None:
    if is_tracing():
        raise TypeError(f"call `{name}` outside `jit`, and pass the table in")


def shard(array: Any, comm: Any = None) -> ShardedArray:
    """Deals out the rows of `array`: of `P` ranks, rank `r` copies rows `r`, `r + P` and so on.

    Every rank passes the whole array, and reads only its own rows. So it may be a memory map, or a
    broadcast such as `np.broadcast_to(np.float32(0), shape)`. `comm` is a communicator of mpi4py.
    Without it, all processes take part, and mpi4py is not needed.
    """
    _verify_not_tracing("shard")
    ranks = get_ranks(comm)
    with announcing(ranks):
        whole = to_host_array(array)
        local = _allocate(ranks, whole.shape, whole.dtype)
        local[...] = whole[ranks.rank :: ranks.size]
    ranks.agree("shard", f"{whole.shape} {local.dtype}")
    return ShardedArray(local, len(whole), ranks, make_serial(ranks))


def _read_header(path: FilePath) -> tuple[tuple[int, ...], bool, DType, int]:
    """Returns the shape, whether it is in Fortran order, the dtype, and where the elements are."""
    with open(path, "rb") as file:
        try:
            is_first = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            shape, is_fortran, dtype = read(file)
        except ValueError as error:
            raise ValueError(f"{os.fsdecode(path)!r} is not a .npy file: {error}") from None
        if dtype == np.dtype("V2"):
            import ml_dtypes  # NumPy saves its bfloat16 as two raw bytes.

            dtype = np.dtype(ml_dtypes.bfloat16)
        return shape, is_fortran, dtype, file.tell()


def load_sharded(path: FilePath, comm: Any = None) -> ShardedArray:
    """Loads a `.npy` file as `shard` would, but no rank ever holds more than its own rows."""
    _verify_not_tracing("load_sharded")
    ranks = get_ranks(comm)
    with announcing(ranks):
        shape, is_fortran, dtype, offset = _read_header(path)
        local = _allocate(ranks, shape, dtype)
        column = _allocate(ranks, shape[:1], dtype) if is_fortran else local
    ranks.agree("load_sharded", f"{shape} {dtype} {is_fortran}")

    name, rows = os.fsencode(path), shape[0]
    if is_fortran:
        for i, position in enumerate(np.ndindex(shape[:0:-1])):
            ranks.load(to_bytes(column), rows, name, offset + i * rows * dtype.itemsize)
            local.T[position] = column
    else:
        ranks.load(to_bytes(local), rows, name, offset)
    if not dtype.isnative:
        local.byteswap(inplace=True)
    return ShardedArray(local, rows, ranks, make_serial(ranks))


def _list_paths(node: Any, path: str = "") -> Iterator[tuple[str, int]]:
    """Names each leaf of a tree, whose leaves are their own numbers, by the keys above it."""
    if isinstance(node, dict):
        children: Iterable[tuple[Any, Any]] = node.items()
    elif isinstance(node, list | tuple):
        children = enumerate(node)
    elif dataclasses.is_dataclass(node):
        fields = (x.name for x in dataclasses.fields(node) if not x.metadata.get("static"))
        children = ((name, getattr(node, name)) for name in fields)
    else:
        yield from ((f"{path}[{i}]", leaf) for i, leaf in enumerate(_native.flatten(node)[0]))
        return
    for key, child in children:
        yield from _list_paths(child, f"{path}[{key!r}]")


def _add_up(leaf: Any) -> Tracer:
    array = leaf_to_tracer(leaf)
    return Tracer(emit().all_sum(array.use()), array.dtype, is_number=array.is_number)


def _sum_leaves(ranks: _native.Communicator | None, x: Any) -> Any:
    """The ranks pair their arrays by key, since each may have a dict in an order of its own."""
    get_trace().note_ranks(ranks)
    leaves, structure = _native.flatten(x)
    paths = sorted(_list_paths(structure.unflatten([*range(len(leaves))])))
    for _, number in paths:
        leaves[number] = _add_up(leaves[number])
    if [path for path, _ in paths] != ["[0]"]:
        keys = np.int64(zlib.crc32(repr([path for path, _ in paths]).encode()))
        are_same = _add_up(keys) == keys * _add_up(np.int64(1))
        require(are_same, ValueError, "the ranks have given `all_sum` different keys")
    return structure.unflatten(leaves)


_compiled_sum = jit_sealed(_sum_leaves, static_argnums=0)


def all_sum(x: Any, comm: Any = None) -> Any:
    """Adds the arrays of `x` over all ranks, in rank order. Every rank gets the same bits.

    Without `comm`, the ranks are those of the function's sharded tables, or else all processes.
    """
    ranks = None if comm is None else get_ranks(comm)
    if is_tracing():
        return _sum_leaves(ranks, x)
    ranks = ranks or get_ranks(None)
    with announcing(ranks):
        leaves, structure = _native.flatten(x)
        x = structure.unflatten([to_leaf(leaf) for leaf in leaves])
    return _compiled_sum(ranks, x)
