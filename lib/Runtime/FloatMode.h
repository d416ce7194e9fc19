//===- FloatMode.h - The default floating-point mode ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_FLOATMODE_H
#define INDEXEDUPDATE_LIB_RUNTIME_FLOATMODE_H

#include <cfenv>

namespace mlir::iu::runtime {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on
/// nothing. It costs almost nothing if the thread does so already.
class DefaultFloatMode {
public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

private:
  bool isChanged;
  std::fenv_t saved;
};

} // namespace mlir::iu::runtime

#endif // INDEXEDUPDATE_LIB_RUNTIME_FLOATMODE_H
