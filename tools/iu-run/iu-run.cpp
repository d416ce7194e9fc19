//===- iu-run.cpp - Runs a program on files -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"

int main(int argc, char **argv) { return mlir::iu::runMain(argc, argv); }
