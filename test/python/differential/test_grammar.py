"""NumPy's whole index grammar, with every dtype and layout: value, shape, dtype and exception."""

import warnings

import numpy as np
from agreement import DTYPES, INTEGERS, assert_same
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import indexed_update as iu

UFUNCS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}
LAYOUTS = ["plain", "strided", "reversed", "fortran", "swapped", "broadcast", "frozen", "unaligned"]
EXTENTS = st.sampled_from([3, 2, 4, 1, 3, 2, 4, 5, 1, 0])


def rarely(draw):
    return draw(st.sampled_from([False] * 29 + [True]))


def lay_out(draw, array):
    layout = draw(st.sampled_from(LAYOUTS)) if array.ndim else "plain"
    if layout == "strided":
        return np.repeat(array, 2, -1)[..., ::2]
    if layout == "reversed":
        return array[::-1].copy()[::-1]
    if layout == "fortran":
        return np.asfortranarray(array)
    if layout == "swapped" and array.dtype.kind != "V":
        return array.astype(array.dtype.newbyteorder())
    if layout == "broadcast":
        return np.broadcast_to(array[:1], array.shape)
    if layout == "unaligned":
        return np.frombuffer(bytearray(b"?" + array.tobytes()), array.dtype, offset=1).reshape(
            array.shape
        )
    array.flags.writeable = layout != "frozen"
    return array


def draw_generator(draw):
    return np.random.default_rng(draw(st.integers(0, 2**32)))


def draw_elements(draw, shape, dtype):
    parts = draw_generator(draw).uniform(1, 9, (2, *shape))
    if dtype.kind == "c":
        return lay_out(draw, np.array(parts[0] - 1j * parts[1], dtype))
    return lay_out(draw, np.array(parts[0] > 5 if dtype.kind == "b" else parts[0], dtype))


def draw_broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :]
    return tuple(
        extent + 1 if rarely(draw) else draw(st.sampled_from([extent, 1])) for extent in kept
    )


def draw_positions(draw, shape, extent):
    dtype = np.dtype(float) if rarely(draw) else draw(st.sampled_from(INTEGERS))
    reach = max(extent + rarely(draw), 1)
    positions = draw_generator(draw).integers(0 if dtype.kind == "u" else -reach, reach, shape)
    return lay_out(draw, np.array(positions, dtype))


def draw_item(draw, extents, common):
    """Returns an item for the first of `extents`, and how many axes it takes."""
    kinds = ["array", "slice", "integer", "array", "slice", "mask", "list", "new", "bool"]
    kind = draw(st.sampled_from(kinds))
    if kind == "array":
        return draw_positions(draw, draw_broadcastable(draw, common), extents[0]), 1
    if kind == "list":
        return draw_positions(draw, common, extents[0]).tolist(), 1
    if kind == "integer":
        position = draw_positions(draw, (), extents[0])
        return draw(st.sampled_from([position.item(), position[()]])), 1
    if kind == "slice":
        bounds = st.none() | st.integers(-6, 6) | st.sampled_from([-(2**63), 2**63 - 1])
        step = 0 if rarely(draw) else draw(st.sampled_from([None, 1, -1, 2, -2, 3, 2**62]))
        return slice(draw(bounds), draw(bounds), step), 1
    if kind == "mask":
        shape = [extent + rarely(draw) for extent in extents[: draw(st.integers(1, 3))]]
        return draw_elements(draw, shape, np.dtype(bool)), len(shape)
    return (None if kind == "new" else draw(st.sampled_from([True, np.True_, False]))), 0


def draw_key(draw, shape):
    common = tuple(draw(st.lists(EXTENTS, max_size=2)))
    extents, items = [*shape, *[2] * rarely(draw)], []
    while extents and draw(st.integers(0, 7)) != 7:
        if (not any(item is ... for item in items) or rarely(draw)) and draw(
            st.integers(0, 5)
        ) == 5:
            item, used = ..., draw(st.integers(0, len(extents)))
        else:
            item, used = draw_item(draw, extents, common)
        items.append(item)
        del extents[:used]
    return items[0] if len(items) == 1 and draw(st.booleans()) else tuple(items)


