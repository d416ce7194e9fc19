//===- KernelOpTest.cpp - A kernel op that no pass has heard of -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InPlace/CopyReport.h"
#include "IR/CoreOps.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FormatVariadic.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::iu;

namespace {
/// `"iu.test_scan"(%dest, %extent)` adds the running sums of what its body
/// yields to `%dest`. It overrides none of the interface's defaults.
struct TestScanOp
    : Op<TestScanOp, OpTrait::OneRegion, OpTrait::HasRecursiveMemoryEffects,
         DestinationStyleOpInterface::Trait, KernelOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TestScanOp)
  using Op::Op;

  static StringRef getOperationName() { return "iu.test_scan"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  MutableOperandRange getDpsInitsMutable() { return (*this)->getOpOperand(0); }
  ValueRange getExtents() { return (*this)->getOperands().drop_front(); }
};

class KernelOpTest : public testing::Test {
protected:
  KernelOpTest() {
    RegisteredOperationName::insert<TestScanOp>(
        *context.getOrLoadDialect<IUDialect>());
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
  }

  /// Parses a scan of the squares of `source` into `%x`, and then a check.
  void parse(StringRef donation, StringRef source) {
    constexpr const char *kProgram = R"mlir(
      !t = tensor<64xi32>
      func.func @f(%x: !t {0}, %v: !t, %ok: i1) -> !t {{
        %n = arith.constant 64 : index
        %empty = tensor.empty() : !t
        %squares = linalg.mul ins({1}, {1} : !t, !t) outs(%empty : !t) -> !t
        %y = "iu.test_scan"(%x, %n) ({{
        ^bb0(%i: index):
          %term = tensor.extract %squares[%i] : !t
          iu.yield %term : i32
        }) : (!t, index) -> !t
        iu.check %ok, value "failed"
        return %y : !t
      })mlir";
    module = parseSourceString<ModuleOp>(
        llvm::formatv(kProgram, donation, source).str(), &context);
    ASSERT_TRUE(module);
  }

  void run(std::unique_ptr<Pass> pass) {
    PassManager pm(&context);
    pm.addPass(std::move(pass));
    ASSERT_TRUE(succeeded(pm.run(*module)));
  }

  /// Returns the last op of a type, or null.
  template <typename OpT>
  OpT find() {
    OpT found;
    module->walk([&](OpT op) { found = op; });
    return found;
  }

  SmallVector<CopyReport, 0> getCopies() {
    return reportCopies(InPlaceAnalysis(*module));
  }

  MLIRContext context;
  OwningOpRef<ModuleOp> module;
};
} // namespace

TEST_F(KernelOpTest, ProducersFuseIntoIt) {
  parse("{iu.donate}", "%v");
  run(createFusePass());
  EXPECT_FALSE(find<linalg::LinalgOp>());
  EXPECT_TRUE(find<TestScanOp>()->isAncestor(find<arith::MulIOp>()));
}

TEST_F(KernelOpTest, AReadOfItsDestinationIsNotFused) {
  parse("{iu.donate}", "%x");
  run(createFusePass());
  EXPECT_TRUE(find<linalg::LinalgOp>());
  EXPECT_TRUE(getCopies().empty());
}

TEST_F(KernelOpTest, ChecksRunBeforeItWritesADonatedArgument) {
  parse("{iu.donate}", "%v");
  run(createHoistChecksPass());
  EXPECT_TRUE(find<CheckOp>()->isBeforeInBlock(find<TestScanOp>()));
}

TEST_F(KernelOpTest, BufferizesInPlace) {
  parse("{iu.donate}", "%v");
  run(createOneShotBufferizePass());
  EXPECT_EQ(find<TestScanOp>()->getOperand(0),
            find<func::FuncOp>().getArgument(0));
  EXPECT_FALSE(find<memref::CopyOp>());
}

TEST_F(KernelOpTest, ItsCopyIsReportedAndMade) {
  parse("", "%v");
  SmallVector<CopyReport, 0> copies = getCopies();
  ASSERT_EQ(copies.size(), 1U);
  EXPECT_EQ(copies.front().reason, "argument 0 is not donated");
  run(createOneShotBufferizePass());
  EXPECT_EQ(find<TestScanOp>()->getOperand(0),
            find<memref::CopyOp>().getTarget());
}
