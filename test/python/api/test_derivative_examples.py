"""The updates of masked language models, forward and backward, in IR and in Python.

Every number is a small integer, so each way must give the bits of a plain loop.
"""

import itertools
import re
import runpy
import sys

import numpy as np
import pytest
from agreement import assert_same
from buffers import find_buffers, find_dense_work
from tools import DTYPES, ROOT, Program, run

import indexed_update as iu

EXAMPLES = ROOT / "examples" / "autodiff"
WAYS = ([], ["--reference"])


def draw(rng, shape, dtype=np.float32):
    return np.asarray(rng.integers(-9, 10, shape)).astype(dtype)


def run_update(adds, a, key, value, seed):
    """Returns the updated array, and the gradients of the array and of the value."""
    y, da = a.copy(), seed.copy()
    values = np.broadcast_to(value, a[key].shape)
    points = list(np.ndindex(np.broadcast(*key).shape))
    positions = [tuple(rows[point] for rows in np.broadcast_arrays(*key)) for point in points]
    for point, position in zip(points, positions, strict=True):
        y[position] = values[point] + adds * y[position]
    dvalues = np.zeros_like(values)
    for point, position in reversed(list(zip(points, positions, strict=True))):
        dvalues[point] = da[position]
        da[position] *= adds
    shape = (1,) * (values.ndim - value.ndim) + value.shape
    axes = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
    return y, da, dvalues.sum(axes, a.dtype).reshape(value.shape)


def check_example(name, inputs, seed, wanted, tmp_path):
    text = (EXAMPLES / "pick_and_replace.mlir").read_text()
    program = Program(tmp_path, text, (*inputs, seed), len(wanted))
    for way in WAYS:
        assert_same(program.run(f"--entry={name}_vjp", *way), list(wanted))

    function = runpy.run_path(EXAMPLES / "pick_and_replace.py")[name]

    def differentiate(x, indices, *value):
        y, pull_back = iu.vjp(lambda x, *value: function(x, indices, *value), x, *value)
        return y, *pull_back(seed)

    assert_same(function(*map(np.copy, inputs)), wanted[0])
    for way in (differentiate, iu.jit(differentiate)):
        assert_same(way(*inputs), tuple(wanted))


