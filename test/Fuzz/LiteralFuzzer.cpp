//===- LiteralFuzzer.cpp - Any text as a literal --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Host/Literal.h"

using namespace mlir;
using namespace mlir::iu;

static std::string print(const HostTensor &tensor) {
  std::string text;
  llvm::raw_string_ostream os(text);
  printLiteral(tensor, os);
  return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef input(reinterpret_cast<const char *>(data), size);
  Type type = takeType(input);
  auto tensor = llvm::expectedToOptional(parseLiteral(input, type));
  if (!tensor)
    return 0;
  require(tensor->fits(type), "the value has the wanted type");
  std::string text = print(*tensor);
  auto again = llvm::expectedToOptional(parseLiteral(text, type));
  require(again && print(*again) == text, text + " is read as it is printed");
  return 0;
}
