"""Derivatives of the upstream ops that Python does not emit, against central differences."""

import numpy as np
import pytest
from differences import assert_close, dot
from tools import Program

STEP = 1e-6
MODULE = """
!x = tensor<{shape}xf64>
!y = tensor<{result}f64>
#rows = affine_map<(i, j) -> (i)>
#same = affine_map<(i, j) -> (i, j)>
{helpers}
func.func private @f(%x: !x) -> !y {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %s = tensor.extract %x[%c1, %c2] : !x
  %m = tensor.cast %x : !x to tensor<3x4xf64>
  %row = tensor.extract_slice %x[1, 0] [1, 3] [1, 1] : !x to tensor<3xf64>
  {body}
  return %y : !y
}}
func.func private @gradient(%x: !x) -> !x {{
  %y = call @f(%x) : (!x) -> !y
  %again, %g = iu.vjp @f(%x) seed(%y) wrt [0] : (!x) -> (!y, !x)
  return %g : !x
}}
func.func @main(%x: !x, %t: !x) -> (!y, !y, !x, !x, !x) {{
  %y, %ty = iu.jvp @f(%x) tangent(%t) wrt [0] : (!x) -> (!y, !y)
  %g, %tg = iu.jvp @gradient(%x) tangent(%t) wrt [0] : (!x) -> (!x, !x)
  %again, %gg = iu.vjp @gradient(%x) seed(%t) wrt [0] : (!x) -> (!x, !x)
  return %y, %ty, %g, %tg, %gg : !y, !y, !x, !x, !x
}}
"""
HELPERS = """
func.func private @power(%x: !x, %n: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %y = scf.if %done -> !x {
    scf.yield %x : !x
  } else {
    %fewer = arith.subi %n, %c1 : index
    %rest = func.call @power(%x, %fewer) : (!x, index) -> !x
    %product = arith.mulf %rest, %x : !x
    scf.yield %product : !x
  }
  return %y : !x
}
"""
# The shape of the result, or None if it is that of %x, and the code.
CASES = {
    "math": (
        None,
        """%a = math.erf %x : !x
        %b = math.erfc %a : !x
        %c = math.rsqrt %b : !x
        %y = math.fma %a, %c, %x : !x""",
    ),
    "integer power": (
        "",
        """%n = arith.constant 3 : i32
        %b = math.fpowi %s, %n : f64, i32
        %y = tensor.from_elements %b : !y""",
    ),
    "complex": (
        "",
        """%r = math.cos %s : f64
        %z = complex.create %s, %r : complex<f64>
        %a = complex.expm1 %z : complex<f64>
        %b = complex.log1p %a : complex<f64>
        %c = complex.div %b, %a : complex<f64>
        %d = complex.angle %c : complex<f64>
        %y = tensor.from_elements %d : !y""",
    ),
    "slices": (
        None,
        """%part = tensor.extract_slice %x[%c1, 0] [%c2, 2] [1, %c2] : !x to tensor<?x2xf64>
        %a = math.sin %part : tensor<?x2xf64>
        %b = tensor.insert_slice %a into %x[0, %c1] [%c2, 2] [2, 1] : tensor<?x2xf64> into !x
        %c = tensor.insert_slice %row into %b[0, 2] [3, 1] [1, 1] : tensor<3xf64> into !x
        %y = tensor.insert %s into %c[%c0, %c0] : !x""",
    ),
    "pad and concat": (
        "?x?x",
        """%a = tensor.pad %x low[%c1, %c0] high[%c0, %c2] {
        ^bb0(%i: index, %j: index):
          tensor.yield %s : f64
        } : !x to !y
        %b = math.sin %a : !y
        %y = tensor.concat dim(1) %a, %b : (!y, !y) -> !y""",
    ),
    "generate and splat": (
        "?x",
        """%a = tensor.generate %c3 {
        ^bb0(%i: index):
          %e = tensor.extract %x[%i, %i] : !x
          tensor.yield %e : f64
        } : !y
        %b = tensor.splat %s[%c3] : !y
        %y = arith.mulf %a, %b : !y""",
    ),
    "named ops": (
        "3x3x",
        """%e = tensor.empty() : tensor<4x3xf64>
        %t = linalg.transpose ins(%m : tensor<3x4xf64>) outs(%e : tensor<4x3xf64>)
            permutation = [1, 0]
        %o = tensor.empty() : !y
        %b = linalg.broadcast ins(%row : tensor<3xf64>) outs(%o : !y) dimensions = [0]
        %p = linalg.matmul ins(%x, %t : !x, tensor<4x3xf64>) outs(%b : !y) -> !y
        %f = linalg.fill ins(%s : f64) outs(%o : !y) -> !y
        %y = linalg.map { arith.mulf } ins(%p, %f : !y, !y) outs(%o : !y)""",
    ),
    "softmax": (
        "3x4x",
        """%e = tensor.empty() : !y
        %y = linalg.softmax dimension(1) ins(%m : !y) outs(%e : !y) -> !y""",
    ),
    "maximum with an init": (
        "3x",
        """%init = math.cos %row : !y
        %y = linalg.reduce { arith.maximumf } ins(%m : tensor<3x4xf64>) outs(%init : !y)
            dimensions = [1]""",
    ),
    "convolution": (
        "3x",
        """%flat = tensor.collapse_shape %x [[0, 1]] : !x into tensor<{size}xf64>
        %y = linalg.conv_1d ins(%flat, %row : tensor<{size}xf64>, !y) outs(%row : !y) -> !y""",
    ),
    "running value": (
        "3x",
        """%y = linalg.generic {indexing_maps = [#same, #rows],
                             iterator_types = ["parallel", "reduction"]}
            ins(%x : !x) outs(%row : !y) {
        ^bb0(%e: f64, %running: f64):
          %a = math.sin %running : f64
          %b = arith.addf %a, %e : f64
          linalg.yield %b : f64
        } -> !y""",
    ),
    "two results": (
        None,
        """%a, %b = linalg.generic {indexing_maps = [#same, #same],
                                 iterator_types = ["parallel", "parallel"]} outs(%x, %x : !x, !x) {
        ^bb0(%p: f64, %q: f64):
          %u = math.exp %p : f64
          %v = arith.mulf %u, %q : f64
          linalg.yield %u, %v : f64, f64
        } -> (!x, !x)
        %y = arith.divf %b, %a : !x""",
    ),
    "counted loop": (
        None,
        """%from = arith.constant -3 : i8
        %to = arith.constant 4 : i8
        %by = arith.constant 3 : i8
        %y = scf.for %i = %from to %to step %by iter_args(%v = %x) -> !x : i8 {
          %e = iu.at %v[%i] oob(wrap) : !x[i8] -> tensor<4xf64>
          %k = arith.sitofp %i : i8 to f64
          %u = iu.mul %v[%i, 1:], %k oob(clip) : !x[i8], f64
          %w = iu.mul %u[1], %e : !x, tensor<4xf64>
          scf.yield %w : !x
        }""",
    ),
    "work before the test": (
        None,
        """%n, %y = scf.while (%i = %c0, %k = %s, %v = %x) : (index, f64, !x) -> (index, !x) {
          %u = iu.mul %v[%i], %k : !x[index], f64
          %again = arith.cmpi slt, %i, %c2 : index
          scf.condition(%again) %i, %u : index, !x
        } do {
        ^bb0(%i: index, %v: !x):
          %next = arith.addi %i, %c1 : index
          %k = iu.at %v[%i, 0] : !x[index] -> f64
          scf.yield %next, %k, %v : index, f64, !x
        }""",
    ),
    "choice": (
        None,
        """%a = math.sin %x : !x
        %less = arith.cmpi slt, %c1, %c2 : index
        %y = arith.select %less, %a, %x : !x""",
    ),
    "recursion": (None, "%y = call @power(%x, %c3) : (!x, index) -> !x"),
}


@pytest.mark.parametrize("shape", ["3x4", "?x?"])
@pytest.mark.parametrize("name", CASES)
def test_op(name, shape, tmp_path):
    result, body = CASES[name]
    body = body.replace("{size}", "12" if shape == "3x4" else "?")
    result = f"{shape}x" if result is None else result
    text = MODULE.format(shape=shape, result=result, helpers=HELPERS, body=body)
    x, t = np.random.default_rng(0).uniform(-1, 1, (2, 3, 4))

    def run(point, *flags):
        return Program(tmp_path, text, (point, t), results=5).run(*flags)

    y, tangent, gradient, *products = found = run(x)
    assert_close(run(x, "--reference"), found, tolerance=1e-13)
    above, below = (run(x + step * t, "--reference") for step in (STEP, -STEP))
    slopes = [(p - q) / (2 * STEP) for p, q in zip(above, below, strict=True)]
    assert_close([tangent, dot([gradient], [t])], [slopes[0], dot([y], [slopes[0]])])
    assert_close(products, [slopes[2]] * 2)
