//===- TraceOps.cpp - FunctionBuilder, for Python -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Python names types, ops, subscript items and flags with strings, and passes
// lists for ranges. Exceptions and `llvm::Error`s convert both ways.
//
//===----------------------------------------------------------------------===//

#include "Analysis/ExtentAnalysis.h"
#include "Bindings/Python/Trace.h"
#include "IR/Values.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::frontend;
using namespace mlir::iu::python;

using List = std::vector<Value>;
using Callback = std::function<List(List)>;

//===----------------------------------------------------------------------===//
// Results and errors
//===----------------------------------------------------------------------===//

namespace {
/// Carries the exception of a Python callback through the builder.
struct CallbackError : llvm::ErrorInfo<CallbackError> {
  void log(raw_ostream &os) const override { os << "a Python exception"; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): required by ErrorInfo.
  static inline char ID;
  std::exception_ptr exception = std::current_exception();
};
} // namespace

static std::exception_ptr toException(llvm::Error error) {
  std::exception_ptr exception;
  llvm::handleAllErrors(
      std::move(error),
      [&](const CallbackError &raised) { exception = raised.exception; },
      [&](const BuildError &mistake) {
        TraceError::Kind kinds[] = {TraceError::IndexError,
                                    TraceError::TypeError,
                                    TraceError::ValueError};
        exception = std::make_exception_ptr(
            TraceError(kinds[int(mistake.getKind())], mistake.message()));
      });
  return exception;
}

template <typename T>
static T toPython(T result) {
  return result;
}

static List toPython(const Values &values) {
  return {values.begin(), values.end()};
}

template <typename T>
static auto toPython(Expected<T> result) {
  if (!result)
    std::rethrow_exception(toException(result.takeError()));
  return toPython(std::move(*result));
}

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

namespace {
/// `From` is what Python passes for a parameter of type `T`.
template <typename T, typename PythonType = std::decay_t<T>>
struct ImplicitConversion {
  using From = PythonType;
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no temporary.
  static T convert(Trace &, const From &given) { return given; }
};

template <typename T>
struct Parameter : ImplicitConversion<T> {};
template <>
struct Parameter<StringRef> : ImplicitConversion<StringRef, std::string> {};
template <>
struct Parameter<ValueRange> : ImplicitConversion<ValueRange, List> {};
template <typename T>
struct Parameter<ArrayRef<T>>
    : ImplicitConversion<ArrayRef<T>, std::vector<T>> {};

template <>
struct Parameter<Type> {
  using From = std::string;
  static Type convert(Trace &trace, const From &name) {
    return trace.getType(name);
  }
};

/// A `Body` or a `ScalarBody`. A callback returns a list for either.
template <typename T>
struct Parameter<function_ref<Expected<T>(ValueRange)>> {
  using From = Callback;
  static auto convert(Trace &, const Callback &callback) {
    return [&callback](ValueRange arguments) -> Expected<T> {
      try {
        List results = callback({arguments.begin(), arguments.end()});
        if constexpr (std::is_same_v<T, Value>)
          return results.at(0);
        else
          return Values(results.begin(), results.end());
      } catch (...) {
        return llvm::make_error<CallbackError>();
      }
    };
  }
};
} // namespace

/// Returns a method of `Trace` that converts its arguments and calls `method`.
template <typename Result, typename... Ts>
static auto wrap(Result (FunctionBuilder::*method)(Ts...)) {
  return [method](Trace &trace, const typename Parameter<Ts>::From &...given) {
    auto call = [&] {
      return (trace.getBuilder().*
              method)(Parameter<Ts>::convert(trace, given)...);
    };
    if constexpr (std::is_void_v<Result>)
      call();
    else
      return toPython(call());
  };
}

//===----------------------------------------------------------------------===//
// Methods that take more than a conversion
//===----------------------------------------------------------------------===//

/// The name of a factory of `SubscriptItem`, and its arguments.
using Item = std::pair<std::string, std::vector<std::optional<Extent>>>;

