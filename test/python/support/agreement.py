"""Compares compiled functions with the same functions on NumPy's arrays."""

import copy
import tempfile
import warnings
from pathlib import Path

import differences
import hypothesis
import ml_dtypes
import numpy as np
import pytest
from device import get_simulator
from hypothesis import strategies as st
from tools import Program, assert_same_bits

import indexed_update as iu

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(x) for x in (np.float16, ml_dtypes.bfloat16, np.float32, np.float64)]
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]


def assert_same(found, wanted, ulps=0, label=""):
    """Compares trees of arrays: their structure, dtypes, shapes and bits."""
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        for key in wanted:
            assert_same(found[key], wanted[key], ulps, f"{label}[{key!r}]")
        return
    if isinstance(wanted, tuple | list):
        assert (type(found), len(found)) == (type(wanted), len(wanted)), label
        for i, pair in enumerate(zip(found, wanted, strict=True)):
            assert_same(*pair, ulps, f"{label}[{i}]")
        return

    found, wanted = np.asarray(found), np.asarray(wanted)
    wanted = wanted.astype(wanted.dtype.type)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), label
    if ulps and wanted.dtype.kind not in "biu":
        limits = ml_dtypes.finfo(wanted.dtype)
        np.testing.assert_allclose(
            found.astype(complex if found.dtype.kind == "c" else float),
            wanted.astype(complex if found.dtype.kind == "c" else float),
            rtol=ulps * float(limits.eps),
            atol=ulps * float(limits.smallest_subnormal),
            err_msg=label,
        )
        return
    try:
        assert_same_bits(found, wanted)
    except AssertionError as error:
        raise AssertionError(f"{label}: {error}") from None


def run_plainly(function, *arguments):
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*copy.deepcopy(arguments))


def check(function, *arguments, ulps=0):
    before = copy.deepcopy(arguments)
    assert_same(iu.jit(function)(*arguments), run_plainly(function, *arguments), ulps)
    assert_same(arguments, before)


def run_reference(function, arguments, dtypes):
    """Returns a list of results, which have `dtypes`, from the reference evaluator."""
    text = iu.jit(function).lower(*arguments).as_text()
    arrays = map(np.asarray, arguments)
    signless = [x.view(f"i{x.itemsize}") if x.dtype.kind == "u" else x for x in arrays]
    with tempfile.TemporaryDirectory() as folder:
        results = Program(Path(folder), text, signless, len(dtypes)).run("--reference")
    return [x.view(dtype) for x, dtype in zip(results, dtypes, strict=True)]


def _to_list(results):
    is_many = isinstance(results, tuple | list)
    return [x for part in results for x in _to_list(part)] if is_many else [results]


def _hide_extents(x, limit):
    """Returns a copy of `x` whose extents the compiler does not know, unless they are 1."""
    return x[tuple(slice(None if n == 1 else limit) for n in x.shape)].copy() if x.ndim else x


def check_everywhere(function, *arrays, ulps=0):
    """Runs on the CPU, the simulated GPU and the reference evaluator, with both static and
    dynamic extents. Each must give NumPy's arrays, or the CPU raise NumPy's error."""

    def run_statically(*given):
        return _to_list(function(*(x.copy() for x in given)))

    def run_dynamically(limit, *given):
        return _to_list(function(*(_hide_extents(x, limit) for x in given)))

    def run_both(limit, *given):
        return run_statically(*given) + run_dynamically(limit, *given)

    arguments = np.int64(2**40), *arrays
    try:
        wanted = [np.asarray(x) for x in run_plainly(run_statically, *arrays)] * 2
    except (IndexError, TypeError, ValueError) as error:
        kinds = tuple(x for x in (IndexError, TypeError, ValueError) if isinstance(error, x))
        for compiled, given in (run_statically, arrays), (run_dynamically, arguments):
            with pytest.raises(kinds):
                iu.jit(compiled)(*given)
        return
    get_simulator()
    for target in "cpu", "cuda":
        assert_same(iu.jit(run_both, target=target)(*arguments), wanted, ulps, target)
    found = run_reference(run_both, arguments, [x.dtype for x in wanted])
    assert_same(found, wanted, ulps, "reference")


def check_derivatives(function, *point):
    """Holds both modes against central differences. The arguments are `f64` arrays."""

    def run(*given):
        return _to_list(function(*(x.copy() for x in given)))

    def differentiate(point, direction, seeds):
        return iu.jvp(run, point, direction)[1], iu.vjp(run, *point)[1](seeds)

    rng = np.random.default_rng(0)
    direction = tuple(rng.normal(size=x.shape) for x in point)
    wanted = differences.differentiate(run, point, direction)
    seeds = [rng.normal(size=x.shape) for x in wanted]
    tangents, gradients = iu.jit(differentiate)(point, direction, seeds)
    differences.assert_close(tangents, wanted)
    differences.assert_close(
        [differences.dot(gradients, direction)], [differences.dot(seeds, wanted)]
    )


@st.composite
def arrays(draw, dtypes, shapes):
    """Draws an array with ties and extremes. A choice is a strategy, or a list to pick from."""
    choices = (st.sampled_from(x) if isinstance(x, list) else x for x in (dtypes, shapes))
    dtype, shape = (draw(choice) for choice in choices)
    dtype, rng = np.dtype(dtype), np.random.default_rng(draw(st.integers(0, 2**32)))
    if dtype.kind in "biu":
        extremes = [0, 1] if dtype.kind == "b" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    else:
        extremes = [np.nan, -np.nan, np.inf, -np.inf, -0.0, 0.5, -1.25]
    x = rng.integers(0 if dtype.kind in "bu" else -4, 2 if dtype.kind == "b" else 5, shape)
    is_extreme = rng.random(shape) < draw(st.sampled_from([0.3, 0]))
    return np.where(is_extreme, rng.choice(np.array(extremes, dtype), shape), x.astype(dtype))


def explore(request, test, cost=1):
    """Calls `test(draw)` for a few seeded examples, which `--cases` makes more."""

    @hypothesis.seed(f"{request.node.name} {request.config.getoption('first_seed')}")
    @hypothesis.settings(
        max_examples=max(request.config.getoption("cases") // (75 * cost), 2),
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def run(data):
        test(data.draw)

    run()


def ramp(*shape, dtype=np.float64):
    """Returns distinct small numbers of both signs, in no order."""
    size = int(np.prod(shape))
    return (np.random.default_rng(size).permutation(size) - size // 3).astype(dtype).reshape(shape)