@pytest.mark.parametrize("name", ["pick", "gather_nd"])
def test_picking(name, tmp_path):
    rng = np.random.default_rng(0)
    sequence, seed = draw(rng, (8, 32, 768)), draw(rng, (16, 768))
    ids = rng.integers(0, 32, (8, 2), np.int32)
    ids[5] = 7
    key, gradient = (np.arange(16) // 2, ids.ravel()), np.zeros_like(sequence)
    np.add.at(gradient, key, seed)
    check_example(name, (sequence, ids), seed, (sequence[key], gradient), tmp_path)


@pytest.mark.parametrize("name", ["assign", "increase"])
def test_assignment(name, tmp_path):
    rng = np.random.default_rng(0)
    data, seed, update = draw(rng, (5,) * 4), draw(rng, (5,) * 4), draw(rng, (5, 4, 5, 5))
    positions = rng.integers(0, 5, (5, 4), np.int32)
    key, reads = (np.arange(5)[:, None], positions), name == "increase"
    y, ddata, dupdate = run_update(False, data, key, update + reads * data[key], seed)
    wanted = y + 0, seed if reads else ddata + 0, dupdate
    check_example(name, (data, positions, update), seed, wanted, tmp_path)


def get_type(array, element):
    return f"tensor<{'x'.join((*map(str, array.shape), element))}>" if array.ndim else element


REQUESTS = list(itertools.product(["write", "add", "null"], repeat=2))


def build_module(op, types, is_float):
    """`@main` gives the update, and then each gradient of each pair of requests."""
    lines, results = [], [("%y", "!a")]
    for i, requests in enumerate(REQUESTS * is_float):
        asked = [x for x in zip(requests, (0, 2), ("a", "val"), strict=True) if x[0] != "null"]
        wrt = ", ".join(f"{n} into %{x}_sum" if r == "add" else str(n) for r, n, x in asked)
        lines.append(
            f"%g{i}:{1 + len(asked)} = iu.vjp @f(%a, %ind, %val) seed(%seed) wrt [{wrt}] "
            f": (!a, !ind, !val) -> ({', '.join(['!a', *(f'!{x[2]}' for x in asked)])})"
        )
        results += [(f"%g{i}#{k}", f"!{x[2]}") for k, x in enumerate(asked, 1)]
    names, result_types = map(", ".join, zip(*results, strict=True))
    return f"""!a = {types[0]} !ind = {types[1]} !val = {types[2]}
func.func private @f(%a: !a, %ind: !ind, %val: !val) -> !a {{
  %y = iu.{op} %a[*%ind], %val : !a[!ind], !val
  return %y : !a
}}
func.func @main(%a: !a, %ind: !ind, %val: !val, %seed: !a, %a_sum: !a, %val_sum: !val)
    -> ({result_types}) {{
  %y = call @f(%a, %ind, %val) : (!a, !ind, !val) -> !a
  {" ".join(lines)}
  return {names} : {result_types}
}}"""


@pytest.mark.parametrize("index", ["i32", "i64"])
@pytest.mark.parametrize("element", ["f32", "f64", "i32", "i64"])
@pytest.mark.parametrize("is_scalar", [True, False])
@pytest.mark.parametrize("axes", [1, 2, 3, 4])
@pytest.mark.parametrize("op", ["set", "add"])
def test_index_update_and_index_add(op, axes, is_scalar, element, index, tmp_path):
    rng, dtype, shape = np.random.default_rng(axes), DTYPES[element], (2, 3, 2, 3)
    ind = np.array([rng.integers(-n, n, 7) for n in shape[:axes]], DTYPES[index])
    value_shape = () if is_scalar else [(7, 1, 2, 3), (2, 1), (7, 1), (1,)][axes - 1]
    a, seed, a_sum = (draw(rng, shape, dtype) for _ in range(3))
    val, val_sum = (draw(rng, value_shape, dtype) for _ in range(2))
    y, *gradients = run_update(op == "add", a, tuple(ind), val, seed)

    def answer(gradients, sums):
        return [
            gradient + total * (request == "add")
            for requests in REQUESTS * (dtype.kind == "f")
            for request, gradient, total in zip(requests, gradients, sums, strict=True)
            if request != "null"
        ]

    def check(found):
        assert_same([x + 0 for x in found], [x + 0 for x in (y, *answer(gradients, sums))])

    sums = a_sum, val_sum
    types = get_type(a, element), get_type(ind, index), get_type(val, element)
    text = build_module(op, types, dtype.kind == "f")
    program = Program(tmp_path, text, (a, ind, val, seed, *sums), 1 + len(answer(gradients, sums)))
    for way in WAYS:
        check(program.run(*way))

    function = iu.compat.index_add if op == "add" else iu.compat.index_update

    def differentiate(a, ind, val, seed, sums):
        if dtype.kind != "f":
            return [function(a, ind, val)]
        y, pull_back = iu.vjp(lambda a, val: function(a, ind, val), a, val)
        return [y, *answer(pull_back(seed), sums)]

    for way in (differentiate, iu.jit(differentiate)):
        check(way(a, ind, val, seed, sums))


def test_index_update_example(tmp_path):
    rng = np.random.default_rng(0)
    a, seed, val = draw(rng, (2, 3, 2, 2)), draw(rng, (2, 3, 2, 2)), draw(rng, (2, 2))
    ind = np.array([[0, 1, 1, 0], [2, 0, 0, 1]], np.int32)
    (_, da, first), (*_, second) = (run_update(x, a, tuple(ind), val, seed) for x in (False, True))
    program = Program(
        tmp_path, (EXAMPLES / "index_update.mlir").read_text(), (a, ind, val, seed), 2
    )
    for way in WAYS:
        assert_same(program.run(*way), [da + 0, first + second])


def test_python_example():
    assert run(sys.executable, EXAMPLES / "pick_and_replace.py").splitlines() == [
        "pick [0.0, 0.0, 0.0, 2.0, 0.0]",
        "gather_nd [0.0, 0.0, 0.0, 2.0, 0.0]",
        "assign [0.0, 1.0, 0.0, 1.0, 0.0] [1.0, 0.0, 1.0, 1.0]",
        "increase [1.0, 1.0, 1.0, 1.0, 1.0] [1.0, 0.0, 1.0, 1.0]",
        "index_update 75.0",
        "index_add 100.0",
    ]


def test_lazy_adam():
    printed = run(sys.executable, EXAMPLES / "lazy_adam.py")
    first, *_, last = map(float, re.findall(r"loss (.*)", printed))
    assert first > 0.4
    assert last < 0.01

    model, rng = runpy.run_path(EXAMPLES / "lazy_adam.py"), np.random.default_rng(0)
    state, batch = model["make_state"](rng), model["make_batch"](rng)
    lowered = model["step"].lower(state, 1, *batch)
    assert lowered.copies() == []
    assert find_dense_work(lowered.as_text(), model["TABLE_ROWS"], only_in_loops=False) == []

    wanted, _ = model["step"].__wrapped__(tuple(map(np.copy, state)), 1, *batch)
    found, _ = model["step"](state, 1, *batch)
    np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-6)


def test_training():
    printed = run(sys.executable, EXAMPLES / "train.py")
    first, *_, last = map(float, re.findall(r"loss (.*)", printed))
    assert first > 3
    assert last < 0.3

    model, rng = runpy.run_path(EXAMPLES / "train.py"), np.random.default_rng(0)
    lowered = model["step"].lower(model["make_parameters"](rng), *model["make_batch"](rng), 1.0)
    buffers = find_buffers(lowered.as_text(), allows_copies=True)
    assert max(size for size, _ in buffers) < model["TABLE_ROWS"]