static SubscriptItem toSubscriptItem(const Item &item) {
  const auto &[kind, arguments] = item;
  std::array<Term, 3> terms;
  for (auto [term, argument] : llvm::zip(terms, arguments))
    if (argument)
      term = std::visit([](auto given) { return Term(given); }, *argument);
  if (kind == "index")
    return SubscriptItem::index(terms[0]);
  if (kind == "slice")
    return SubscriptItem::slice(terms[0], terms[1], terms[2]);
  if (kind == "window")
    return SubscriptItem::window(terms[0], terms[1].getLiteral());
  if (kind == "unpack")
    return SubscriptItem::unpack(terms[0].getValue());
  return kind == "ellipsis" ? SubscriptItem::ellipsis()
                            : SubscriptItem::newAxis();
}

static void initAccess(IndexedArray *self, Value array,
                       const std::vector<Item> &items, const std::string &oob,
                       const std::vector<std::string> &flags) {
  new (self) IndexedArray{
      array, Subscript(llvm::map_to_vector<4>(items, toSubscriptItem)),
      symbolizeOobMode(oob).value(),
      flags.empty() ? Flags::None
                    : symbolizeFlags(llvm::join(flags, ",")).value()};
}

static Value constant(Trace &trace, const std::string &element,
                      const std::vector<int64_t> &shape,
                      const nb::bytes &data) {
  return trace.getBuilder().constant(
      getElements(trace.getType(element), shape, {data.c_str(), data.size()}));
}

static Value addArgument(Trace &trace, const std::string &element,
                         const Shape &shape, bool isDonated,
                         const std::string &name) {
  SmallVector<int64_t> extents;
  for (std::optional<int64_t> extent : shape)
    extents.push_back(extent.value_or(ShapedType::kDynamic));
  return trace.getBuilder().addArgument(trace.getType(element), extents,
                                        isDonated, name);
}

/// An argument, and one of its axes.
using ArgumentAxis = std::pair<Value, int64_t>;

/// Asserts that an extent is equal to `other`, or else is positive. Passes rely
/// on such assertions if nothing else comes before them.
static void addPremise(Trace &trace, ArgumentAxis extent,
                       std::optional<ArgumentAxis> other) {
  FunctionBuilder &b = trace.getBuilder();
  Value lhs = tensor::DimOp::create(b, extent.first, extent.second), rhs;
  if (other)
    rhs = tensor::DimOp::create(b, other->first, other->second);
  else
    rhs = arith::ConstantIndexOp::create(b, 0);
  auto predicate = other ? arith::CmpIPredicate::eq : arith::CmpIPredicate::sgt;
  b.require(arith::CmpIOp::create(b, predicate, lhs, rhs),
            "the program was not compiled for these extents", /*cause=*/"");
}

static Value createOp(Trace &trace, const std::string &name,
                      const List &operands, const std::string &element) {
  OpBuilder &b = trace.getBuilder();
  return b
      .create(trace.getBuilder().getLoc(), b.getStringAttr(name), operands,
              trace.getType(element))
      ->getResult(0);
}

static Value compare(Trace &trace, const std::string &predicate, Value lhs,
                     Value rhs) {
  FunctionBuilder &b = trace.getBuilder();
  if (lhs.getType().isFloat())
    return arith::CmpFOp::create(
        b, arith::symbolizeCmpFPredicate(predicate).value(), lhs, rhs);
  return arith::CmpIOp::create(
      b, arith::symbolizeCmpIPredicate(predicate).value(), lhs, rhs);
}

/// `fill` is a result of `constant`.
static Value buildRead(Trace &trace, const IndexedArray &source,
                       std::optional<Value> fill) {
  Attribute attribute;
  if (fill)
    matchPattern(*fill, m_Constant(&attribute));
  return toPython(trace.getBuilder().read(source, attribute));
}

/// Only `iu.apply` has a body, or may lack a value.
static Value buildUpdate(Trace &trace, const std::string &name,
                         const IndexedArray &target, std::optional<Value> value,
                         const std::optional<Callback> &body,
                         bool accumulatesInF32) {
  if (body)
    return wrap(&FunctionBuilder::apply)(trace, target, value.value_or(nullptr),
                                         *body);
  FunctionBuilder &b = trace.getBuilder();
  return toPython(b.update(name, target, value.value(),
                           accumulatesInF32 ? b.getF32Type() : Type()));
}

static List replay(Trace &trace, const std::string &text,
                   const List &operands) {
  return toPython(trace.getBuilder().call(
      {trace.import(text), ValueRange(operands), operands.size()}));
}

