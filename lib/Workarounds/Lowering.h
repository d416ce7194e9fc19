//===- Lowering.h - Rewrites of ops that MLIR or LLVM lowers wrongly ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_WORKAROUNDS_LOWERING_H
#define INDEXEDUPDATE_LIB_WORKAROUNDS_LOWERING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::iu {

/// Expands `math.isinf` and `math.isnormal`, and makes `scf.index_switch`
/// compare all 64 bits. Reports an `arith.truncf` with a directed rounding.
LogicalResult rewriteMisloweredScalarOps(Operation *root);

/// Rewrites a strided `memref.copy`, a `memref.expand_shape` to several `?`
/// extents, and a `memref.reshape` to an unranked result.
void rewriteMisloweredMemRefOps(Operation *root);

/// Makes each load and store whose strides may be negative go through a view of
/// its one element. Upstream promises LLVM that no stride is negative.
void rewriteBackwardAccesses(Operation *root);

/// Does bf16 arithmetic and f16 math in f32, and rounds after every op.
void computeHalvesInF32(Operation *root);

/// Replaces `bf16` with `i16` in a module of the LLVM dialect that only moves
/// such values. On x86, LLVM may move one through an instruction that flushes
/// subnormals.
void eraseBFloat16(ModuleOp module);

/// Replaces with poison a `memref.cast` of a cast that changes the rank, which
/// only follows a failed check. Upstream would fold the two into an invalid op.
void poisonRankChangingCasts(Operation *root);

/// Makes `call`, the only one of `callee`, pass and return vectors of `i1` as
/// vectors of `i8`. With AVX-512, LLVM cannot compile some calls with those.
void passMasksAsBytes(func::CallOp call, func::FuncOp callee);

/// Keeps LLVM from inlining `function`. Upstream's lowering drops `no_inline`.
void preventInlining(func::FuncOp function);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_WORKAROUNDS_LOWERING_H
