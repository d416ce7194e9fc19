"""A dense reduction has one result: with static or `?` extents, and through every pipeline."""

import math

import numpy as np
import pytest
from agreement import assert_same
from device import SIMULATOR
from tools import DTYPES, Program, assert_same_bits, tool

import indexed_update as iu

FLOATS = ["f16", "bf16", "f32", "f64", "complex<f32>", "complex<f64>"]
# Unrolled, a loop, and on the GPU a tree.
LENGTHS = [4, 9, 1100]
ROWS = 2
ON_GPU = {"env": {"LD_LIBRARY_PATH": str(SIMULATOR)}}


def build_program(element, kind):
    """Reduces the rows of each argument thrice: no extent is `?`, then one, then both."""
    add, mul = (
        ("complex.add", "complex.mul") if "complex" in element else ("arith.addf", "arith.mulf")
    )
    arguments, lines, types = [], [], []
    for n in LENGTHS:
        arguments += [f"%x{n}_{i}: tensor<{s}x{element}>" for i, s in enumerate(get_shapes(n))]
    arguments += [f"%init{i}: tensor<{rows}x{element}>" for i, rows in enumerate((ROWS, ROWS, "?"))]
    for n in LENGTHS:
        for i, shape in enumerate(get_shapes(n)):
            x, result = f"tensor<{shape}x{element}>", f"tensor<{shape.split('x')[0]}x{element}>"
            term = f"{mul} %a, %a : {element}" if kind == "dot" else None
            lines.append(f"""
  %r{len(types)} = linalg.reduce ins(%x{n}_{i} : {x}) outs(%init{i} : {result}) dimensions = [1]
    (%a: {element}, %running: {element}) {{
      {f"%term = {term}" if term else ""}
      %next = {mul if kind == "product" else add} %running, {"%term" if term else "%a"} : {element}
      linalg.yield %next : {element}
    }}""")
            types.append(result)
    results = ", ".join(f"%r{i}" for i in range(len(types)))
    return f"""func.func @f({", ".join(arguments)}) -> ({", ".join(types)}) {{{"".join(lines)}
  return {results} : {", ".join(types)}
}}"""


def get_shapes(length):
    return f"{ROWS}x{length}", f"{ROWS}x?", "?x?"


def run_everywhere(folder, element, kind, arrays, init):
    """Returns the CPU's result and the GPU's for each array, after comparing all the others."""
    inputs = [x for x in arrays for _ in range(3)] + [init] * 3
    program = Program(folder, build_program(element, kind), inputs, 3 * len(arrays))
    cpu, gpu = program.run(), program.run("--target=cuda", **ON_GPU)
    others = [program.run("--reference"), program.run("--threads=3", "--grain=1")]
    bufferized = tool("iu-opt", program.path, "--iu-bufferize")
    assert bufferized == tool("iu-opt", program.path, "--iu-lower-to-cpu=stop-after=bufferize")
    program.transform("--iu-lower-to-upstream")
    others.append(program.run())

    for i in range(len(cpu)):
        static = i - i % 3
        assert_same_bits(gpu[i], gpu[static])
        for results in (cpu, *others):
            assert_same_bits(results[i], cpu[static])
    return cpu[::3], gpu[::3]


@pytest.mark.parametrize("kind", ["sum", "dot", "product"])
@pytest.mark.parametrize("element", FLOATS)
def test_random_terms(element, kind, tmp_path):
    rng, dtype = np.random.default_rng(0), DTYPES[element]

    def draw(*shape):
        x = rng.normal(size=shape) + 1j * rng.normal(size=shape)
        if kind == "product":
            x = 1 + x / 64
        elif kind == "sum" and dtype.itemsize > 2:
            # Large terms cancel, so that even the width of the running sum shows.
            x[..., 0], x[..., -1] = 1e30 + 1e30j, -1e30 - 1e30j
        return (x if dtype.kind == "c" else x.real).astype(dtype)

    arrays = [draw(ROWS, n) for n in LENGTHS]
    cpu, gpu = run_everywhere(tmp_path, element, kind, arrays, draw(ROWS, 3)[:, 1])
    # The GPU's tree has another order.
    for pair in zip(gpu[:-1], cpu[:-1], strict=True):
        assert_same_bits(*pair)


@pytest.mark.parametrize("element", FLOATS)
def test_sums_round_once(element, tmp_path):
    """Each small term would be lost if added by itself, as in 16777216 + 1 + 1 + 0 in f32."""
    dtype = DTYPES[element]
    large = 2.0 ** {"f16": 11, "bf16": 8}.get(element, 24 if "32" in element else 53)
    rows = [[[large, *[1] * (n - 2), 0], [-0.0] * n] for n in LENGTHS]
    arrays = [np.array(x).astype(dtype) for x in rows]
    init = np.array([0, -0.0]).astype(dtype)
    for results in run_everywhere(tmp_path, element, "sum", arrays, init):
        for found, (row, _) in zip(results, rows, strict=True):
            assert_same_bits(found, np.array([math.fsum(row), -0.0]).astype(dtype))


@pytest.mark.parametrize(
    "function",
    [
        np.sum,
        np.prod,
        lambda x: np.cumsum(x)[-1],
        lambda x: x @ np.ones_like(x),
        lambda x: iu.grad(lambda scale: (scale * x).sum())(x[0]),
    ],
    ids=["sum", "prod", "cumsum", "matmul", "gradient"],
)
def test_a_mask_changes_no_result(function, compute):
    """An array that a mask selects has a `?` extent."""
    x = np.array([16777216, 1, 1, 0.5], np.float32)
    static, dynamic = compute(lambda x: [function(x), function(x[x > 0])], x)
    assert_same(dynamic, static)
    np.testing.assert_allclose(static, 2**23 if function is np.prod else 2**24, rtol=2e-7)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize("length", [65_536, 65_537])
def test_long_matrix_times_vector_is_wide(element, length, tmp_path):
    """The small terms share a lane with the large one, and are lost unless the sum is wide."""
    dtype, result = DTYPES[element], f"tensor<2x{element}>"
    arguments, lines = [f"%init: {result}"], []
    for i, n in enumerate([length, "?"]):
        types = f"tensor<2x{n}x{element}>", f"tensor<{n}x{element}>"
        arguments += [f"%a{i}: {types[0]}", f"%v{i}: {types[1]}"]
        lines.append(
            f"%r{i} = linalg.matvec ins(%a{i}, %v{i} : {', '.join(types)}) "
            f"outs(%init : {result}) -> {result}\n"
        )
    text = f"""func.func @f({", ".join(arguments)}) -> ({result}, {result}) {{
  {"".join(lines)}  return %r0, %r1 : {result}, {result}
}}"""
    large = 2 / np.finfo(dtype).eps
    matrix = np.zeros((2, length), dtype)
    matrix[0, [0, 16, 32]] = large, 1, 1
    matrix[1] = np.random.default_rng(0).random(length)
    program = Program(
        tmp_path, text, [np.zeros(2, dtype), *[matrix, np.ones(length, dtype)] * 2], 2
    )
    found, *others = *program.run(), *program.run("--reference")
    for other in others:
        assert_same_bits(other, found)
    assert found[0] == large + (2 if length > 65_536 else 0)
    np.testing.assert_allclose(found[1], math.fsum(matrix[1]), rtol=4 * np.finfo(dtype).eps)
