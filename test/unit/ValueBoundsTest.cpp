//===- ValueBoundsTest.cpp - Bounds of the extents of results -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "gtest/gtest.h"

using namespace mlir;

using Bounds = ValueBoundsConstraintSet;

static constexpr const char *kProgram = R"mlir(
!v = tensor<?xf32>
func.func private @g(!v) -> (!v, i1)
func.func @f(%x: !v, %nine: tensor<9xf32>, %grid: tensor<4x5xf32>, %i: index,
             %ids: tensor<?xi64>, %mask: tensor<?xi1>, %both: tensor<?x?xi1>,
             %one: f32) {{
  {0}
  return
}
)mlir";

namespace {
class ValueBoundsTest : public testing::Test {
protected:
  ValueBoundsTest() {
    DialectRegistry registry;
    iu::registerDialects(registry);
    context.appendDialectRegistry(registry);
  }

  /// Returns the first extent of the last result of `op`.
  Bounds::Variable parse(const Twine &op) {
    module = parseSourceString<ModuleOp>(
        llvm::formatv(kProgram, op.str()).str(), &context);
    body = &module->lookupSymbol<func::FuncOp>("f").front();
    return {body->front().getResults().back(), 0};
  }
  Bounds::Variable getExtentOfArgument(unsigned number) {
    return {body->getArgument(number), 0};
  }
  /// Returns the greatest extent that can be proved, or -1.
  int64_t getMaxExtent(const Twine &op) {
    return Bounds::computeConstantBound(presburger::BoundType::UB, parse(op),
                                        nullptr, /*closedUB=*/true)
        .value_or(-1);
  }
  int64_t getMaxLength(const Twine &slice) {
    return getMaxExtent("iu.at %x[" + slice + "] : !v -> !v");
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
  Block *body = nullptr;
};
} // namespace

TEST_F(ValueBoundsTest, EqualExtents) {
  for (StringRef op :
       {"iu.add %x[%ids], %one : !v[tensor<?xi64>], f32",
        "iu.stop_gradient %x : !v", "iu.at %x[::-1] : !v -> !v",
        "iu.vjp @g(%x) seed(%x) wrt [0] : (!v) -> (!v, i1, !v)"}) {
    Bounds::Variable extent = parse(op);
    EXPECT_TRUE(Bounds::compare(extent, Bounds::EQ, getExtentOfArgument(0)))
        << op.str();
  }
  Bounds::Variable extent = parse("iu.at %x[%ids] : !v[tensor<?xi64>] -> !v");
  EXPECT_TRUE(Bounds::compare(extent, Bounds::EQ, getExtentOfArgument(4)));
  EXPECT_FALSE(Bounds::compare(extent, Bounds::LE, getExtentOfArgument(0)));

  extent = parse("iu.jvp @g(%x) tangent(%x) wrt [0] : (!v) -> (!v, i1, !v)");
  EXPECT_TRUE(
      Bounds::compare(extent, Bounds::EQ, {body->front().getResult(0), 0}));
  EXPECT_FALSE(Bounds::compare(extent, Bounds::EQ, getExtentOfArgument(0)));
}

TEST_F(ValueBoundsTest, MasksAndSlicesSelectAtMostTheirAxes) {
  for (StringRef op : {"iu.at %x[%mask] : !v[tensor<?xi1>] -> !v",
                       "iu.at %x[%i:] : !v[index] -> !v",
                       "iu.at %x[::%i] : !v[index] -> !v"}) {
    Bounds::Variable extent = parse(op);
    EXPECT_TRUE(Bounds::compare(extent, Bounds::LE, getExtentOfArgument(0)))
        << op.str();
    EXPECT_FALSE(Bounds::compare(extent, Bounds::EQ, getExtentOfArgument(0)))
        << op.str();
  }
  EXPECT_EQ(getMaxExtent(
                "iu.at %grid[%both] : tensor<4x5xf32>[tensor<?x?xi1>] -> !v"),
            20);
  EXPECT_EQ(getMaxExtent("iu.at %nine[%i::2] : tensor<9xf32>[index] -> !v"), 5);
}

TEST_F(ValueBoundsTest, LiteralSlicesOfADynamicAxis) {
  EXPECT_EQ(getMaxLength("2:5"), 3);
  EXPECT_EQ(getMaxLength(":7:2"), 4);
  EXPECT_EQ(getMaxLength("-3:"), 3);
  EXPECT_EQ(getMaxLength("-5:-1"), 4);
  EXPECT_EQ(getMaxLength("-5:9"), 5);
  EXPECT_EQ(getMaxLength("5:2"), 0);
  EXPECT_EQ(getMaxLength("4::-1"), 5);
  EXPECT_EQ(getMaxLength(":-4:-1"), 3);
  EXPECT_EQ(getMaxLength("2:"), -1);
  EXPECT_EQ(getMaxLength(":-1"), -1);
  EXPECT_EQ(getMaxLength(":3:-1"), -1);
}
