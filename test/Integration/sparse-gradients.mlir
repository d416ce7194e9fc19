// Row-sparse gradients of tables whose extents are known only at run time.
// RUN: iu-opt %s --print-stage=simplify | FileCheck %s --check-prefix=LISTED
// LISTED-NOT: adjoint

!m = tensor<?x?xf32>
!v = tensor<?xf32>
!ids = tensor<?xi64>

func.func private @read(%x: !m, %ids: !ids) -> !m {
  %rows = iu.at %x[%ids] oob(drop) : !m[!ids] -> !m
  return %rows : !m
}

// DEFINE: %{table} = --input '[[1, 2], [3, 4], [5, 6]]'
// DEFINE: %{reads} = --input '[2, 7, -1]' --input '[[1, 4], [9, 9], [2, 0]]'
// RUN: %run %s --entry adagrad %{table} %{reads} --input '[[0, 1], [1, 1], [7, 0]]' --input 4 | FileCheck %s --check-prefix=STEP
// STEP:      {{\[}}[1.0, 2.0], [3.0, 4.0], [4.625, 5.5]]
// STEP-NEXT: {{\[}}[0.0, 1.0], [1.0, 1.0], [16.0, 16.0]]
// RUN: %run %s --entry adagrad %{table} %{reads} --input '[[0, 1], [1, 1], [7, 0]]' --input 0 | FileCheck %s --check-prefix=WHOLE
// WHOLE:      {{\[}}[nan, 2.0], [3.0, 4.0], [4.25, 5.0]]
// WHOLE-NEXT: {{\[}}[0.0, 1.0], [1.0, 1.0], [16.0, 16.0]]
// RUN: not iu-run %s --entry adagrad %{table} %{reads} --input '[[0, 1], [1, 1]]' --input 4 2>&1 | FileCheck %s --check-prefix=SIZES
// SIZES: operands of sizes {{[23]}} and {{[23]}} do not match
func.func @adagrad(%x: !m {iu.donate}, %ids: !ids, %seed: !m, %squares: !m {iu.donate}, %epsilon: f32) -> (!m, !m) {
  %rows, %g = iu.vjp @read(%x, %ids) seed(%seed) wrt [0] : (!m, !ids) -> (!m, !m)
  %square = arith.mulf %g, %g : !m
  %sum = arith.addf %squares, %square : !m
  %root = math.sqrt %sum : !m
  %change = linalg.map ins(%g, %root : !m, !m) outs(%g : !m) (%slope: f32, %scale: f32, %unused: f32) {
    %divisor = arith.addf %scale, %epsilon : f32
    %quotient = arith.divf %slope, %divisor : f32
    linalg.yield %quotient : f32
  }
  %y = arith.subf %x, %change : !m
  return %y, %sum : !m, !m
}

// RUN: %run %s --entry uses %{table} %{reads} --input '[0, 2]' | FileCheck %s --check-prefix=USES
// USES:      [0.0, 0.0, 7.0]
// USES-NEXT: 0.0
// USES-NEXT: {{\[}}[0.0, 0.0], [3.0, 4.0]]
// USES-NEXT: {{\[}}[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]
// RUN: %run %s --entry uses --input '[[1, 2]]' %{reads} --input '[0]' | FileCheck %s --check-prefix=ALL
// ALL:      [2.0]
// ALL-NEXT: 2.0
// ALL-NEXT: {{\[}}[2.0, 0.0]]
// ALL-NEXT: {{\[}}[2.0, 2.0]]
func.func @uses(%x: !m, %ids: !ids, %seed: !m, %wanted: !ids) -> (!v, f32, !m, !m) {
  %rows, %g = iu.vjp @read(%x, %ids) seed(%seed) wrt [0] : (!m, !ids) -> (!m, !m)
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %count = tensor.dim %g, %c0 : !m
  %room = tensor.empty(%count) : !v
  %zeros = linalg.fill ins(%zero : f32) outs(%room : !v) -> !v
  %sums = linalg.reduce { arith.addf } ins(%g : !m) outs(%zeros : !v) dimensions = [1]
  %infinity = arith.constant dense<0x7F800000> : tensor<f32>
  %minimum = linalg.reduce { arith.minimumf } ins(%sums : !v) outs(%infinity : tensor<f32>) dimensions = [0]
  %least = tensor.extract %minimum[] : tensor<f32>
  %picked = iu.at %g[%wanted] : !m[!ids] -> !m
  %greater = arith.maximumf %x, %g : !m
  return %sums, %least, %picked, %greater : !v, f32, !m, !m
}
