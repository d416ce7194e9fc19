//===- Scheme.h - What some samples have in common ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SCHEME_H
#define INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SCHEME_H

#include "Transforms/Generalize/Sample.h"

namespace mlir::iu {

/// A set of programs of one structure. Each of their numbers is the same in
/// all, or is a *variable*. Several numbers may be one variable.
class Scheme {
public:
  /// Holds only `sample`. With `isOpen`, all that is like a size is a variable.
  explicit Scheme(const Sample &sample, bool isOpen = false);

  /// `sample` has the scheme's structure, here and below.
  bool contains(const Sample &sample) const;
  /// Returns the least scheme that also contains `sample`.
  Scheme widen(const Sample &sample) const;

  /// Names the variable of a number, if any, by the first number that has it.
  std::optional<unsigned> getVariable(unsigned number) const {
    return variables[number] == kNone ? std::nullopt
                                      : std::optional(variables[number]);
  }

private:
  static constexpr unsigned kNone = ~0U;

  /// Those of one of the programs.
  std::vector<Number> numbers;
  std::vector<unsigned> variables;
};

/// Makes `module`, which `scheme` contains, compute what any program of the
/// scheme does. Returns the variables that it appends to the arguments of the
/// one public function, which takes an integer as an `i64`. The result may fail
/// to verify, if the module has ops that need static extents.
SmallVector<unsigned> generalize(ModuleOp module, const Scheme &scheme);

} // namespace mlir::iu

#endif // INDEXEDUPDATE_LIB_TRANSFORMS_GENERALIZE_SCHEME_H
