"""`ShardedArray`: what one rank holds of a table."""

import io
import math
import operator
import os
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib import format as npy

from .. import _native
from .._core.dtypes import DType, HostArray
from .._core.ranks import announcing
from .._core.remote import ARITHMETIC, add_operations
from .._core.trace import is_tracing
from .._core.values import to_tracer
from .._indexing.at import Indexer, at
from .._transforms.jit import run_traced
from .._transforms.libraries import FilePath

_NO_ASSIGNMENT = (
    "a sharded table is assigned to only inside `jit`, as a donated argument; or write "
    "`table = table.at[i].set(v)`, or `.add(v)`"
)


def to_bytes(array: HostArray) -> HostArray:
    """Returns a view of a row-major array, with the bytes of each row."""
    return array.reshape(len(array), math.prod(array.shape[1:])).view(np.uint8)


class ShardedArray(_native.Shard):
    """A table of which each rank has some rows, as from `shard` or `load_sharded`.

    It has the shape of the whole table. All ranks pass it to a compiled function together. Its
    operators, methods and NumPy's functions compile such a function, so all ranks must use them.
    """

    @property
    def local(self) -> HostArray:
        """This rank's rows, in the table's own memory."""
        return self._local.view()

    @property
    def local_rows(self) -> range:
        """The numbers that the rows of `local` have in the table."""
        return range(self._ranks.rank, self._rows, self._ranks.size)

    @property
    def rank(self) -> int:
        return self._ranks.rank

    @property
    def num_ranks(self) -> int:
        return self._ranks.size

    @property
    def bytes_sent(self) -> int:
        """How much this rank has sent to the others so far, for all tables of the communicator."""
        return self._ranks.bytes_sent

    @property
    def shape(self) -> tuple[int, ...]:
        return self._rows, *self._local.shape[1:]

    @property
    def dtype(self) -> DType:
        return self._local.dtype

    @property
    def ndim(self) -> int:
        return self._local.ndim

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def at(self) -> Indexer:
        return at(self)

    def gather(self) -> HostArray:
        """Returns the whole table, on every rank."""
        with announcing(self._ranks):
            whole = np.empty(self.shape, self.dtype)
        self._ranks.gather(to_bytes(self._local), to_bytes(whole))
        return whole

    def save(self, path: FilePath) -> None:
        """Writes an ordinary `.npy` file, on a file system that all ranks share.

        `path` keeps its old contents until the new ones are complete and on disk.
        """
        with announcing(self._ranks):
            name, header = os.fsencode(path), io.BytesIO()
            if b"\0" in name:
                raise ValueError("the path has a null byte")
            fields = {**npy.header_data_from_array_1_0(self._local), "shape": self.shape}
            npy.write_array_header_1_0(header, fields)
        self._ranks.save(to_bytes(self._local), self._rows, name, header.getvalue())

    def __len__(self) -> int:
        return self._rows

    def __getitem__(self, key: Any) -> Any:
        return to_tracer(self)[key] if is_tracing() else at(self)[key].get()

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(_NO_ASSIGNMENT)

    def __copy__(self, memo: Any = None) -> "ShardedArray":
        return ShardedArray(self._local.copy(), self._rows, self._ranks, self._serial)

    __deepcopy__ = __copy__

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "this would gather a sharded table on one rank; use `.gather()` for all rows, "
            "`.local` for this rank's, or `.save(path)`"
        )

    __array__ = __dlpack__ = __iter__ = __bool__ = __reduce_ex__ = _refuse

    def __repr__(self) -> str:
        return (
            f"ShardedArray(shape={self.shape}, dtype={self.dtype}, "
            f"rank={self.rank}, num_ranks={self.num_ranks})"
        )


def _run(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if function in (np.save, np.savez, np.savez_compressed, np.savetxt):
        raise TypeError("all ranks save a sharded table together, with `table.save(path)`")
    if "out" in kwargs or getattr(function, "__name__", "") == "at":
        raise TypeError(_NO_ASSIGNMENT)
    return run_traced(lambda _, given: function(*given[0], **given[1]), (), (args, kwargs))


def _make_augmented(name: str) -> Callable[[ShardedArray, Any], ShardedArray]:
    """Returns a method such as `__imul__`. Without it, Python would bind the name to a copy."""

    def assign(table: Any, other: Any) -> None:
        getattr(operator, name)(table, other)

    def method(self: ShardedArray, other: Any) -> ShardedArray:
        if is_tracing():
            raise TypeError(_NO_ASSIGNMENT)
        run_traced(assign, self, other, donate_argnums=0)
        return self

    return method


add_operations(ShardedArray, _run, _run)
for _name in (f"__i{x}__" for x in ARITHMETIC):
    setattr(ShardedArray, _name, _make_augmented(_name))
