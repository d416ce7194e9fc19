//===- Support.h - What the parts of FunctionBuilder share ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_FRONTEND_SUPPORT_H
#define INDEXEDUPDATE_LIB_FRONTEND_SUPPORT_H

#include "IndexedUpdate/Frontend/FunctionBuilder.h"

namespace mlir::iu::frontend {

inline llvm::Error makeError(BuildError::Kind kind, const Twine &message) {
  return llvm::make_error<BuildError>(kind, message);
}
inline llvm::Error makeValueError(const Twine &message) {
  return makeError(BuildError::Kind::Value, message);
}

/// Spells a shape as Python does, with `?` for a dynamic extent.
std::string formatTuple(ArrayRef<int64_t> shape);

/// Fails unless `axes` are distinct axes of `array`.
llvm::Error verifyAxes(Value array, ArrayRef<int64_t> axes);

/// These convert between a scalar and a tensor of rank 0, and leave any other
/// value as it is.
Value toTensor(FunctionBuilder &b, Value array);
Value toArray(FunctionBuilder &b, Value tensor);
Value toIndex(FunctionBuilder &b, Value integer);
/// Casts each value to the corresponding type, if they differ.
Values castToTypes(FunctionBuilder &b, ValueRange values, TypeRange types);

/// A block that no op holds yet, and what it is to yield. An op is created only
/// after its body has succeeded, so an error leaves no half-built op behind.
struct DetachedBlock {
  std::unique_ptr<Block> block;
  Values results;
};

Expected<DetachedBlock> buildBlock(FunctionBuilder &b, TypeRange arguments,
                                   Body body);
/// Moves `detached` into `region`, and has `terminate` end it.
void attach(FunctionBuilder &b, DetachedBlock detached, Region &region,
            function_ref<void(ValueRange)> terminate);

/// Adapts a `ScalarBody` to the signature of a `Body`.
inline auto asBody(ScalarBody body) {
  return [body](ValueRange arguments) -> Expected<Values> {
    Expected<Value> result = body(arguments);
    if (!result)
      return result.takeError();
    return Values{*result};
  };
}

} // namespace mlir::iu::frontend

#endif // INDEXEDUPDATE_LIB_FRONTEND_SUPPORT_H