/// Returns whether any of `results` is computed from any of `sources`.
static bool dependsOn(const List &results, const List &sources) {
  DenseSet<Value> wanted(llvm::from_range, sources);
  SetVector<Operation *> needed;
  auto visit = [&](Value value) {
    if (Operation *op = value.getDefiningOp())
      needed.insert(op);
    return wanted.contains(value);
  };
  if (llvm::any_of(results, visit))
    return true;
  for (size_t i = 0; i < needed.size(); ++i) {
    for (Region &region : needed[i]->getRegions())
      for (Block &block : region)
        needed.insert(block.getTerminator());
    if (llvm::any_of(needed[i]->getOperands(), visit))
      return true;
  }
  return false;
}

/// Returns the number of the argument of which `result` is an updated version.
static std::optional<unsigned> findUpdatedArgument(Value result) {
  auto argument = dyn_cast<BlockArgument>(getShapeSource(result));
  if (!argument || argument == result)
    return std::nullopt;
  return argument.getArgNumber();
}

/// Returns the argument and the axis from which a result has a dynamic extent.
static std::optional<std::pair<unsigned, int64_t>>
findArgumentExtent(Value result, int64_t axis) {
  auto [source, own] = ExtentAnalysis().find({result, axis});
  auto argument = dyn_cast<BlockArgument>(source);
  if (!argument || own == ExtentAnalysis::kScalar)
    return std::nullopt;
  return std::pair(argument.getArgNumber(), own);
}

void python::bindFunctionBuilder(nb::module_ &module,
                                 nb::class_<Trace> &builder) {
  nb::class_<Value>(module, "Value")
      .def_prop_ro("shape",
                   [](Value array) { return getExtents(getShape(array)); })
      .def_prop_ro("argument_number", [](Value argument) {
        return cast<BlockArgument>(argument).getArgNumber();
      });
  nb::class_<IndexedArray>(module, "Access").def("__init__", initAccess);
  [[maybe_unused]] nb::class_<Closure> closure(module, "Outlined");
  module.def("depends_on", dependsOn);
  module.def("find_argument_extent", findArgumentExtent);
  module.def("find_updated_argument", findUpdatedArgument);

  using B = FunctionBuilder;
  builder.def("add_argument", addArgument)
      .def("set_layout", wrap(&B::setLayout))
      .def("set_sharded", wrap(&B::setSharded))
      .def("add_premise", addPremise, nb::arg(), nb::arg().none())
      .def("constant", constant)
      .def("operation", createOp)
      .def("compare", compare)
      .def("divide", wrap(&B::divide))
      .def("power", wrap(&B::power))
      .def("require", wrap(&B::require))
      .def("extent", wrap(&B::getExtent))
      .def("coordinate", wrap(&B::getCoordinate))
      .def("map", wrap(&B::map))
      .def("generate", wrap(&B::generate))
      .def("reduce", wrap(&B::reduce))
      .def("matmul", wrap(&B::matmul))
      .def("broadcast", wrap(&B::broadcast))
      .def("reshape", wrap(&B::reshape))
      .def("transpose", wrap(&B::transpose))
      .def("concatenate", wrap(&B::concatenate))
      .def("cumsum", wrap(&B::cumsum))
      .def("cumulate", wrap(&B::cumulate))
      .def("argsort", wrap(&B::argsort))
      .def("search_sorted", wrap(&B::searchSorted))
      .def("unique", wrap(&B::unique))
      .def("repeat", wrap(&B::repeat))
      .def("read", buildRead)
      .def("update", buildUpdate)
      .def("indexed_axis", wrap(&B::getIndexedAxis))
      .def("forget_extents", wrap(&B::forgetExtents))
      .def("for_loop", wrap(&B::forLoop))
      .def("while_loop", wrap(&B::whileLoop))
      .def("branch", wrap(&B::branch))
      .def("outline", wrap(&B::outline))
      .def("call", wrap(&B::call))
      .def("replay", replay)
      .def("vmap", wrap(&B::vmap))
      .def("pull_back", wrap(&B::pullBack))
      .def("push_forward", wrap(&B::pushForward))
      .def("all_sum", wrap(&B::allSum))
      .def("stop_gradient", wrap(&B::stopGradient));
}
