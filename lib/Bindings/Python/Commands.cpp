//===- Commands.cpp - The tools, inside the Python package ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Commands.h"

#include "Compiler/Upstream.h"
#include "Runtime/Runtime.h"
#include "Tools/Mains.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace mlir;
using namespace mlir::iu;

void iu::registerUpstreamDialects(DialectRegistry &) {}

void iu::registerUpstreamPasses() {
  registerTransformsPasses();
  bufferization::registerBufferizationPasses();
}

static int runTool(const std::vector<nb::bytes> &arguments,
                   const nb::bytes &runtime) {
  SmallVector<char *> argv;
  for (const nb::bytes &argument : arguments)
    argv.push_back(const_cast<char *>(argument.c_str()));
  auto argc = int(argv.size());
  argv.push_back(nullptr);
  runtime::setInterruptHandler(nullptr);
  // This module runs no static destructor, which would flush the stream.
  llvm::outs().SetUnbuffered();

  StringRef tool = argv.front();
  if (tool == "iu-compile")
    return compileMain(argc, argv.data(), runtime.c_str());
  if (tool == "iu-opt")
    return optMain(argc, argv.data());
  return runMain(argc, argv.data());
}

void python::bindCommands(nb::module_ &module) {
  module.def("run_tool", runTool);
}
