//===- BuilderTest.cpp - Building ops from C++ ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/IR/Ops.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Verifier.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::iu;

using Item = SubscriptItem;

namespace {
class BuilderTest : public testing::Test {
protected:
  BuilderTest() {
    context.loadDialect<IUDialect>();
    b.setInsertionPointToStart(&block);
  }

  Type getType(StringRef text) { return parseType(text, &context); }
  Value make(StringRef type) {
    return block.addArgument(getType(type), b.getLoc());
  }
  Type infer(StringRef type, const Subscript &subscript) {
    auto op = AtOp::create(b, make(type), subscript);
    EXPECT_TRUE(succeeded(verify(op)));
    return op.getType();
  }

  MLIRContext context;
  Block block;
  ImplicitLocOpBuilder b{UnknownLoc::get(&context), &context};
};
} // namespace

TEST_F(BuilderTest, InfersBasicItems) {
  EXPECT_EQ(infer("tensor<9x?x5xf32>", {Item::slice(7, {}, -2), Item::newAxis(),
                                        Item::ellipsis(), Item::index(-1)}),
            getType("tensor<4x1x?xf32>"));
  EXPECT_EQ(infer("tensor<9x?xi8>",
                  {Item::slice(make("index")), Item::window(make("i32"), 3)}),
            getType("tensor<?x3xi8>"));
  EXPECT_EQ(infer("tensor<9xf32>", {Item::index(0)}), getType("tensor<f32>"));
}

TEST_F(BuilderTest, PlacesAdvancedDimensions) {
  Item pair = Item::index(make("tensor<7xi64>"));
  EXPECT_EQ(infer("tensor<2x3x4xf32>", {Item::slice(), Item::index(0), pair}),
            getType("tensor<2x7xf32>"));
  EXPECT_EQ(infer("tensor<2x3x4xf32>", {Item::index(0), Item::slice(), pair}),
            getType("tensor<7x3xf32>"));
  EXPECT_EQ(
      infer("tensor<2x3x4xf32>", {Item::slice(), pair, Item::ellipsis(), pair}),
      getType("tensor<7x2xf32>"));
}

TEST_F(BuilderTest, BroadcastsArraysAndMasks) {
  Item mask = Item::index(make("tensor<3xi1>"));
  EXPECT_EQ(infer("tensor<3x4xf32>", {mask}), getType("tensor<?x4xf32>"));
  EXPECT_EQ(
      infer("tensor<3x4xf32>", {mask, Item::index(make("tensor<5x2xi8>"))}),
      getType("tensor<5x2xf32>"));
  EXPECT_EQ(infer("tensor<3x4x6xf32>", {Item::unpack(make("tensor<2x?xi32>"))}),
            getType("tensor<?x6xf32>"));
}

TEST_F(BuilderTest, InferenceExplainsFailure) {
  std::string message;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    message = diagnostic.str();
    return success();
  });
  Subscript subscript = {Item::index(0), Item::index(0)};
  auto type = cast<RankedTensorType>(getType("tensor<3xf32>"));
  EXPECT_TRUE(
      failed(subscript.inferShape(type, [&] { return b.emitError(); })));
  EXPECT_EQ(
      message,
      "expected indices for at most 1 axes of 'tensor<3xf32>', but found 2");
}

TEST_F(BuilderTest, UpdateKeepsItsSubscript) {
  Subscript subscript = {Item::slice(make("index"), -1),
                         Item::index(make("tensor<4xi32>"))};
  Value tensor = make("tensor<8x9xf32>");
  UpdateOpInterface op = AddOp::create(b, tensor, subscript, make("f32"),
                                       OobMode::Drop, Flags::Absolute);
  EXPECT_TRUE(succeeded(verify(op)));
  EXPECT_EQ(op->getResult(0).getType(), tensor.getType());
  EXPECT_TRUE(op.getSubscript().getItems().equals(subscript.getItems()));
  EXPECT_EQ(op.getOob(), OobMode::Drop);
  EXPECT_EQ(op.getFlags(), Flags::Absolute);
}
