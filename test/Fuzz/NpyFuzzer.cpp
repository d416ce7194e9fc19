//===- NpyFuzzer.cpp - Any bytes as a .npy file ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "Host/Npy.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::iu;

static void tryFile(StringRef contents, Type type) {
  auto tensor = llvm::expectedToOptional(parseNpy(contents, type));
  if (!tensor)
    return;
  require(tensor->fits(type), "the value has the wanted type");
  std::string written;
  llvm::raw_string_ostream os(written);
  writeNpy(*tensor, os);
  auto again = llvm::expectedToOptional(parseNpy(written, type));
  require(again && again->getShape() == tensor->getShape() &&
              again->getBytes() == tensor->getBytes(),
          "the value is read as it is written");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef input(reinterpret_cast<const char *>(data), size);
  Type type = takeType(input);
  tryFile(input, type);

  // A change to a header seldom leaves its length right, so also make files of
  // a dtype, a shape and elements that a line feed each ends.
  bool isFortran = takeChoice(input, 2);
  auto [dtype, rest] = input.split('\n');
  auto [shape, elements] = rest.split('\n');
  std::string header =
      llvm::formatv("{{'descr': '{0}', 'fortran_order': {1}, 'shape': ({2})}",
                    dtype, isFortran ? "True" : "False", shape);
  std::string file = "\x93NUMPY\x01";
  file += {0, char(header.size()), char(header.size() >> 8)};
  tryFile(file + header + elements.str(), type);
  return 0;
}
