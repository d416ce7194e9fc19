"""`x.at[...]`: its options, and the kinds of fault that indexed updates are prone to."""

import numpy as np
import pytest
from agreement import INTEGERS, assert_same, check, ramp

import indexed_update as iu


def expect(function, arguments, wanted):
    """Checks the result with each argument donated in turn, and that the others keep theirs."""
    for donated in [(), *([i] for i in range(len(arguments)))]:
        given = [np.array(argument) for argument in arguments]
        np.testing.assert_array_equal(iu.jit(function, donate_argnums=donated)(*given), wanted)
        for i, argument in enumerate(arguments):
            assert i in donated or np.array_equal(given[i], argument, equal_nan=True)


@pytest.mark.parametrize("step", [1, -1, 3, -2])
def test_slices_with_traced_bounds(step):
    def access(x, start, stop, step):
        y = x.copy()
        y[start:stop:step] = x[start:stop:step] * 2 + 50
        return x[start:stop:step], y

    function, x = iu.jit(access), ramp(5)
    bounds = [-(2**63), -6, -5, -1, 0, 2, 5, 2**63 - 1]
    for start in bounds:
        for stop in bounds:
            assert_same(function(x, start, stop, step), access(x, start, stop, step))
    with pytest.raises(ValueError, match="step"):
        function(x, 0, 1, 0)


def test_integers_count_as_advanced():
    check(
        lambda x, k, i: (x[i, :, k], x[:, i, k], x[k, None, 1], x[1, ..., k]),
        ramp(2, 3, 4),
        [1, 0],
        1,
    )


def test_masks():
    def change(x, rows):
        x[rows, 1:] = x[rows, :-1]
        x[x < 0] *= -3
        x[rows, rows[::-1]] += 1
        return x, x[:, ~rows], x[rows.any()]

    check(change, ramp(3, 3), np.array([True, False, True]))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_indices_are_widened_first(dtype):
    x, limits = np.arange(70_000 * 2).reshape(-1, 2), np.iinfo(dtype)
    near = np.array([max(limits.min, -70_000), min(limits.max, 69_999)], dtype)
    check(lambda x, k, j: (x[k], x[69_000, j], x[k[1] :, 0]), x, near, dtype.type(1))
    if dtype.itemsize == 8:
        for far in (2**32, 2**32 + 1, limits.max, limits.min or limits.max - 1):
            with pytest.raises(IndexError):
                iu.at(x)[np.array([far], dtype)].get()


def test_unsigned_indices_in_each_mode():
    x, k = ramp(7), np.array([2**64 - 1, 2**63, 3], np.uint64)
    assert_same(iu.at(x)[k].get(mode="clip"), x[[6, 6, 3]])
    assert_same(iu.at(x)[k].get(mode="wrap"), x[[(2**64 - 1) % 7, 2**63 % 7, 3]])
    assert_same(iu.at(x)[k].get(fill_value=9), np.array([9, 9, x[3]]))


def test_repeats_apply_in_order():
    k, v = [1, -2, 1], [3.0, 0.5, 2.0]
    expect(lambda x, k, v: x.at[k].set(v), [[5.0, 5, 5], k, v], [5, 2, 5])
    expect(lambda x, v: x.at[np.array(k)].add(v), [[5.0, 5, 5], v], [5, 10.5, 5])
    expect(lambda x, k, v: x.at[k].power(v), [[5.0, -4, 5], k, v[::-1]], [5, 64, 5])
    expect(lambda x, k: x.at[k].apply(lambda e: e * 2 + 1), [[5, 0, 5], k], [5, 7, 5])
    expect(lambda x, k, v: x.at[k].min(v), [[0.0] * 3, k, [1, np.nan, -1]], [0, np.nan, 0])


def test_augmented_assignment_counts_repeats_once():
    def change(x, k):
        x[k] += 1
        np.add.at(x, k, 10)
        return x

    check(change, ramp(3), np.array([2, 2, -1, 0]))


def test_value_is_cast_to_the_array():
    x = np.array([2**53 + 1, 0, 2**62 + 1])
    assert_same(iu.at(x)[1].set(2.9), np.array([2**53 + 1, 2, 2**62 + 1]))
    assert_same(iu.at(np.zeros(1, "f2"))[0].add(np.float64(0.1)), np.array([0.1], "f2"))
    for refused in (0.5, np.float32(1), np.ones(1)):
        with pytest.raises(TypeError, match="same_kind"):
            iu.at(x)[:1].add(refused)
    with pytest.raises(OverflowError):
        iu.at(np.zeros(1, np.int8))[0].set(200)


