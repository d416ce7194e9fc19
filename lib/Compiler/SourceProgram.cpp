//===- SourceProgram.cpp - A parsed program and its context ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/SourceProgram.h"

#include "Compiler/Upstream.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Runtime/FloatMode.h"
#include "Workarounds/ParserLimits.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ConvertUTF.h"

using namespace mlir;
using namespace mlir::iu;

std::unique_ptr<llvm::MemoryBuffer>
iu::prepareSource(std::unique_ptr<llvm::MemoryBuffer> source,
                  llvm::raw_ostream &messages) {
  StringRef text = source->getBuffer(), name = source->getBufferIdentifier();
  if (llvm::hasUTF16ByteOrderMark(ArrayRef(text.data(), text.size()))) {
    messages << name << ": error: the text is in UTF-16; save it as UTF-8\n";
    return nullptr;
  }
  if (text.consume_front("\xEF\xBB\xBF"))
    source = llvm::MemoryBuffer::getMemBufferCopy(text, name);
  if (failed(verifyTextLimits(*source, messages)))
    return nullptr;
  return source;
}

SourceProgram::SourceProgram(std::unique_ptr<llvm::MemoryBuffer> source,
                             llvm::raw_ostream &messages)
    : context(MLIRContext::Threading::DISABLED),
      diagnostics(sources, &context, messages) {
  source = prepareSource(std::move(source), messages);
  if (!source)
    return;
  runtime::DefaultFloatMode mode;
  DialectRegistry registry;
  registerUpstreamDialects(registry);
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  sources.AddNewSourceBuffer(std::move(source), SMLoc());
  module = parseSourceFile<ModuleOp>(sources, &context);
}
