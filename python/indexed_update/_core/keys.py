"""The items of a subscript that Python has no syntax for."""

import operator
from dataclasses import dataclass, field
from typing import Any

MAX_INDEX = 2**63 - 1
WHOLE = slice(None)


@dataclass(frozen=True, eq=False)
class Window:
    start: Any
    size: int = field(metadata={"static": True})


@dataclass(frozen=True, eq=False)
class Unpacked:
    """One index array for each row of `indices`."""

    indices: Any


def ds(start: Any, size: int) -> Window:
    """A window, `start : start + size`, whose size is fixed though its start may be traced."""
    size = operator.index(size)
    if not 0 <= size <= MAX_INDEX:
        raise ValueError(f"expected a window size of at least 0, but found {size}")
    return Window(start, size)


def is_whole(item: Any) -> bool:
    """Returns whether `item` is `:`. Comparing slices would compare their traced bounds."""
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def to_items(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)
