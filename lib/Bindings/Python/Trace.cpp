//===- Trace.cpp - A traced function, and its context ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Trace.h"

#include "Compiler/Library.h"
#include "Compiler/Stages.h"
#include "Execution/JitModule.h"
#include "IndexedUpdate/Autodiff/Passes.h"
#include "IndexedUpdate/Pipelines/Pipelines.h"
#include "Pipelines/Copies.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::python;

Shape python::getExtents(ArrayRef<int64_t> shape) {
  Shape extents;
  for (int64_t extent : shape)
    extents.push_back(ShapedType::isStatic(extent) ? std::optional(extent)
                                                   : std::nullopt);
  return extents;
}

DenseElementsAttr python::getElements(Type element, ArrayRef<int64_t> shape,
                                      StringRef bytes) {
  auto type = RankedTensorType::get(shape, element);
  // MLIR packs booleans into bits.
  if (element.isInteger(1))
    return DenseElementsAttr::get(
        type, ArrayRef<bool>(SmallVector<bool>(bytes.begin(), bytes.end())));
  return DenseElementsAttr::getFromRawBuffer(type,
                                             {bytes.data(), bytes.size()});
}

static std::optional<Line> getLine(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  if (!place)
    return std::nullopt;
  return Line(place.getFilename().str(), place.getLine());
}

static DialectRegistry getRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

Trace::Trace(const std::string &name)
    : context(getRegistry(), MLIRContext::Threading::DISABLED),
      module(ModuleOp::create(UnknownLoc::get(&context))), b(*module, name) {
  options.placeResults = false;
  options.interruptible = true;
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

func::FuncOp Trace::import(const std::string &text) {
  OwningOpRef<ModuleOp> copy = parseSourceString<ModuleOp>(text, &context);
  if (!copy)
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
  for (auto function : copy->getOps<func::FuncOp>())
    if (function.isPublic())
      return b.import(std::move(copy), function.getName());
  throw TraceError(TraceError::ValueError, "expected a public function");
}

void Trace::finish(const std::vector<Value> &results) {
  if (failed(b.finish(results)))
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
}

std::pair<std::string, std::vector<std::string>>
Trace::splitBackward(const std::vector<Value> &seeds, unsigned numOutputs) {
  SplitBackwardPassOptions split = {getName().str(), {}, numOutputs};
  for (Value seed : seeds)
    split.seeds.push_back(cast<BlockArgument>(seed).getArgNumber());
  PassManager pm(&context);
  pm.addPass(createUnifyExtentsPass());
  pm.addPass(createBatchPass());
  pm.addPass(createAutodiffPass());
  pm.addPass(createInlinePass());
  pm.addPass(createSplitBackwardPass(split));
  if (failed(pm.run(*module)))
    throw takeCompileError();

  std::string name = split.function + "_backward", text;
  OwningOpRef<ModuleOp> other = module->clone();
  other->lookupSymbol(getName())->erase();
  module->lookupSymbol(name)->erase();
  // Its caller will state the layouts.
  other->lookupSymbol<func::FuncOp>(name).removeArgAttrsAttr();
  llvm::raw_string_ostream os(text);
  other->print(os, OpPrintingFlags().enableDebugInfo());

  std::vector<std::string> elements;
  for (Type type : b.getFunction().getResultTypes().drop_front(numOutputs))
    llvm::raw_string_ostream(elements.emplace_back())
        << getElementTypeOrSelf(type);
  return {text, elements};
}

std::vector<unsigned> Trace::generalize(const Scheme *scheme) {
  general = nullptr;
  if (!scheme)
    return {};
  OwningOpRef<ModuleOp> copy = module->clone();
  SmallVector<unsigned> variables = iu::generalize(*copy, *scheme);
  if (failed(verify(*copy)))
    throw TraceError(TraceError::RuntimeError, takeDiagnostics());
  general = std::move(copy);
  return {variables.begin(), variables.end()};
}

std::string Trace::print(const std::string &stage, bool showsLocations) {
  if (llvm::Error error = verifyStageName(stage))
    throw TraceError(TraceError::ValueError, llvm::toString(std::move(error)));
  FailureOr<std::string> text =
      printStage(getProgram(), stage, options,
                 OpPrintingFlags().enableDebugInfo(showsLocations));
  if (failed(text))
    throw takeCompileError();
  return *text;
}

void Trace::targetCuda(const std::string &chip,
                       const std::vector<unsigned> &arguments,
                       const std::vector<unsigned> &results) {
  options.target = Target::CUDA;
  options.chips.assign(chip.empty() ? 0 : 1, chip);
  boxed = {{arguments.begin(), arguments.end()},
           {results.begin(), results.end()}};
}

std::shared_ptr<const JitModule> Trace::compile() {
  OwningOpRef<ModuleOp> copy;
  if (options.target == Target::CUDA) {
    copy = getProgram().clone();
    PassManager pm(&context);
    pm.addPass(createBoxScalarsPass(boxed));
    if (failed(pm.run(*copy)))
      throw takeCompileError();
  }
  std::shared_ptr<const JitModule> compiled =
      JitModule::compile(copy ? *copy : getProgram(), options);
  if (!compiled)
    throw takeCompileError();
  return compiled;
}

std::pair<std::string, std::string>
Trace::buildLibrary(const LibraryRequest &request) {
  OwningOpRef<ModuleOp> copy = module->clone();
  auto function = copy->lookupSymbol<func::FuncOp>(getName());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&function.front());
  for (const std::string &bytes : llvm::reverse(request.constants)) {
    BlockArgument argument = function.getArguments().back();
    argument.replaceAllUsesWith(b.constant(getElements(
        getElementTypeOrSelf(argument), frontend::getShape(argument), bytes)));
    (void)function.eraseArgument(argument.getArgNumber());
  }

  CompileOptions forLibrary;
  forLibrary.target = options.target;
  CodeGenerator generator(*copy, {/*triple=*/"", request.cpu});
  std::optional<Library> library =
      iu::buildLibrary(generator, forLibrary, makePrefix(request.prefix),
                       CodeGenerator::Format::Object);
  if (!library)
    throw takeCompileError();
  if (llvm::Error error =
          linkLibrary(library->code, request.path, request.runtime)
              .moveInto(library->code))
    throw TraceError(TraceError::RuntimeError,
                     llvm::toString(std::move(error)));
  return {library->code, library->header};
}

/// A copy that `inplace` forbids, or a function that cannot be batched or
/// partitioned, is a ValueError. All else is a RuntimeError.
TraceError Trace::takeCompileError() {
  std::string message = takeDiagnostics();
  PassManager pm(&context);
  pm.addPass(createBatchPass());
  pm.addPass(createPartitionPass());
  pm.addPass(createVerifyInPlacePass());
  OwningOpRef<ModuleOp> copy = module->clone();
  bool isForbidden = failed(pm.run(*copy));
  takeDiagnostics();
  return {isForbidden ? TraceError::ValueError : TraceError::RuntimeError,
          message};
}

std::vector<TracedCopy> Trace::findCopies() {
  FailureOr<SmallVector<CopyReport, 0>> reports = iu::findCopies(getProgram());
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
