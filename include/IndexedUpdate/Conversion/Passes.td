//===- Passes.td - Conversions between dialects ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_CONVERSION_PASSES_TD
#define INDEXEDUPDATE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertTensorToIUPass : Pass<"convert-tensor-to-iu"> {
  let summary = "Express tensor.gather and tensor.scatter in this dialect";
  let description = [{
    MLIR neither bufferizes nor lowers `tensor.gather` and `tensor.scatter`.
    They become `iu.at` and `iu.set`, with a `linalg.transpose` where NumPy
    orders the axes differently. An index out of bounds, which MLIR leaves
    undefined, fails the call. An op on element types that this dialect lacks is
    left alone.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32>, %at: tensor<3x1xi32>) -> tensor<3xf32> {
      %y = tensor.gather %x[%at] gather_dims([0])
          : (tensor<9xf32>, tensor<3x1xi32>) -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32>, %arg1: tensor<3x1xi32>)
        -> tensor<3xf32> {
      %0 = iu.at %arg1[..., 0] : tensor<3x1xi32> -> tensor<3xi32>
      %1 = iu.at %arg0[%0] absolute
          : tensor<9xf32>[tensor<3xi32>] -> tensor<3xf32>
      return %1 : tensor<3xf32>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def ConvertTosaToIUPass : Pass<"convert-tosa-to-iu"> {
  let summary = "Express tosa.gather and tosa.scatter in this dialect";
  let description = [{
    `tosa.gather` becomes `iu.at`, and `tosa.scatter` becomes `iu.set`. Two
    cases that TOSA leaves open are then defined: an index out of bounds fails
    the call, and the last of several writes to one position wins. An op on
    unranked tensors, or on element types that this dialect lacks, is left
    alone.

    For example,

    ```mlir
    func.func @f(%x: tensor<2x9x4xf32>, %at: tensor<2x3xi32>)
        -> tensor<2x3x4xf32> {
      %y = tosa.gather %x, %at
          : (tensor<2x9x4xf32>, tensor<2x3xi32>) -> tensor<2x3x4xf32>
      return %y : tensor<2x3x4xf32>
    }
    ```

    becomes NumPy's `x[arange(2)[:, None], at]`:

    ```mlir
    ...
    %0 = tensor.empty() : tensor<2x1xindex>
    %mapped = linalg.map outs(%0 : tensor<2x1xindex>) (%init: index) {
      %2 = linalg.index 0 : index
      linalg.yield %2 : index
    }
    %1 = iu.at %arg0[%mapped, %arg1] absolute : ... -> tensor<2x3x4xf32>
    ...
    ```
  }];
  let dependentDialects = [
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"];
}

def ConvertToUpstreamPass : Pass<"convert-iu-to-upstream"> {
  let summary = "Express the core ops on tensors in upstream dialects";
  let description = [{
    Leaves no op of this dialect. An `iu.scatter` into a slice with constant,
    positive strides becomes `tensor.extract_slice`, `linalg.generic` and
    `tensor.insert_slice`. Other kernel ops become nests of `scf.for`.
    `iu.check` becomes `cf.assert`, and `iu.donate` becomes
    `bufferization.writable`. Run `iu-normalize` first, and bufferize
    afterwards.

    For example,

    ```mlir
    func.func @f(%x: tensor<9xf32> {iu.donate}, %n: index, %v: f32)
        -> tensor<9xf32> {
      %y = iu.scatter %x over(%n) index_loops []
          : tensor<9xf32> -> tensor<9xf32> {
      ^bb0(%i: index):
        iu.combine [%i] {
        ^bb0(%old: f32):
          iu.yield %v : f32
        }
      }
      return %y : tensor<9xf32>
    }
    ```

    becomes

    ```mlir
    ...
    func.func @f(%arg0: tensor<9xf32> {bufferization.writable = true}, ... {
      ...
      %extracted_slice = tensor.extract_slice %arg0[%c0] [%arg1] [1] : ...
      %0 = linalg.generic {...} outs(%extracted_slice : tensor<?xf32>) {
        ...
        linalg.yield %arg2 : f32
      } -> tensor<?xf32>
      %inserted_slice = tensor.insert_slice %0 into %arg0[%c0] [%arg1] [1] : ...
      return %inserted_slice : tensor<9xf32>
    }
    ```
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"];
}

#endif // INDEXEDUPDATE_CONVERSION_PASSES_TD
