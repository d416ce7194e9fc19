//===- AliasClasses.cpp - Which values may hold one allocation ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Bufferization/AliasClasses.h"

#include "IR/Values.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/CallInterfaces.h"

using namespace mlir;
using namespace mlir::iu;

AliasClasses::AliasClasses(Operation *function) {
  BufferViewFlowAnalysis flow(function);
  // The values that may hold a buffer that must be freed. A function frees no
  // argument and no global, so two values may share one and still be apart.
  SetVector<Value> reached;
  function->walk([&](Operation *op) {
    Value first;
    for (Value result : llvm::make_filter_range(op->getResults(), isBuffer)) {
      if (!flow.mayBeTerminalBuffer(result) ||
          isa<memref::AllocaOp, memref::GetGlobalOp>(op))
        continue;
      if (!isa<memref::AllocOp, bufferization::CloneOp, CallOpInterface>(op))
        unknown = result;
      // A call may return one buffer twice.
      first = first ? first : result;
      classes.unionSets(first, result);
      reached.insert(result);
    }
    if (op == function)
      return;
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        if (isBuffer(argument) && flow.mayBeTerminalBuffer(argument))
          unknown = argument;
  });

  for (size_t i = 0; i < reached.size(); ++i) {
    auto successors = flow.find(reached[i]);
    if (successors == flow.end())
      continue;
    for (Value next : llvm::make_filter_range(successors->second, isBuffer)) {
      classes.unionSets(reached[i], next);
      reached.insert(next);
    }
  }
}

Value AliasClasses::getLeader(Value buffer) const {
  if (unknown)
    return unknown;
  return classes.contains(buffer) ? classes.getLeaderValue(buffer) : buffer;
}
