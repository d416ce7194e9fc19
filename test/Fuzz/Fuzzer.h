//===- Fuzzer.h - What the fuzzers share ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_TEST_FUZZ_FUZZER_H
#define INDEXEDUPDATE_TEST_FUZZ_FUZZER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace mlir::iu {

inline MLIRContext &getContext() {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  return context;
}

/// Takes the first byte of `input`, and makes a choice of it.
inline unsigned takeChoice(StringRef &input, unsigned numChoices) {
  unsigned choice = input.empty() ? 0 : uint8_t(input.front()) % numChoices;
  input = input.substr(1);
  return choice;
}

/// Takes two bytes of `input`, as the type of an argument.
inline Type takeType(StringRef &input) {
  Builder b(&getContext());
  const Type elements[] = {b.getI1Type(),
                           b.getI8Type(),
                           b.getI16Type(),
                           b.getI32Type(),
                           b.getI64Type(),
                           b.getIndexType(),
                           b.getBF16Type(),
                           b.getF16Type(),
                           b.getF32Type(),
                           b.getF64Type(),
                           ComplexType::get(b.getF32Type()),
                           ComplexType::get(b.getF64Type())};
  constexpr int64_t kAny = ShapedType::kDynamic;
  const SmallVector<int64_t> shapes[] = {
      {}, {kAny}, {2}, {kAny, kAny}, {0, kAny}, {2, 3}, {kAny, 2, kAny}};
  Type element = elements[takeChoice(input, std::size(elements))];
  unsigned shape = takeChoice(input, std::size(shapes) + 1);
  return shape == std::size(shapes)
             ? element
             : RankedTensorType::get(shapes[shape], element);
}

inline void require(bool holds, const Twine &claim) {
  if (!holds)
    llvm::report_fatal_error("expected that " + claim);
}

} // namespace mlir::iu

#endif // INDEXEDUPDATE_TEST_FUZZ_FUZZER_H