def test_unsigned_elements():
    x, v = np.array([200, 9], np.uint8), np.array([3, 250], np.uint8)
    found = iu.jit(lambda x, v: (x.at[:].min(v), x.at[:].max(v), x.at[:].divide(v)))(x, v)
    assert_same(found, (np.minimum(x, v), np.maximum(x, v), x // v))


@pytest.mark.parametrize(
    ("options", "read", "added"),
    [
        ({"mode": "drop"}, [np.nan, 3, np.nan], [1, 2, 13]),
        ({"mode": "clip"}, [1, 3, 3], [11, 2, 23]),
        ({"mode": "wrap"}, [2, 3, 1], [11, 12, 13]),
        ({"mode": "fill", "wrap_negative_indices": False}, [np.nan] * 3, [1, 2, 3]),
        ({"mode": "clip", "wrap_negative_indices": False}, [1, 1, 3], [21, 2, 13]),
    ],
)
def test_modes(options, read, added):
    selection = iu.at(np.array([1.0, 2, 3]))[[-5, -1, 3]]
    assert_same(selection.get(**options), np.array(read, float))
    assert_same(selection.add(10, **options), np.array(added, float))


@pytest.mark.parametrize(
    ("dtype", "fill"), [("?", True), ("i1", -128), ("u2", 65535), ("f2", np.nan), ("c8", np.nan)]
)
def test_default_fill_values(dtype, fill):
    assert_same(iu.at(np.zeros(1, dtype))[[4]].get(mode="fill"), np.array([fill], dtype))


def test_fill_values_that_compare_equal_are_told_apart():
    for fill in (0.0, -0.0):
        assert_same(iu.at(ramp(1))[4].get(fill_value=fill), fill)


def test_windows():
    function = iu.jit(lambda x, i: (x[iu.ds(i, 2)], x.at[iu.ds(i + 9, 2)].set(0, mode="clip")))
    assert_same(function(np.arange(1, 5), -3), (np.array([2, 3]), np.array([1, 2, 0, 0])))
    with pytest.raises(IndexError):
        function(np.arange(1, 5), 3)


def test_options_reach_the_ir():
    def update(x, k):
        options = {"unique_indices": True, "indices_are_sorted": True, "unordered": True}
        return x.at[k].add(1, mode="promise_in_bounds", wrap_negative_indices=False, **options)

    x, k = np.zeros(3), np.array([0, 2])
    (line,) = [s for s in iu.jit(update).lower(x, k).as_text().splitlines() if "iu.add" in s]
    assert {"oob(unchecked)", "absolute", "unique", "sorted", "unordered"} <= set(line.split())
    assert_same(iu.jit(update)(x, k), np.array([1.0, 0, 1]))


@pytest.mark.parametrize(
    ("method", "options", "exception"),
    [
        ("add", {"mode": "raise"}, ValueError),
        ("add", {"fill_value": 1}, TypeError),
        ("set", {"unordered": True}, ValueError),
        ("set", {"inplace": True}, ValueError),
        ("add", {"accumulate": np.float64}, ValueError),
    ],
)
def test_options_are_never_ignored(method, options, exception):
    with pytest.raises(exception):
        getattr(iu.at(np.zeros(2, np.float16))[0], method)(1, **options)


def test_value_and_indices_are_read_before_the_update():
    x = [3, 0, 1, 2]
    expect(lambda x: x.at[1:].set(x[:-1]), [x], [3, 3, 0, 1])
    expect(lambda x: (-x).at[:-1].add((-x)[1:]).reshape(2, 2), [x], [[-3, -1], [-3, -2]])
    expect(lambda x: x.at[::-1].set(x), [x], [2, 1, 0, 3])
    expect(lambda x: x.at[x].set(x), [x], [0, 1, 2, 3])
    expect(lambda x: x.at[x].add(1), [x], [4, 1, 2, 3])
    expect(lambda x, k: x.at[k].add(x[k]), [x, [0, 0]], [9, 0, 1, 2])
    expect(lambda x: x.at[:].apply(lambda e: e + x[0]), [x], [6, 3, 4, 5])
    expect(lambda m: m.at[m].set(m[::-1][m]), [[True, True, False]], [False, True, False])


def test_other_values_survive_an_update():
    x = [1, 2]
    expect(lambda x: (x.at[0].set(7), x, x.at[1].set(8)), [x], [[7, 2], [1, 2], [1, 8]])
    expect(lambda x: np.broadcast_to(x, (2, 2)).at[0, 1].add(5), [x], [[1, 7], [1, 2]])
    expect(lambda x: x.reshape(2, 1).at[0].set(0).ravel() + x, [x], [1, 4])
    expect(lambda x: [iu.zeros(2).at[i].set(x[i]) for i in (0, 1)], [x], [[1, 0], [0, 2]])


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_loop_that_rotates_its_carries(count):
    def step(_, state):
        a, b, c = state
        return b, iu.at(c)[0].add(1), a

    wanted = state = (np.array([1, 2]), np.array([3, 4]), np.array([5, 6]))
    for i in range(count):
        wanted = step(i, wanted)
    expect(lambda *state: iu.fori_loop(0, count, step, state), state, wanted)


def test_read_after_write_sees_what_was_written():
    def write_then_read(x, k, v):
        return x.at[k].set(v, mode="drop").at[k].get(fill_value=-1)

    expect(write_then_read, [[0, 0, 0], [2, 7, 2, 0], [4, 5, 6, 8]], [6, -1, 6, 8])
