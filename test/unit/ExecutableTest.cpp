//===- ExecutableTest.cpp - What a call does to memory --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate/Execution/Executable.h"

#include "Host/Literal.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Parser/Parser.h"
#include "gtest/gtest.h"

#include <malloc.h>
#include <thread>

using namespace mlir;
using namespace mlir::iu;

static constexpr StringLiteral kProgram = R"mlir(
!x = tensor<?xf32>
!ids = tensor<?xi64>
func.func @donated(%x: !x {iu.donate}, %ids: !ids) -> !x {
  %one = arith.constant 1.0 : f32
  %y = iu.add %x[%ids], %one : !x[!ids], f32
  return %y : !x
}
func.func @borrowed(%x: !x, %ids: !ids) -> (!x, !x) {
  %y = call @donated(%x, %ids) : (!x, !ids) -> !x
  return %x, %y : !x, !x
}
func.func @both(%x: !x {iu.donate}, %ids: !ids) -> (!x, !x) {
  %one = arith.constant 1.0 : f32
  %y = iu.add %x[%ids], %one : !x[!ids], f32
  return %x, %y : !x, !x
}
)mlir";

static std::string toText(const HostTensor &tensor) {
  std::string text;
  llvm::raw_string_ostream os(text);
  printLiteral(tensor, os);
  return text;
}

namespace {
class ExecutableTest : public testing::Test {
protected:
  void SetUp() override {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    auto module = parseSourceString<ModuleOp>(kProgram, &context, "p.mlir");
    ASSERT_TRUE(module);
    executable =
        Executable::compile(*module, {/*checkPromises=*/false, /*grain=*/1});
    ASSERT_TRUE(succeeded(executable));
  }

  HostTensor make(StringRef type, StringRef literal) {
    return llvm::cantFail(parseLiteral(literal, parseType(type, &context)));
  }
  llvm::Expected<SmallVector<HostTensor>> call(StringRef name,
                                               ArrayRef<HostTensor> arguments) {
    auto results = executable->call(
        name,
        llvm::map_to_vector(arguments, std::mem_fn(&HostTensor::toDLPack)));
    if (!results)
      return results.takeError();
    return llvm::map_to_vector(*results, [&](OwnedTensor &result) {
      return HostTensor::adopt(Float32Type::get(&context), result.release());
    });
  }
  HostTensor makeX() { return make("tensor<?xf32>", "[1, 2, 3]"); }
  HostTensor makeIds(StringRef ids) { return make("tensor<?xi64>", ids); }

  MLIRContext context;
  FailureOr<Executable> executable;
};
} // namespace

TEST_F(ExecutableTest, DonatedArgumentBacksTheResult) {
  HostTensor x = makeX();
  auto results = llvm::cantFail(call("donated", {x, makeIds("[0, 0]")}));
  EXPECT_EQ(results[0].getStorage(), x.getStorage());
  EXPECT_EQ(toText(results[0]), "[3.0, 2.0, 3.0]");
}

TEST_F(ExecutableTest, OtherArgumentsAreNeitherWrittenNorShared) {
  HostTensor x = makeX();
  auto results = llvm::cantFail(call("borrowed", {x, makeIds("[2]")}));
  EXPECT_EQ(toText(x), "[1.0, 2.0, 3.0]");
  EXPECT_EQ(toText(results[0]), "[1.0, 2.0, 3.0]");
  EXPECT_EQ(toText(results[1]), "[1.0, 2.0, 4.0]");
  EXPECT_NE(results[0].getStorage(), x.getStorage());
}

TEST_F(ExecutableTest, OldValueIsTheCopy) {
  HostTensor x = makeX();
  auto results = llvm::cantFail(call("both", {x, makeIds("[2]")}));
  EXPECT_EQ(toText(results[0]), "[1.0, 2.0, 3.0]");
  EXPECT_EQ(toText(results[1]), "[1.0, 2.0, 4.0]");
  EXPECT_EQ(results[1].getStorage(), x.getStorage());
}

TEST_F(ExecutableTest, FailedUpdateWritesNothing) {
  HostTensor x = makeX();
  auto results = call("donated", {x, makeIds("[0, 1, 5]")});
  ASSERT_FALSE(bool(results));
  llvm::handleAllErrors(results.takeError(), [](const CallError &error) {
    EXPECT_EQ(error.getCode(), IuIndexError);
    EXPECT_EQ(error.message(), "p.mlir:6:8: error: index 5 is out of bounds "
                               "for axis 0 with size 3");
    const runtime::Status &status = error.getStatus();
    EXPECT_EQ(status.message,
              "index 5 is out of bounds for axis 0 with size 3");
    EXPECT_EQ(status.location->file, "p.mlir");
    EXPECT_EQ(status.location->line, 6U);
    EXPECT_EQ(status.formatArgs, (std::vector<int64_t>{5, 3}));
  });
  EXPECT_EQ(toText(x), "[1.0, 2.0, 3.0]");

  auto next = llvm::cantFail(call("donated", {x, makeIds("[1]")}));
  EXPECT_EQ(toText(next[0]), "[1.0, 3.0, 3.0]");
}

TEST_F(ExecutableTest, CallsLeakNothing) {
  // `borrowed` has copied its argument by the time that its callee fails.
  HostTensor x = makeX(), good = makeIds("[1]"), bad = makeIds("[5]");
  auto callMany = [&] {
    for (int i = 0; i < 2000; ++i) {
      llvm::cantFail(call("borrowed", {x, good}));
      ASSERT_TRUE(llvm::errorToBool(call("borrowed", {x, bad}).takeError()));
    }
  };
  callMany();
  size_t before = mallinfo2().uordblks;
  callMany();
  // One buffer lost in each call would be more than 128,000 bytes.
  EXPECT_LT(mallinfo2().uordblks, before + 10000);
}

TEST_F(ExecutableTest, ThreadsDoNotShareFailures) {
  HostTensor x = makeX(), good = makeIds("[1, 1]"), bad = makeIds("[1, 5]");
  auto callMany = [&](const HostTensor &ids, bool shouldFail) {
    for (int i = 0; i < 200; ++i)
      EXPECT_EQ(llvm::errorToBool(call("borrowed", {x, ids}).takeError()),
                shouldFail);
  };
  std::thread failing(callMany, bad, true);
  callMany(good, false);
  failing.join();
}

TEST_F(ExecutableTest, RefusesWrongArguments) {
  auto getError = [&](StringRef name, ArrayRef<HostTensor> arguments) {
    return llvm::toString(call(name, arguments).takeError());
  };
  EXPECT_EQ(getError("other", {}), "there is no public function @other");
  EXPECT_EQ(getError("both", makeX()), "@both takes 2 arguments, but got 1");
  EXPECT_EQ(getError("both", {makeX(), makeX()}),
            "argument 1 of @both is tensor<?xi64>, but got tensor<3xf32>");
}

TEST_F(ExecutableTest, RefusedThreadCountChangesNothing) {
  llvm::cantFail(setNumThreads(3));
  EXPECT_EQ(
      llvm::toString(setNumThreads(0)),
      "expected the number of threads to be from 1 to 1024, but found '0'");
  EXPECT_EQ(iuGetMaxThreads(), 3);
}
