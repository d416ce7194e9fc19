//===- FunctionBuilderTest.cpp - Building a function from C++ -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Frontend/FunctionBuilder.h"
#include "IndexedUpdate/Execution/Executable.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "gtest/gtest.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;

using Item = SubscriptItem;
using Kind = BuildError::Kind;
using Floats = std::vector<float>;
using llvm::cantFail;

static constexpr int64_t kDynamic = ShapedType::kDynamic;

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

template <typename T>
static std::pair<Kind, std::string> getError(Expected<T> result) {
  std::pair<Kind, std::string> found;
  llvm::handleAllErrors(result.takeError(), [&](const BuildError &error) {
    found = {error.getKind(), error.message()};
  });
  return found;
}

namespace {
class FunctionBuilderTest : public testing::Test {
protected:
  Value real(float number) {
    return arith::ConstantOp::create(b, b.getF32FloatAttr(number));
  }
  Value integer(int64_t number) {
    return arith::ConstantOp::create(b, b.getI64IntegerAttr(number));
  }
  Value sum(Value array, ArrayRef<int64_t> axes) {
    return cantFail(b.reduce(array, axes, real(0), [&](ValueRange x) {
      return Values{arith::AddFOp::create(b, x[1], x[0])};
    }))[0];
  }

  /// Finishes the function, calls it, and returns the elements of `result`.
  Floats run(Value result, ArrayRef<DLTensor> arguments) {
    FailureOr<Executable> executable;
    if (succeeded(b.finish(result)))
      executable = Executable::compile(*module);
    if (failed(executable))
      return {};
    auto results = cantFail(executable->call("f", arguments));
    const DLTensor &tensor = results[0]->dl_tensor;
    auto *data = static_cast<float *>(tensor.data);
    return {data, data + ShapedType::getNumElements(
                             ArrayRef(tensor.shape, tensor.ndim))};
  }

  MLIRContext context{getRegistry(), MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  FunctionBuilder b{*module, "f"};
  Type f32 = b.getF32Type();
};
} // namespace

TEST_F(FunctionBuilderTest, BroadcastsAndReduces) {
  Value x = b.addArgument(f32, {kDynamic, 1});
  Value row = b.constant(DenseElementsAttr::get(RankedTensorType::get({3}, f32),
                                                ArrayRef<float>{1, 10, 100}));
  Value product = cantFail(b.elementwise<arith::MulFOp>({x, row}));
  Value columns = cantFail(b.transpose(product, {1, 0}));
  Value flat = cantFail(b.reshape(columns, {-1}));
  Value result = cantFail(b.concatenate({flat, sum(product, 1)}, 0));

  float given[] = {1, 2};
  EXPECT_EQ(run(result, makeTensor(given, {2, 1})),
            (Floats{1, 2, 10, 20, 100, 200, 111, 222}));
}

TEST_F(FunctionBuilderTest, UpdatesByNameInALoop) {
  Value x = b.addArgument(f32, {4});
  Value ids = b.addArgument(b.getI64Type(), {kDynamic});
  Values last = cantFail(
      b.forLoop(integer(0), integer(2), x, [&](ValueRange arguments) -> Values {
        Value value = cantFail(b.read({x, {Item::index(arguments[0])}}));
        return {cantFail(b.update(
            "iu.add", {arguments[1], {Item::index(ids)}, OobMode::Drop},
            value))};
      }));
  Value result = cantFail(b.apply({last[0], {Item::slice({}, 2)}}, nullptr,
                                  [&](ValueRange old) -> Value {
                                    return arith::NegFOp::create(b, old[0]);
                                  }));

  float given[] = {1, 2, 3, 4};
  int64_t positions[] = {0, -1, 9, 0};
  EXPECT_EQ(run(result, {makeTensor(given, {4}), makeTensor(positions, {4})}),
            (Floats{-7, -2, 3, 7}));
}

TEST_F(FunctionBuilderTest, DifferentiatesAClosure) {
  Value x = b.addArgument(f32, {3});
  Value ids = b.addArgument(b.getI64Type(), {kDynamic});
  Closure loss = cantFail(b.outline("loss", x, [&](ValueRange inputs) {
    Value picked = cantFail(b.read({inputs[0], {Item::index(ids)}}));
    return Values{
        sum(cantFail(b.elementwise<arith::MulFOp>({picked, picked})), 0)};
  }));
  EXPECT_EQ(loss.operands, (Values{x, ids}));
  Value gradient = cantFail(b.pullBack(loss, real(1)))[0];

  float given[] = {1, 2, 3};
  int64_t positions[] = {2, 0, 2};
  EXPECT_EQ(run(gradient, {makeTensor(given, {3}), makeTensor(positions, {3})}),
            (Floats{2, 0, 12}));
}

TEST_F(FunctionBuilderTest, MapsAClosureOverRows) {
  Value x = b.addArgument(f32, {3});
  Value ids = b.addArgument(b.getI64Type(), {kDynamic});
  Values picked = cantFail(b.vmap("pick", ids, [&](ValueRange row) {
    return Values{cantFail(b.read({x, {Item::index(row[0])}}))};
  }));

  float given[] = {1, 2, 3};
  int64_t positions[] = {2, 0};
  EXPECT_EQ(
      run(picked[0], {makeTensor(given, {3}), makeTensor(positions, {2})}),
      (Floats{3, 1}));
}

TEST_F(FunctionBuilderTest, GoesOnAfterErrors) {
  Value x = b.addArgument(f32, {2});
  Value y = cantFail(b.broadcast(real(1), {3}));
  auto expect = [](auto result, Kind kind, const char *message) {
    EXPECT_EQ(getError(std::move(result)),
              std::pair(kind, std::string(message)));
  };
  expect(b.elementwise<arith::AddFOp>({x, y}), Kind::Value,
         "operands could not be broadcast together with shapes (2,) and (3,)");
  expect(b.read({x, {Item::index(2)}}), Kind::Index,
         "index 2 is out of bounds for axis 0 with size 2");
  expect(b.update("iu.set", {x, {Item::slice()}}, y), Kind::Value,
         "expected a value that broadcasts to shape [2], but found [3]");
  expect(b.update("iu.at", {x, {Item::slice()}}, x), Kind::Value,
         "expected an update without a region, such as 'iu.add', but found "
         "'iu.at'");
  expect(b.transpose(x, {1}), Kind::Value,
         "expected distinct axes of an array of rank 1, but found (1,)");
  expect(b.forLoop(integer(0), integer(2), x,
                   [&](ValueRange) { return Values{y}; }),
         Kind::Type,
         "the loop starts with shape (2,), but its body returns shape (3,)");
  // An error in a body reaches the caller of the loop.
  expect(b.forLoop(integer(0), integer(2), x,
                   [&](ValueRange) -> Expected<Values> {
                     return b.reshape(x, {3}).takeError();
                   }),
         Kind::Value, "cannot reshape an array of shape (2,) into shape (3,)");

  float given[] = {5, 6};
  EXPECT_EQ(run(x, makeTensor(given, {2})), (Floats{5, 6}));
}
