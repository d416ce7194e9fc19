//===- DecoderDialect.h - A front end's own dialect -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The op is written out, where a larger dialect would use ODS.
//
//===----------------------------------------------------------------------===//

#ifndef DECODER_DIALECT_H
#define DECODER_DIALECT_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"

namespace decoder {

/// Writes one token per sequence into a cache of `batch x length x width`.
struct AppendOp : mlir::Op<AppendOp, mlir::OpTrait::NOperands<3>::Impl,
                           mlir::OpTrait::OneResult> {
  using Op::Op;

  static llvm::StringRef getOperationName() { return "decoder.append"; }
  static llvm::ArrayRef<llvm::StringRef> getAttributeNames() { return {}; }

  mlir::Value getCache() { return getOperand(0); }
  mlir::Value getPosition() { return getOperand(1); }
  mlir::Value getTokens() { return getOperand(2); }
};

struct DecoderDialect : mlir::Dialect {
  explicit DecoderDialect(mlir::MLIRContext *context)
      : Dialect(getDialectNamespace(), context,
                mlir::TypeID::get<DecoderDialect>()) {
    addOperations<AppendOp>();
  }

  static llvm::StringRef getDialectNamespace() { return "decoder"; }
};

} // namespace decoder

#endif // DECODER_DIALECT_H
