"""One compilation serves many sizes."""

import pickle
import warnings

import numpy as np
import pytest
from agreement import assert_same, ramp, run_plainly
from whole_programs import PROGRAMS
from workloads import bind

import indexed_update as iu

SIZES = 19, 33, 50, 7, 300, 24


def step(weights, x, src, dst, labels):
    def loss(weights):
        h = np.tanh(x @ weights)
        h = iu.zeros((len(x), h.shape[1]), h.dtype).at[dst].add(h[src]) / np.sqrt(len(src))
        picked = h[np.arange(len(x)), labels] - np.log(np.exp(h).sum(axis=1))
        return -(1 / len(x)) * picked[: len(x) // 2].sum()

    return weights - 0.1 * iu.grad(loss)(weights)


def test_forty_batches(compilations):
    rng = np.random.default_rng(0)
    weights, compiled = rng.normal(size=(8, 5)).astype("f4"), iu.jit(step)
    for i in range(40):
        nodes, edges = rng.integers(20, 600), rng.integers(20, 3000)
        x, ends = rng.normal(size=(nodes, 8)).astype("f4"), rng.integers(0, nodes, (2, edges))
        batch = weights, x, *ends, rng.integers(0, 5, nodes)
        weights = compiled(*batch)
        if i % 13 == 1:
            assert_same(weights, iu.jit(step, dynamic=False)(*batch))
    assert compiled.compilations == 2


@pytest.mark.parametrize("work", PROGRAMS, ids=lambda work: work.name)
def test_whole_programs_keep_their_bits(work, compilations):
    program = bind(work.program, np, iu, iu, iu.grad)
    compiled, scales = iu.jit(program), (0.011, 0.017, 0.021)
    for scale in np.multiply(scales, 12 if work.name in ("mlm_head", "paged_attention") else 1):
        arguments = work.inputs(np.random.default_rng(0), scale)
        found = compiled(*arguments)
    assert compilations[-1]
    assert_same(found, iu.jit(program, dynamic=False)(*arguments))


def fill_diagonal(x):
    np.fill_diagonal(x, 1)
    return x


FUNCTIONS = {
    "numbers": lambda x: x * (1 / len(x)) + len(x) % 1000 + np.int16(len(x)) + complex(0, len(x)),
    "slices": lambda x: (x[: len(x) // 2], x[len(x) - 1], x[-3:], x[1:] - x[:-1], x[::2]),
    "updates": lambda x: iu.at(iu.at(x)[len(x) - 2 :].set(0))[: len(x) - 1].apply(np.negative),
    "reshapes": lambda x: (x.ravel(), x.reshape(3, -1), x.reshape(-1, 1, 3), x.T.reshape(x.shape)),
    "steps": lambda x: (x.ravel()[:: len(x) + 1], fill_diagonal(iu.zeros((len(x), len(x))))),
    "joins": lambda x: (np.concatenate([x, x[2:], x]), np.stack([x, x]), np.pad(x, 2)),
    "rolls": lambda x: (np.roll(x, 2, axis=0), np.tile(x, (2, 1)), np.flip(x), np.repeat(x, 2, 0)),
    "constants": lambda x: x[np.arange(len(x)), np.ones(len(x), int)] + np.zeros(len(x)),
    "reductions": lambda x: (x.sum(0), x.max(0), x.argmin(0), x.cumsum(0), x.T @ x),
    "masks": lambda x: (x[x > 0], x[x[:, 0] > 0].sum(0), np.nonzero(x)[0].copy()),
    "sorts": lambda x: (np.sort(x, 0), np.unique(x // 4), np.bincount(np.abs(x[:, 0]).astype(int))),
    "loop": lambda x: iu.fori_loop(0, len(x), lambda i, y: y.at[i].add(y[i - 1] // len(x)), x),
    "scan": lambda x: iu.scan(lambda total, row: (total + row, total * len(x)), x[0], x),
    "branch": lambda x: iu.cond(x[0, 0] > 0, lambda: x + len(x), lambda: iu.ones(x.shape)),
    "vmap": lambda x: iu.vmap(lambda column: column[: len(x) // 2] * len(x), in_axes=1)(x),
    "jvp": lambda x: iu.jvp(lambda y: (y * y * len(x)).sum(0), (x,), (x,)),
    "second": lambda x: iu.grad(lambda y: iu.grad(lambda z: (z**3).sum() * len(x))(y).sum())(x),
}


@pytest.mark.parametrize("dynamic", [None, True])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_sizes(name, dynamic, compilations):
    function = FUNCTIONS[name]
    compiled = iu.jit(function, dynamic=dynamic)
    found = [compiled(ramp(size, 3)) for size in SIZES]
    assert compilations == ([True] if dynamic else [False, True])
    for size, results in zip(SIZES[2:], found[2:], strict=True):
        assert_same(results, run_plainly(function, ramp(size, 3)))


def test_none_is_dynamic_without_being_asked(compilations):
    compiled = iu.jit(np.negative, dynamic=False)
    for size in 2, 3, 4, 2:
        assert_same(compiled(ramp(size)), -ramp(size))
    assert compilations == [False] * 3
    assert "?" not in compiled.lower(ramp(2)).as_text()
    assert "tensor<?x?xf64>" in iu.jit(np.negative, dynamic=True).lower(ramp(2, 3)).as_text()
    assert pickle.loads(pickle.dumps(compiled))._code.dynamic is False
    with pytest.raises(TypeError, match="None, True or False"):
        iu.jit(np.negative, dynamic=0)


def test_extents_that_were_equal_by_chance(compilations):
    compiled = iu.jit(lambda x, y: (x[:, None] * y, len(x), len(y)))
    for m, n in (2, 2), (3, 3), (4, 4), (4, 5), (6, 2), (3, 3):
        assert_same(compiled(ramp(m), ramp(n)), (np.outer(ramp(m), ramp(n)), m, n))
    assert len(compilations) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dynamic", [None, True])
def test_zero_one_and_broadcasting(dynamic, compilations):
    compiled = iu.jit(lambda x, y: x + y, dynamic=dynamic)
    for m, n in (4, 4), (5, 5), (1, 6), (7, 1), (1, 1), (0, 1), (0, 0), (1, 3), (2, 1), (1, 0):
        assert_same(compiled(ramp(m), ramp(n)), ramp(m) + ramp(n))
    with pytest.raises(ValueError, match=r"shapes \(4,\) and \(5,\)"):
        compiled(ramp(4), ramp(5))


def test_checks_remain(compilations):
    def pull_back(x):
        return iu.vjp(np.negative, x)[1](x[x != 5])

    read, gradient = iu.jit(lambda x, ids: x[ids] + x[x >= 0][:2]), iu.jit(pull_back)
    for size in 3, 4:
        read(ramp(size), np.array([0, 1]))
        gradient(np.zeros(size))
    with pytest.raises(IndexError, match=r"test_dynamic.py:\d+: index 6 .* with size 6"):
        read(ramp(6), np.array([0, 6]))
    with pytest.raises(ValueError, match="do not match"):
        read(-np.ones(6), np.array([0, 1]))
    with pytest.raises(ValueError, match="cannot cast"):
        gradient(np.arange(6.0))


def test_changing_constants(compilations):
    rate, table = 0.5, None
    compiled = iu.jit(lambda x, k: x * rate + k + np.array(table), static_argnums=1)
    for k in range(2, 8):
        rate, table = 1 / k, [k, 0, -k]
        assert_same(compiled(ramp(3), k), ramp(3) * rate + k + table)
    assert len(compilations) == 2


def test_math_on_constants_keeps_its_bits():
    def function(x):
        return x + np.tanh(iu.full(3, 1 / len(x), "f4")).sum()

    compiled = iu.jit(function)
    for size in range(2, 8):
        assert_same(compiled(np.zeros(size)), iu.jit(function)(np.zeros(size)))


def test_distinct_constant_indices_keep_their_bits(compilations):
    def loss(y, x):
        return np.sin((x * y)[np.arange(len(x))[::-1], np.arange(len(x)) % 3]).sum()

    rng, compiled = np.random.default_rng(0), iu.jit(iu.grad(loss))
    for rows in 100, 120, 140:
        arguments = rng.normal(size=3).astype("f4"), rng.normal(size=(rows, 3)).astype("f4")
        assert_same(compiled(*arguments), iu.jit(iu.grad(loss))(*arguments))
    assert compiled.compilations == 2


def test_indices_that_begin_to_repeat():
    compiled = iu.jit(lambda x, ids: x.at[np.array(ids)].add(1), static_argnums=1)
    for ids in (0, 2, 1), (2, 0, 1), (2, 0, 2):
        assert_same(compiled(np.zeros(3, int), ids), np.bincount(ids))


def test_an_empty_axis_beside_an_unknown_one():
    compiled = iu.jit(lambda x, ids, mask: x.at[-2, ids, mask].max(1), dynamic=True)
    for size in 3, 4:
        x = np.zeros((size, 1, 0, 1), int)
        assert_same(compiled(x, np.zeros((2, 1), int), np.zeros((0, 1), bool)), x)
    assert compiled.compilations == 1


@pytest.mark.parametrize("count", [3, 5000])
def test_sparse_steps_keep_their_bits(count, compilations):
    def function(table, squares, ids):
        g = iu.grad(lambda t: np.sin(t[ids]).sum())(table)
        g = g / np.linalg.norm(g)
        return table + g / (np.sqrt(squares) + 1)

    rng, compiled = np.random.default_rng(0), iu.jit(function)
    for rows in 90, 100:
        table, squares = rng.normal(size=(rows, 4)), np.ones((rows, 4))
        table[-1], squares[-2] = -0.0, -1
        arguments = table, squares, rng.integers(0, 80, count + rows % 7)
        assert_same(compiled(*arguments), iu.jit(function)(*arguments))


def test_donation(compilations):
    compiled = iu.jit(lambda x, i: x.at[i].add(len(x), inplace=True), donate_argnums=0)
    for size in 3, 4, 5:
        x = np.zeros(size)
        assert compiled(x, np.arange(size)[::-1].copy()) is x
        assert x.tolist() == [size] * size


def test_outside_jit(compilations):
    for size in SIZES:
        x, ids = ramp(size, 3, dtype="f2"), np.arange(size - 2, dtype="u2")
        assert_same(iu.at(x)[ids, ::-1].get(), x[ids, ::-1])
        assert_same(iu.grad(lambda x: (x * len(x)).sum())(x), np.full_like(x, size))
        assert_same(iu.vmap(np.flip)(x), x[:, ::-1])
        assert_same(iu.fori_loop(0, 2, lambda _, y: -y, x), x)
    assert len(compilations) == 8


def test_cuda(simulator, compilations):
    compiled = iu.jit(FUNCTIONS["numbers"], target="cuda")
    for size in 4, 5, 6:
        assert_same(compiled(ramp(size)), FUNCTIONS["numbers"](ramp(size)))
    assert len(compilations) == 2


def test_a_function_that_keeps_compiling_warns_once():
    def total(scale, *, rows):
        result = scale * 2
        for row in rows:
            result = result + row
        return result

    line = total.__code__.co_firstlineno + 2
    message = (
        rf"8 times.* argument 'rows' went from shape \(8,\) to shape \(9,\).*:({line}|{line + 1}) "
    )
    compiled, static = iu.jit(total), iu.jit(total, dynamic=False)
    with pytest.warns(iu.RecompilationWarning, match=message) as caught:
        results = [compiled(1.0, rows=np.ones(size)) for size in range(2, 20)]
    assert (len(caught), results) == (1, list(range(4, 22)))
    with pytest.warns(iu.RecompilationWarning, match="its input went from"):
        gradients = [iu.grad(lambda x: sum(x))(np.ones(size)) for size in range(2, 10)]
    assert_same(gradients[-1], np.ones(9))
    with warnings.catch_warnings(action="error"):
        assert [static(1.0, rows=np.ones(size)) for size in range(9)] == list(range(2, 11))
