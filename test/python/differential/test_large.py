"""Sizes at which the default options use threads, prefetching and blocks of indices."""

import numpy as np
import pytest
from tools import Program, assert_same_bits, tool

ROWS, COUNT = 20_000, 150_000


def draw_ids(rng, kind):
    return {
        "uniform": lambda: rng.integers(-ROWS, ROWS, COUNT),
        "zipf": lambda: rng.zipf(1.2, COUNT) % ROWS,
        "sorted": lambda: np.sort(rng.zipf(1.2, COUNT) % ROWS),
        "equal": lambda: np.full(COUNT, 7),
    }[kind]()


def run_at_each_thread_count(folder, op, inputs, wanted, dynamic):
    def get_type(array):
        extents = ("?" if dynamic else str(extent) for extent in array.shape)
        element = {"float32": "f32", "int64": "i64", "bool": "i1"}[array.dtype.name]
        return f"tensor<{'x'.join((*extents, element))}>"

    types, result = list(map(get_type, inputs)), get_type(wanted)
    arguments = ", ".join(f"%{i}: {type_}" for i, type_ in enumerate(types))
    text = f"""func.func @f({arguments}) -> {result} {{
      %r = {op.format(*types, result=result)}
      return %r : {result}
    }}"""
    program = Program(folder, text, inputs)
    for threads in (1, 2, 3, 8):
        assert_same_bits(program.run(f"--threads={threads}")[0], wanted)


@pytest.mark.parametrize("kind", ["uniform", "zipf", "sorted", "equal"])
@pytest.mark.parametrize(("width", "dynamic"), [(1, False), (19, True), (32, False)])
def test_sums_keep_their_order(tmp_path, kind, width, dynamic):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROWS * (64 if width == 1 else 1), width), np.float32)
    ids, values = draw_ids(rng, kind), rng.standard_normal((COUNT, width), np.float32)
    wanted = x.copy()
    np.add.at(wanted, ids, values)
    op = f"iu.add %0[%1], %2 {'sorted' * (kind == 'sorted')} : {{0}}[{{1}}], {{2}}"
    run_at_each_thread_count(tmp_path, op, [x, ids, values], wanted, dynamic)


@pytest.mark.parametrize("dynamic", [False, True])
def test_masks_keep_their_order(tmp_path, dynamic):
    x = np.random.default_rng(0).standard_normal((601, 997), np.float32)
    mask = x > 0.5
    op = "iu.at %0[%1] : {0}[{1}] -> {result}"
    run_at_each_thread_count(tmp_path, op, [x, mask], x[mask], dynamic)

    wanted = x.copy()
    wanted[mask] = values = np.arange(mask.sum(), dtype=np.float32)
    op = "iu.set %0[%1], %2 : {0}[{1}], {2}"
    run_at_each_thread_count(tmp_path, op, [x, mask, values], wanted, dynamic)


@pytest.mark.parametrize("promise", ["unique", "sorted"])
def test_false_promises_touch_only_selected_rows(tmp_path, promise):
    ids = np.random.default_rng(0).integers(0, ROWS // 2, COUNT) * 2
    text = f"""func.func @f(%x: tensor<?x4xi8>, %ids: tensor<?xi64>, %v: i8) -> tensor<?x4xi8> {{
      %y = iu.set %x[%ids], %v {promise} : tensor<?x4xi8>[tensor<?xi64>], i8
      return %y : tensor<?x4xi8>
    }}"""
    x = np.zeros((ROWS, 4), np.int8)
    (found,) = Program(tmp_path, text, [x, ids, np.int8(1)]).run("--threads=4")
    assert not np.delete(found, ids, axis=0).any()


def test_more_than_two_to_the_31_elements():
    text = """!x = tensor<?x1024xi8>
    func.func @f(%rows: index, %ids: tensor<3xi32>) -> tensor<3x2xi8> {
      %zero = arith.constant 0 : i8
      %one = arith.constant 1 : i8
      %0 = tensor.empty(%rows) : !x
      %1 = iu.set %0[...], %zero : !x, i8
      %2 = iu.add %1[%ids, 1:], %one : !x[tensor<3xi32>], i8
      %flat = tensor.collapse_shape %2 [[0, 1]] : !x into tensor<?xi8>
      %3 = iu.add %flat[-1], %one : tensor<?xi8>, i8
      %at = arith.constant dense<[[0, 1], [2147483648, 2147483649], [-2, -1]]> : tensor<3x2xi64>
      %r = iu.at %3[%at] : tensor<?xi8>[tensor<3x2xi64>] -> tensor<3x2xi8>
      return %r : tensor<3x2xi8>
    }"""
    inputs = [f"--input={2**21 + 2}", f"--input={[2**21, -1, 2**21]}"]
    assert tool("iu-run", "-", *inputs, input=text) == "[[0, 0], [0, 2], [1, 2]]\n"
