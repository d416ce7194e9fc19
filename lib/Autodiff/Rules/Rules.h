//===- Rules.h - What the rules share -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_AUTODIFF_RULES_RULES_H
#define INDEXEDUPDATE_LIB_AUTODIFF_RULES_RULES_H

#include "Autodiff/Sweeps.h"

namespace mlir::iu {

/// The base of the built-in rules, which see `Tangents` and `Adjoints` and not
/// only the public interfaces. `Derived` has static methods `pushForward` and
/// `pullBack`.
template <typename Derived, typename OpT>
struct Rule : DifferentiableOpInterface::ExternalModel<Derived, OpT> {
  LogicalResult buildJvp(Operation *op, ForwardSweep &sweep) const {
    auto &tangents = static_cast<Tangents &>(sweep);
    return Derived::pushForward(cast<OpT>(op), tangents.getBuilder(), tangents);
  }
  LogicalResult buildVjp(Operation *op, ReverseSweep &sweep) const {
    auto &adjoints = static_cast<Adjoints &>(sweep);
    return Derived::pullBack(cast<OpT>(op), adjoints.getBuilder(), adjoints);
  }

private:
  friend Derived;
  Rule() = default;
};

/// The rule of an op whose derivative is zero.
template <typename OpT>
struct ConstantRule
    : DifferentiableOpInterface::ExternalModel<ConstantRule<OpT>, OpT> {
  void getDependencies(Operation *, AddDependency) const {}
};

template <template <typename> class RuleT, typename... OpTs>
void attachRule(MLIRContext *context) {
  (OpTs::template attachInterface<RuleT<OpTs>>(*context), ...);
}

// A minimum or a maximum splits its derivative evenly among tied operands.

/// Returns whether `candidate` ties for `extremum`.
Value buildIsTie(TensorBuilder &b, Value candidate, Value extremum);
/// Returns the same as an `i64`, which can be summed.
Value buildTie(TensorBuilder &b, Value candidate, Value extremum);
/// Returns `derivative / count` if `tie` is not 0, and otherwise 0. For a mask,
/// returns `derivative && tie != 0`.
Value buildShare(TensorBuilder &b, Value derivative, Value tie, Value count);

void registerFuncRules(DialectRegistry &registry);
void registerIndexedRules(DialectRegistry &registry);
void registerLinalgRules(DialectRegistry &registry);
void registerRankRules(DialectRegistry &registry);
void registerScalarRules(DialectRegistry &registry);
void registerScanRules(DialectRegistry &registry);
void registerSCFRules(DialectRegistry &registry);
void registerTensorRules(DialectRegistry &registry);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_AUTODIFF_RULES_RULES_H
