//===- Trace.h - A traced function, and its context -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H

#include "IndexedUpdate/Execution/Executable.h"
#include "IndexedUpdate/Frontend/FunctionBuilder.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Generalize/Scheme.h"

// NOLINTBEGIN(readability-identifier-naming): these are nanobind's names.
namespace nanobind {
class module_;
template <typename T, typename... Ts>
class class_;
} // namespace nanobind
// NOLINTEND(readability-identifier-naming)

namespace mlir::iu {
class JitModule;
} // namespace mlir::iu

namespace mlir::iu::python {

/// Becomes the Python exception of the same name.
struct TraceError : std::runtime_error {
  enum Kind : uint8_t { IndexError, TypeError, ValueError, RuntimeError };
  TraceError(Kind kind, const Twine &message)
      : runtime_error(message.str()), kind(kind) {}
  Kind kind;
};

/// A shape as Python sees it, with no number for a dynamic extent.
using Shape = std::vector<std::optional<int64_t>>;
/// A file, and a line of it.
using Line = std::pair<std::string, unsigned>;
/// The fields of `indexed_update.Copy`.
using TracedCopy =
    std::tuple<std::optional<Line>, Shape, std::optional<uint64_t>, std::string,
               std::optional<Line>, bool, std::optional<Line>>;
/// The fields of `indexed_update.Kernel`.
using TracedKernel =
    std::tuple<std::string, Shape, std::vector<Line>, std::vector<Line>,
               std::vector<std::string>, std::string, std::vector<std::string>>;

/// What `Lowered.save` asks for.
struct LibraryRequest {
  std::string path, runtime, cpu, prefix;
  /// The bytes of the last arguments, which become constants.
  std::vector<std::string> constants;
};

/// Python's `Builder`: one function, in a module and a context of its own.
/// Methods throw where MLIR would emit a diagnostic.
class Trace {
public:
  explicit Trace(const std::string &name);

  frontend::FunctionBuilder &getBuilder() { return b; }
  StringRef getName() { return b.getFunction().getName(); }
  /// Parses an element type, such as "f32".
  Type getType(const std::string &element);
  /// An empty file name means that the location is unknown.
  void setLocation(const std::string &file, unsigned line);
  /// Copies in the public function of a module, since text is the only way from
  /// one context to another.
  func::FuncOp import(const std::string &text);
  void finish(const std::vector<Value> &results);
  /// Expands the derivatives, and runs `iu-split-backward`. Returns the text of
  /// the backward function, and the element type of each saved value.
  std::pair<std::string, std::vector<std::string>>
  splitBackward(const std::vector<Value> &seeds, unsigned numOutputs);
  /// Has compiled code compute its results in the buffers that a caller gives.
  /// Compiles for `chip`, or if that is empty for any GPU. The code takes and
  /// gives the scalars of these numbers as tensors, which can stay on the GPU.
  void targetCuda(const std::string &chip,
                  const std::vector<unsigned> &arguments,
                  const std::vector<unsigned> &results);
  void placeResults() { options.placeResults = true; }

  Sample scan() { return Sample::scan(*module, /*tellsLines=*/true); }
  /// Has the methods below use a program that serves all of `scheme`, or with
  /// null the traced one again. Returns the variables that it takes.
  std::vector<unsigned> generalize(const Scheme *scheme);

  std::string print(const std::string &stage, bool showsLocations);
  std::shared_ptr<const JitModule> compile();
  /// Returns the contents of a shared library, and of its header.
  std::pair<std::string, std::string>
  buildLibrary(const LibraryRequest &request);
  std::vector<TracedCopy> findCopies();
  std::vector<TracedKernel> findKernels();

private:
  /// Returns the errors reported since the last call.
  std::string takeDiagnostics() { return std::exchange(diagnostics, {}); }
  TraceError takeCompileError();
  ModuleOp getProgram() { return general ? *general : *module; }

  CompileOptions options;
  BoxScalarsPassOptions boxed;
  MLIRContext context;
  std::string diagnostics;
  OwningOpRef<ModuleOp> module, general;
  frontend::FunctionBuilder b;
};

Shape getExtents(ArrayRef<int64_t> shape);

/// `bytes` are those of a NumPy array in row-major order.
DenseElementsAttr getElements(Type element, ArrayRef<int64_t> shape,
                              StringRef bytes);

/// Adds the methods of `FunctionBuilder` to `builder`, and the classes that
/// they take and return to `module`.
void bindFunctionBuilder(nanobind::module_ &module,
                         nanobind::class_<Trace> &builder);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TRACE_H