def get_outcome(function, *arguments):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # NumPy lets some indices that are out of bounds pass with this, for now.
            warnings.filterwarnings("error", "Out of bound index", DeprecationWarning)
            return function(*arguments)
    except (IndexError, TypeError, ValueError) as error:
        return type(error)


def access_with_numpy(method, x, key, value):
    if method == "get":
        return x[key]
    result = np.array(x, x.dtype.type, order="C")
    if method == "set":
        result[key] = value
        return result
    # `ufunc.at` is itself wrong for some subscripts, so this is the loop that it stands for.
    positions = np.arange(x.size).reshape(x.shape)[key]
    values = np.empty(np.shape(positions), result.dtype)
    values[...] = value
    UFUNCS[method].at(result.reshape(-1), np.ravel(positions), values.reshape(-1))
    return result


def access(method, x, key, value):
    return iu.at(x)[key].get() if method == "get" else getattr(iu.at(x)[key], method)(value)


def access_with_traced_key(method, x, key, value, donated):
    items = key if isinstance(key, tuple) else (key,)

    def to_argument(item):
        if isinstance(item, slice):
            return item.start, item.stop, item.step
        return None if item is ... or isinstance(item, list) else item

    def function(x, arguments, value):
        traced = [
            slice(*argument) if isinstance(item, slice) else item if argument is None else argument
            for item, argument in zip(items, arguments, strict=True)
        ]
        return access(method, x, tuple(traced), value)

    return iu.jit(function, donate_argnums=donated)(x, list(map(to_argument, items)), value)


def access_with_constant_key(method, x, key, value, donated):
    return iu.jit(lambda x, value: access(method, x, key, value), donate_argnums=donated)(x, value)


def get_methods(dtype):
    refused = {"b": ["subtract", "divide"], "i": ["divide"], "u": ["divide"], "c": ["min", "max"]}
    return ["get", "set"] * 3 + [name for name in UFUNCS if name not in refused.get(dtype.kind, [])]


def has_two_mistakes(x, key):
    """A zero step, and a bad index besides. Of several failures any one may be reported."""
    items = key if isinstance(key, tuple) else (key,)
    zero = [isinstance(item, slice) and item.step == 0 for item in items]
    mended = tuple(slice(None) if bad else item for item, bad in zip(items, zero, strict=True))
    return any(zero) and get_outcome(x.__getitem__, mended) is IndexError


def check_case(draw):
    dtype = draw(st.sampled_from(DTYPES))
    x = draw_elements(draw, draw(st.lists(EXTENTS, max_size=4)), dtype)
    key, method = draw_key(draw, x.shape), draw(st.sampled_from(get_methods(dtype)))

    selection, value = get_outcome(x.__getitem__, key), None
    if method != "get":
        shape = draw_broadcastable(draw, np.shape(selection))
        source = draw(st.sampled_from(DTYPES)) if method == "set" and rarely(draw) else dtype
        value = draw_elements(draw, shape, source)
        if x.flags.c_contiguous and value.size <= x.size and draw(st.booleans()):
            value = x.reshape(-1)[x.size - value.size :].reshape(shape)

    wanted, before = get_outcome(access_with_numpy, method, x, key, value), x.copy()
    way = draw(st.sampled_from([access, access_with_traced_key, access_with_constant_key]))
    donated = () if way is access else draw(st.sampled_from([(), (0,)]))
    found = get_outcome(way, method, x, key, value, *([] if way is access else [donated]))
    if has_two_mistakes(x, key):
        assert found is IndexError or found is ValueError
    elif isinstance(wanted, type) or isinstance(found, type):
        assert found is wanted, f"{method} {x.shape} {key!r} {np.shape(value)}"
    else:
        assert_same(found, wanted, label=f"{method} {x.shape} {key!r} {np.shape(value)}")
    if not donated or isinstance(wanted, type):
        assert x.tobytes() == before.tobytes()


def test_grammar(request):
    @seed(request.config.getoption("first_seed"))
    @settings(
        max_examples=2 * request.config.getoption("cases"),
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def check(data):
        check_case(data.draw)

    check()
