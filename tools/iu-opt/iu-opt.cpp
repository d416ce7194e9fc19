//===- iu-opt.cpp - The IndexedUpdate optimizer driver --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Mains.h"

int main(int argc, char **argv) { return mlir::iu::optMain(argc, argv); }
