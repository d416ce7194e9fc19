"""What the rules of `iu-simplify`, and the removal of checks, must not change."""

import numpy as np
import pytest
from agreement import assert_same, ramp

import indexed_update as iu


def iota(length, dtype=np.int64):
    return iu.arange(length, dtype=dtype)


INDICES = {
    "ascending": lambda: iota(4) * 2 + 1,
    "descending": lambda: 6 - 2 * iota(4),
    "from the back": lambda: iota(4) - 8,
    "across zero": lambda: iota(4) - 2,
    "one extent apart": lambda: iota(4) * 4 - 5,
    "all equal": lambda: iota(4) * 0 + 3,
    "constant, with -1 and n-1": lambda: np.array([7, 2, -1, 0]),
    "past the end": lambda: iota(4) + 6,
    "before the start": lambda: iota(4) - 10,
    "wrapping in int8": lambda: iota(4, np.int8) * np.int8(-128),
    "wrapping in uint8": lambda: iota(4, np.uint8) - np.uint8(1),
    "masked": lambda: iota(4) * 5 & 7,
    "masked too little": lambda: iota(4) * 5 & 15,
    "clipped": lambda: np.clip(iota(4) * 5 - 3, 0, 7),
    "clipped too little": lambda: np.clip(iota(4) * 5 - 3, 0, 8),
}


def run_rules(x, v, ids, mode):
    """Outside `jit` the ops are compiled one by one, on indices that are data."""

    def at(array):
        return iu.at(array)[ids]

    def get(array):
        return at(array).get(mode=mode)

    return (
        get(at(x).set(v, mode=mode)),
        get(at(x).set(2, mode=mode)),
        at(at(x).add(v, mode=mode)).set(-v, mode=mode),
        at(at(x).add(v, mode=mode)).add(v * 1000003, mode=mode),
        at(x).set(get(x) * 3 + v, mode=mode),
    )


@pytest.mark.parametrize("name", INDICES)
@pytest.mark.parametrize(
    ("mode", "dtype"), [("error", "f"), ("drop", "i"), ("clip", "f"), ("wrap", "i")]
)
def test_rules_keep_the_result(name, mode, dtype):
    x, v, ids = (ramp(8) * 1.1).astype(dtype), (ramp(4) * 1.7).astype(dtype), INDICES[name]()
    compiled = iu.jit(lambda x, v: run_rules(x, v, INDICES[name](), mode))
    if mode == "error" and not all(-8 <= int(i) < 8 for i in ids):
        with pytest.raises(IndexError):
            compiled(x, v)
        return
    assert_same(compiled(x, v), run_rules(x, v, ids, mode))
    if mode == "error":
        wanted = x.copy()
        wanted[ids] = wanted[ids] * 3 + v
        assert_same(compiled(x, v)[-1], wanted)


def test_forwarded_write_still_checks_its_index():
    compiled = iu.jit(lambda x, i: x.at[i].set(1)[i])
    assert compiled(ramp(3), 2) == 1
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        compiled(ramp(3), 3)


@pytest.mark.parametrize(("lower", "upper", "fails"), [(0, 7, False), (0, 8, True), (-10, 0, True)])
def test_loop_bounds_remove_only_checks_that_hold(lower, upper, fails):
    compiled = iu.jit(lambda x: iu.fori_loop(lower, upper, lambda i, x: x.at[i + 1].add(1), x))
    assert ("out of bounds" in compiled.lower(np.zeros(8)).as_text("llvm")) == fails
    if fails:
        with pytest.raises(IndexError):
            compiled(np.zeros(8))
    else:
        assert_same(compiled(np.zeros(8)), np.minimum(np.arange(8.0), 1))


@pytest.mark.parametrize("method", ["set", "add"])
def test_full_slice_writes_the_donated_array(method):
    x, v = ramp(3, 4), ramp(3, 4) / 3
    wanted = v if method == "set" else x + v
    result = iu.jit(lambda x, v: getattr(x.at[:], method)(v), donate_argnums=0)(x, v)
    assert_same(result, wanted)
    assert np.shares_memory(result, x)
