//===- Syntax.h - Textual form of reads and updates -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_SYNTAX_H
#define INDEXEDUPDATE_LIB_IR_SYNTAX_H

#include "IndexedUpdate/IR/Ops.h"

namespace mlir::iu {

/// Parses `[item, ...]`. `parseOptionalValue` consumes an SSA value, or the
/// placeholder `?` in an attribute, if one comes next.
FailureOr<SubscriptAttr>
parseSubscript(AsmParser &parser,
               function_ref<OptionalParseResult()> parseOptionalValue);

/// Prints `[item, ...]`, with `printValue` for each SSA value.
void printSubscript(AsmPrinter &printer, ArrayRef<SubscriptItem> items,
                    function_ref<void(Value)> printValue);

/// Parses an update up to the end of its types.
ParseResult parseUpdateHead(OpAsmParser &parser, OperationState &state,
                            bool isValueOptional);

/// Parses what follows the types of an `iu.apply`.
ParseResult parseApplyBody(OpAsmParser &parser, OperationState &state);

template <typename OpT>
ParseResult parseUpdateOp(OpAsmParser &parser, OperationState &state) {
  constexpr bool isApply = std::is_same_v<OpT, ApplyOp>;
  if (parseUpdateHead(parser, state, /*isValueOptional=*/isApply))
    return failure();
  return isApply ? parseApplyBody(parser, state) : ParseResult(success());
}

void printUpdateOp(OpAsmPrinter &printer, UpdateOpInterface op);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_IR_SYNTAX_H
