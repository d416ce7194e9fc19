// Each pass that looks into an indexing map or a reassociation refuses one that has no meaning.

// DEFINE: %{opt} = iu-opt %s --split-input-file --verify-diagnostics
// RUN: %{opt} --iu-lower-to-cpu
// RUN: %{opt} --iu-verify-limits
// RUN: %{opt} --iu-autodiff
// RUN: %{opt} --iu-grad=func=f
// RUN: %{opt} --iu-check-dense-ops
// RUN: %{opt} --iu-fuse
// RUN: %{opt} --convert-iu-to-loops
// RUN: %{opt} --convert-iu-to-gpu

func.func @f(%x: memref<?xf32>, %y: memref<?xf32>) {
  // expected-error @+1 {{expected positive divisors, but found affine_map<(d0) -> (d0 mod -2)>}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i mod -2)>, affine_map<(i) -> (i)>],
                  iterator_types = ["parallel"]} ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }
  return
}

// -----

func.func @f(%x: memref<?xf32>, %y: memref<?xf32>) {
  // expected-error @+1 {{expected positive divisors}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 0 + 1)>, affine_map<(i) -> (i)>],
                  iterator_types = ["parallel"]} ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  }
  return
}

// -----

func.func @f(%x: tensor<?xf32>, %n: index) -> tensor<?x4xf32> {
  // expected-error @+1 {{expected axis 0 in the reassociation, but found 4294967296}}
  %y = tensor.expand_shape %x [[4294967296, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}
