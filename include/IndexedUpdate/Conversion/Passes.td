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
    Upstream neither bufferizes nor lowers these two ops. They become `iu.at`
    and `iu.set`. An index out of bounds, which upstream leaves undefined, fails
    the call. An op on element types that the dialect lacks is left alone.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::iu::IUDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"];
}

def ConvertTosaToIUPass : Pass<"convert-tosa-to-iu"> {
  let summary = "Express tosa.gather and tosa.scatter in this dialect";
  let description = [{
    They become `iu.at` and `iu.set`. Where TOSA leaves the result open, an
    index out of bounds fails the call and the last of repeated writes wins. An
    op on unranked tensors, or on element types that the dialect lacks, is left
    alone.
  }];
  let dependentDialects = [
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"];
}

def ConvertToUpstreamPass : Pass<"convert-iu-to-upstream"> {
  let summary = "Express the core ops on tensors in upstream dialects";
  let description = [{
    An update of a regular slice becomes `tensor.extract_slice`,
    `linalg.generic` and `tensor.insert_slice`; other kernels become `scf.for`
    nests. A check becomes `cf.assert`, and `iu.donate` becomes
    `bufferization.writable`. Run `iu-normalize` first.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"];
}

#endif // INDEXEDUPDATE_CONVERSION_PASSES_TD
