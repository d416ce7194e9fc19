//===- Frame.h - Keep values in a table on the stack ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_CODEGEN_CPU_FRAME_H
#define INDEXEDUPDATE_LIB_CODEGEN_CPU_FRAME_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

namespace mlir::iu {

/// A table on the stack of a function. The parts of the function can share any
/// number of values through it, and need only its address.
class Frame {
public:
  explicit Frame(func::FuncOp function)
      : function(function), converter(function.getContext()) {}

  /// Returns whether `use` can take its value from the frame instead. That
  /// must be a memref or a scalar, and the result of an op but a constant.
  bool canReload(OpOperand &use) const;

  /// Loads `value` in front of `user`. The first call for a value also stores
  /// it, right after the op that defines it.
  Value reload(Value value, Operation *user);

  /// Makes a loop or a branch pass its carries and results through the frame.
  void takeOverResults(RegionBranchOpInterface op);

  /// Returns whether `op` loads from the frame.
  bool isLoad(Operation *op) const;

private:
  /// A position in the table, in words.
  using Slot = int32_t;

  bool canHold(Type type) const;
  Slot addSlot(Type type);
  Value getAddress(ImplicitLocOpBuilder &b, Slot slot);
  Value load(Type type, Slot slot, Operation *user);
  /// Returns the use of `value` that it adds.
  OpOperand &store(Value value, Slot slot, Operation *next);

  func::FuncOp function;
  LLVMTypeConverter converter;
  LLVM::AllocaOp table;
  Slot size = 0;
  /// For each value that has been reloaded, its slot and the use that fills it.
  DenseMap<Value, std::pair<Slot, OpOperand *>> slots;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_CODEGEN_CPU_FRAME_H
