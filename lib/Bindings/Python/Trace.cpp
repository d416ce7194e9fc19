//===- Trace.cpp - The traced function, and its scalars -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"

#include "Compiler/CodeGenerator.h"
#include "Execution/JitModule.h"
#include "IR/Arithmetic.h"
#include "IR/SubscriptLayout.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Pipelines/Copies.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

ArrayRef<int64_t> python::getShape(Value array) {
  auto type = dyn_cast<RankedTensorType>(array.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

Shape python::getExtents(ArrayRef<int64_t> shape) {
  Shape extents;
  for (int64_t extent : shape)
    extents.push_back(ShapedType::isStatic(extent) ? std::optional(extent)
                                                   : std::nullopt);
  return extents;
}

std::string python::formatTuple(ArrayRef<int64_t> shape) {
  std::string list = formatShape(shape);
  return "(" + list.substr(1, list.size() - 2) +
         (shape.size() == 1 ? ",)" : ")");
}

bool python::dependsOn(const Values &results, const Values &sources) {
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

//===----------------------------------------------------------------------===//
// The function
//===----------------------------------------------------------------------===//

static std::optional<Line> getLine(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return std::nullopt;
  return Line(place.getFilename().str(), place.getLine());
}

Trace::Trace(const std::string &name, bool isForCuda)
    : context(MLIRContext::Threading::DISABLED),
      b(UnknownLoc::get(&context), &context) {
  options.target = isForCuda ? Target::CUDA : Target::CPU;
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context
      .loadDialect<cf::ControlFlowDialect, complex::ComplexDialect,
                   func::FuncDialect, IUDialect, linalg::LinalgDialect,
                   math::MathDialect, scf::SCFDialect, tensor::TensorDialect>();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    llvm::raw_string_ostream os(diagnostics);
    os << (diagnostics.empty() ? "" : "\n");
    auto print = [&](Diagnostic &part) {
      if (std::optional<Line> line = getLine(part.getLocation()))
        os << line->first << ':' << line->second << ": ";
      os << part;
    };
    print(diagnostic);
    for (Diagnostic &note : diagnostic.getNotes()) {
      os << '\n';
      print(note);
    }
  });

  module = ModuleOp::create(b.getLoc());
  b.setInsertionPointToStart(module->getBody());
  function = func::FuncOp::create(b, name, b.getFunctionType({}, {}));
  b.setInsertionPointToStart(function.addEntryBlock());
}

void Trace::setLocation(const std::string &file, unsigned line) {
  b.setLoc(file.empty() ? b.getUnknownLoc()
                        : FileLineColLoc::get(&context, file, line, 0));
}

Type Trace::getType(const std::string &element) {
  Type type = parseType(element, &context);
  if (!type)
    throw TraceError(TraceError::TypeError, takeDiagnostics());
  return type;
}

Value Trace::addArgument(const std::string &element,
                         const std::vector<int64_t> &shape, bool isDonated,
                         const std::string &name) {
  Type type = getType(element);
  if (!shape.empty())
    type = RankedTensorType::get(shape, type);
  unsigned number = function.getNumArguments();
  (void)function.insertArgument(
      number, type, DictionaryAttr(),
      NameLoc::get(b.getStringAttr(name), b.getLoc()));
  if (isDonated && !shape.empty())
    function.setArgAttr(number, IUDialect::kDonateAttrName, b.getUnitAttr());
  return function.getArgument(number);
}

void Trace::finish(const Values &results) {
  func::ReturnOp::create(b, results);
  function.setType(b.getFunctionType(function.getArgumentTypes(),
                                     ValueRange(results).getTypes()));
  if (failed(verify(*module)))
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
}

std::string Trace::print(const std::string &stage, bool showsLocations) {
  if (stage == "iu") {
    std::string text;
    llvm::raw_string_ostream os(text);
    module->print(os, OpPrintingFlags().enableDebugInfo(showsLocations));
    return text;
  }
  if (stage != "llvm" && stage != "asm" && stage != "ptx")
    throw TraceError(
        TraceError::ValueError,
        "expected the stage 'iu', 'llvm', 'asm' or 'ptx', but found '" + stage +
            "'");

  CodeGenerator generator(*module);
  if (stage == "ptx") {
    CompileOptions forCuda;
    forCuda.target = Target::CUDA;
    if (failed(generator.lower(forCuda)))
      throw takeCompileError();
    return generator.getPtx();
  }
  FailureOr<std::string> text;
  if (succeeded(generator.lower(options)) && generator.translate())
    text = generator.emit(stage == "llvm" ? CodeGenerator::Format::LLVM
                                          : CodeGenerator::Format::Assembly);
  if (failed(text))
    throw takeCompileError();
  return *text;
}

std::shared_ptr<const JitModule> Trace::compile() {
  std::shared_ptr<const JitModule> compiled =
      JitModule::compile(*module, options);
  if (!compiled)
    throw takeCompileError();
  return compiled;
}

/// Of all that stops compilation, only a forbidden copy is the user's mistake.
TraceError Trace::takeCompileError() {
  std::string message = takeDiagnostics();
  PassManager pm(&context);
  pm.addPass(createVerifyInPlacePass());
  bool isForbidden = failed(pm.run(*module));
  takeDiagnostics();
  return {isForbidden ? TraceError::ValueError : TraceError::RuntimeError,
          message};
}

std::vector<TracedCopy> Trace::findCopies() {
  FailureOr<SmallVector<CopyReport, 0>> reports = iu::findCopies(*module);
  if (failed(reports))
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
  std::vector<TracedCopy> copies;
  for (const CopyReport &report : *reports)
    copies.emplace_back(getLine(report.loc), getExtents(report.type.getShape()),
                        report.bytes, report.reason, getLine(report.culprit),
                        report.loop.has_value(),
                        getLine(report.loop.value_or(b.getUnknownLoc())));
  return copies;
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

Value Trace::toTensor(Value array) {
  if (isa<TensorType>(array.getType()))
    return array;
  return tensor::FromElementsOp::create(
      b, RankedTensorType::get({}, array.getType()), array);
}

Value Trace::toArray(Value tensor) {
  if (!isa<TensorType>(tensor.getType()) || !getShape(tensor).empty())
    return tensor;
  return tensor::ExtractOp::create(b, tensor, ValueRange());
}

Value Trace::toIndex(Value integer) {
  return b.createOrFold<arith::IndexCastOp>(b.getIndexType(), integer);
}

Value Trace::constant(const std::string &element,
                      const std::vector<int64_t> &shape, StringRef bytes) {
  auto type = RankedTensorType::get(shape, getType(element));
  DenseElementsAttr elements;
  if (type.getElementType().isInteger(1))
    elements = DenseElementsAttr::get(
        type, ArrayRef<bool>(llvm::map_to_vector(
                  bytes, [](char byte) { return byte != 0; })));
  else
    elements = DenseElementsAttr::getFromRawBuffer(
        type, ArrayRef(bytes.data(), bytes.size()));
  if (!shape.empty())
    return arith::ConstantOp::create(b, elements);

  auto value = elements.getSplatValue<Attribute>();
  if (auto parts = dyn_cast<ArrayAttr>(value))
    return complex::ConstantOp::create(b, type.getElementType(), parts);
  return arith::ConstantOp::create(b, cast<TypedAttr>(value));
}

Value Trace::operation(const std::string &name, const Values &operands,
                       const std::string &element) {
  return b
      .create(b.getLoc(), b.getStringAttr(name), operands, getType(element))
      ->getResult(0);
}

Value Trace::compare(const std::string &predicate, Value lhs, Value rhs) {
  if (lhs.getType().isFloat())
    return arith::CmpFOp::create(
        b, arith::symbolizeCmpFPredicate(predicate).value(), lhs, rhs);
  return arith::CmpIOp::create(
      b, arith::symbolizeCmpIPredicate(predicate).value(), lhs, rhs);
}

Value Trace::divide(Value lhs, Value rhs, bool isUnsigned) {
  return buildQuotient(b, lhs, rhs, isUnsigned);
}

Value Trace::power(Value base, Value exponent, bool isUnsigned) {
  return buildPower(b, base, exponent, isUnsigned);
}

void Trace::require(Value condition, const std::string &message) {
  cf::AssertOp::create(b, condition, message);
}

Value Trace::getExtent(Value array, int64_t axis) {
  return arith::IndexCastOp::create(b, b.getI64Type(),
                                    tensor::DimOp::create(b, array, axis));
}

Value Trace::getCoordinate(int64_t axis) {
  return arith::IndexCastOp::create(b, b.getI64Type(),
                                    linalg::IndexOp::create(b, axis));
}
