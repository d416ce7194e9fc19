//===- RowSparsity.h - Which tensors are row-sparse -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ROWSPARSITY_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ROWSPARSITY_H

#include "Transforms/Sparse/Background.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::iu {

/// An operand of which an op takes one element at each point.
struct ElementOperand {
  Value array;
  /// Gives the element's position. Each result is a loop or the constant 0.
  AffineMap map;
  /// The element in the body of a linalg op. Null if the op just passes it on.
  Value element;
};

/// Returns the operands of an elementwise op, of a view that adds or drops axes
/// of extent 1, or of an assignment to a whole tensor. Of a reduction, returns
/// the inputs. The result is empty for any other op.
SmallVector<ElementOperand> getElementOperands(Operation *op);

/// Returns what the body of a linalg op yields, or the term that it reduces.
Value getComputedElement(Operation *op);

/// Follows some gradients through their users, to find how their dense form can
/// be avoided. A *member* is a tensor whose rows can be computed from those of
/// the gradients. It is *listed* if it is a gradient or a reduction along rows,
/// and otherwise is *inlined* into the ops that need its elements.
class RowSparsity {
public:
  struct Member {
    Background background;
    /// The number of key axes.
    unsigned keyRank;
    /// The gradients that it depends on.
    llvm::SmallSetVector<Value, 2> gradients;
    /// If the background is unknown, the earliest op that makes it so.
    Operation *culprit = nullptr;
    /// The length of the longest chain of inlined members that ends in it.
    unsigned depth = 0;
  };
  /// How an op can do without the dense form of its operands.
  enum class Use : uint8_t {
    /// Its result is a dense tensor with some rows changed.
    Step,
    /// It changes all rows. It is computed for gradients of zero, and then
    /// again
    /// on the listed rows.
    Sweep,
    /// It reduces along all key axes.
    Total,
    /// It reduces along other axes.
    RowReduction,
    Read,
  };

  /// `gradients` has the number of key axes of each. This builds the scalars of
  /// the backgrounds, and changes nothing else.
  RowSparsity(Operation *root, const DenseMap<Value, unsigned> &gradients);
  /// Erases those scalars that have found no use.
  void eraseUnusedScalars();

  /// Also accepts the result of a step, and that of a reduction's combiner,
  /// which stands for the term.
  const Member &getMember(Value value) const { return members.at(value); }
  bool isInlined(Value tensor) const {
    return inlined.contains(tensor) && !uses.contains(tensor.getDefiningOp());
  }

  const llvm::MapVector<Operation *, Use> &getUses() const { return uses; }
  /// Returns the op that makes the dense form of `gradient` necessary, or null.
  Operation *getObstacle(Value gradient) const {
    return obstacles.lookup(gradient);
  }

private:
  bool isSparse(Value tensor) const;
  Background getBackground(TensorBuilder &b, Value array, Operation *user,
                           unsigned depth);
  Background findResult(TensorBuilder &b, Operation *op,
                        ArrayRef<ElementOperand> operands, unsigned depth);
  std::optional<Member> findMember(Operation *op);
  void visit(Operation *op);
  LogicalResult addRead(AtOp read);
  LogicalResult addReduction(Operation *op, Member term);
  void addMap(Operation *op, Member member);
  void needWhole(Value tensor, Operation *obstacle);

  DenseMap<Value, Member> members;
  DenseSet<Value> inlined, listed, needed;
  llvm::MapVector<Operation *, Use> uses;
  DenseMap<Value, Operation *> obstacles;
  SmallVector<Operation *> scalars;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_SPARSE_ROWSPARSITY_H
