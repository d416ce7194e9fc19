//===- Canonicalize.cpp - The canonicalizer, less a few patterns ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Workarounds/Canonicalize.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

static std::unique_ptr<Pass> canonicalizeWithout(SmallVector<StringRef> names) {
  names.append({"TruncFSIToFPToSIToFP", "TruncFUIToFPToUIToFP"});
  // A pattern is known by its C++ name, and compilers differ in how they spell
  // an anonymous namespace.
  SmallVector<std::string> disabled;
  for (StringRef scope : {"(anonymous namespace)::", "{anonymous}::"})
    for (StringRef name : names)
      disabled.push_back((scope + name).str());
  return createCanonicalizerPass(
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal),
      disabled);
}

std::unique_ptr<Pass> iu::createBufferCanonicalizerPass() {
  return canonicalizeWithout({});
}

std::unique_ptr<Pass> iu::createTensorCanonicalizerPass() {
  return canonicalizeWithout(
      {"ForOpTensorCastFolder", "ConvertTrivialIfToSelect"});
}
