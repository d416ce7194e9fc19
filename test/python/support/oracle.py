"""What a read or an update should give, from NumPy's own indexing and ufuncs."""

from dataclasses import dataclass

import numpy as np

DROPPED = -1

UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
}
BITWISE_UFUNCS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@dataclass(frozen=True)
class Window:
    start: int
    length: int


def is_mask(item):
    return isinstance(item, np.ndarray) and item.dtype == bool


def count_axes(item):
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if is_mask(item) else 1


def with_axes(items, rank):
    """Pairs each item with the first axis that it indexes."""
    skipped = rank - sum(map(count_axes, items))
    axis = 0
    for item in items:
        yield item, axis
        axis += skipped if item is Ellipsis else count_axes(item)


def add_dropped_slot(numbers, axis):
    widths = [(0, int(a == axis)) for a in range(numbers.ndim)]
    return np.pad(numbers, widths, constant_values=DROPPED)


def apply_oob_mode(index, size, oob, absolute):
    """Maps indices to ones that NumPy treats as `oob` asks. `size` means dropped."""
    index = np.asarray(index).astype(np.int64)
    if oob in ("error", "unchecked"):
        return np.where(index < 0, size, index) if absolute else index
    if not absolute:
        index = np.where(index < 0, index + size, index)
    if oob == "drop":
        return np.where((index >= 0) & (index < size), index, size)
    if size == 0:
        return np.zeros_like(index)
    return np.clip(index, 0, size - 1) if oob == "clip" else index % size


def window_indices(window, size, oob, absolute):
    start = window.start + size if window.start < 0 and not absolute else window.start
    if oob == "clip":
        start = max(min(start, size - window.length), 0)
    if oob == "drop":
        places = [p if 0 <= p < size else size for p in range(start, start + window.length)]
    elif oob == "wrap" and (size or not window.length):
        places = [p % size for p in range(start, start + window.length)]
    elif 0 <= start <= size - window.length:
        places = range(start, start + window.length)
    else:
        raise IndexError("the window does not fit")
    return np.array(places, np.int64)


def select(shape, items, oob, absolute):
    """Returns the row-major number of each selected element, or DROPPED."""
    numbers = np.arange(np.prod(shape, dtype=np.int64)).reshape(shape)
    subscript = []
    for item, axis in with_axes(items, len(shape)):
        if item is None or item is Ellipsis or isinstance(item, slice) or is_mask(item):
            subscript.append(item)
            continue
        if oob == "drop":
            numbers = add_dropped_slot(numbers, axis)
        if isinstance(item, Window):
            numbers = numbers.take(window_indices(item, shape[axis], oob, absolute), axis)
            subscript.append(slice(None))
        else:
            index = apply_oob_mode(item, shape[axis], oob, absolute)
            subscript.append(index if index.ndim else int(index))
    return np.asarray(numbers[tuple(subscript)])


def find_true_promises(shape, items, oob, absolute):
    """Returns those of `unique` and `sorted` that hold."""
    numbers = select(shape, items, oob, absolute)
    advanced = [slice(0, 1) if isinstance(item, slice | Window) else item for item in items]
    if not any(item is Ellipsis for item in items):
        advanced.append(Ellipsis)
    skipped = len(shape) - sum(map(count_axes, items))
    at = next(i for i, item in enumerate(advanced) if item is Ellipsis)
    advanced[at : at + 1] = [slice(0, 1)] * skipped
    keys = select(shape, advanced, oob, absolute).reshape(-1)
    keys = keys[keys != DROPPED]

    wraps = oob == "wrap" and any(
        isinstance(item, Window) and item.length > shape[axis]
        for item, axis in with_axes(items, len(shape))
    )
    promises = set()
    if numbers.size == 0 or (len(np.unique(keys)) == len(keys) and not wraps):
        promises.add("unique")
    if numbers.size == 0 or np.all(np.diff(keys) >= 0):
        promises.add("sorted")
    return promises


def read(x, numbers, fill):
    return np.asarray(np.append(x.reshape(-1), np.array([fill], x.dtype))[numbers])


def divide_integers(old, value):
    quotient = abs(old) // abs(value) if value else 0
    return quotient if (old < 0) == (value < 0) else -quotient


def raise_integer(old, value):
    if value < 0:
        return old ** (value % 2) if abs(old) == 1 else 0
    return pow(old, value, 2**64)


def update(x, numbers, value, op, unsigned, is_wide=False):
    """`op` is an update's name, or a function of an element and its value."""
    if is_wide and not callable(op):
        wide = x.astype(np.float32), numbers, np.asarray(value).astype(np.float32)
        return update(*wide, op, unsigned).astype(x.dtype)
    dtype = np.dtype(f"u{x.itemsize}") if unsigned and x.dtype.kind == "i" else x.dtype
    result = x.reshape(-1).view(dtype).copy()
    # Assignment is what defines how the value broadcasts.
    values = np.empty(numbers.shape, x.dtype)
    values[...] = value
    kept = numbers != DROPPED
    numbers, values = numbers[kept], values[kept].view(dtype)

    if op == "set":
        result[numbers] = values
    elif callable(op):
        for number, element in zip(numbers, values, strict=True):
            result[number] = op(result[number], element)
    elif op in ("div", "pow") and dtype.kind in "iu":
        # NumPy floors, or refuses; the specification defines these two itself.
        step = divide_integers if op == "div" else raise_integer
        for number, element in zip(numbers, values.tolist(), strict=True):
            wrapped = step(int(result[number]), element) % 2**64
            result[number] = np.uint64(wrapped).astype(dtype)
    else:
        (UFUNCS | BITWISE_UFUNCS)[op].at(result, numbers, values)
    return result.view(x.dtype).reshape(x.shape)
