//===- decoder.cpp - Lower a dialect to iu, and run it --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DecoderDialect.h"
#include "IndexedUpdate/Execution/Executable.h"
#include "IndexedUpdate/IR/Ops.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

static constexpr StringLiteral kProgram = R"mlir(
!cache = tensor<2x3x2xi32>
func.func @step(%cache: !cache {iu.donate}, %position: i64, %tokens: tensor<2x2xi32>) -> !cache {
  %next = "decoder.append"(%cache, %position, %tokens) : (!cache, i64, tensor<2x2xi32>) -> !cache
  return %next : !cache
}
)mlir";

/// `cache[:, position] = tokens`.
static LogicalResult lowerAppend(decoder::AppendOp op,
                                 PatternRewriter &rewriter) {
  iu::Subscript subscript = {iu::SubscriptItem::slice(),
                             iu::SubscriptItem::index(op.getPosition())};
  rewriter.replaceOpWithNewOp<iu::SetOp>(op, op.getCache(), subscript,
                                         op.getTokens());
  return success();
}

static FailureOr<iu::Executable> compile() {
  DialectRegistry registry;
  iu::registerDialects(registry);
  registry.insert<decoder::DecoderDialect>();
  MLIRContext context(registry);
  context.loadDialect<iu::IUDialect>();

  auto module = parseSourceString<ModuleOp>(kProgram, &context, "step.mlir");
  if (!module)
    return failure();
  RewritePatternSet patterns(&context);
  patterns.add(lowerAppend);
  walkAndApplyPatterns(*module, std::move(patterns));
  return iu::Executable::compile(*module);
}

int main() {
  FailureOr<iu::Executable> executable = compile();
  if (failed(executable))
    return 1;

  // The cache is donated, so each call updates it in place. It has room for
  // three positions, so the fourth call fails.
  int32_t cache[12] = {};
  for (int64_t position = 0; position < 4; ++position) {
    int32_t tokens[4];
    llvm::fill(tokens, position + 1);
    auto results = executable->call("step", {iu::makeTensor(cache, {2, 3, 2}),
                                             iu::makeTensor(&position, {}),
                                             iu::makeTensor(tokens, {2, 2})});
    if (results)
      llvm::outs() << llvm::formatv("{0:$[ ]}\n", llvm::iterator_range(cache));
    else
      llvm::outs() << llvm::toString(results.takeError()) << '\n';
  }
}
