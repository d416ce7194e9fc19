//===- SubscriptFuzzer.cpp - Any text as a subscript and flags ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fuzzer.h"
#include "IndexedUpdate/IR/Dialect.h"
#include "Workarounds/ParserLimits.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;
using namespace mlir::iu;

/// The types of the values `%a`, `%b` and so on.
static constexpr StringLiteral kTypes[] = {"index",
                                           "i8",
                                           "i1",
                                           "f32",
                                           "tensor<i32>",
                                           "tensor<i1>",
                                           "tensor<3xi64>",
                                           "tensor<?xi8>",
                                           "tensor<2x1xindex>",
                                           "tensor<2x3xi1>",
                                           "tensor<?xi1>",
                                           "tensor<0x?xi16>",
                                           "tensor<f32>",
                                           "tensor<?x1xf32>",
                                           "tensor<2x3x?x0xf32>",
                                           "tensor<?x?x?xf32>"};

/// Returns the bracketed types of the values that `subscript` names.
static std::string getIndexTypes(StringRef subscript) {
  SmallVector<StringRef> types;
  for (StringRef name : llvm::drop_begin(llvm::split(subscript, '%')))
    if (unsigned i = name.empty() ? 0 : name.front() - 'a';
        i < std::size(kTypes))
      types.push_back(kTypes[i]);
  return types.empty() ? "" : "[" + llvm::join(types, ", ") + "]";
}

static std::string makeProgram(StringRef input) {
  bool isRead = takeChoice(input, 2);
  unsigned tensor = takeChoice(input, std::size(kTypes));
  unsigned value = takeChoice(input, std::size(kTypes));
  auto [subscript, flags] = input.split(']');
  std::string arguments;
  for (auto [i, type] : llvm::enumerate(kTypes))
    arguments += llvm::formatv("%{0}: {1}, ", char('a' + i), type);
  return llvm::formatv("func.func @f({0}%x: {1}, %v: {2}) {{\n"
                       "  %r = iu.{3} %x[{4}]{5} {6} : {1}{7} {8} {2}\n"
                       "  return\n}",
                       arguments, kTypes[tensor], kTypes[value],
                       isRead ? "at" : "add", subscript, isRead ? "" : ", %v",
                       flags, getIndexTypes(subscript), isRead ? "->" : ",");
}

/// Reads `text` as the tools do. Returns nothing if they would refuse it.
static std::string reprint(StringRef text) {
  if (failed(verifyTextLimits({text, "input"}, llvm::nulls())))
    return "";
  MLIRContext &context = getContext();
  context.loadDialect<IUDialect, func::FuncDialect>();
  ScopedDiagnosticHandler ignore(&context, [](Diagnostic &) {});
  std::string printed;
  llvm::raw_string_ostream os(printed);
  if (auto module = parseSourceString<ModuleOp>(text, &context))
    module->print(os);
  return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  StringRef input(reinterpret_cast<const char *>(data), size);
  std::string printed = reprint(makeProgram(input));
  require(printed.empty() || reprint(printed) == printed,
          printed + " is read as it is printed");
  return 0;
}
