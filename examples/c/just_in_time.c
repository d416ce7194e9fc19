//===- just_in_time.c - Compile a program in this process -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IndexedUpdate-c/Module.h"

#include <stdio.h>
#include <stdlib.h>

static const char kProgram[] =
    "func.func @reverse(%x: tensor<?xf64>) -> tensor<?xf64> {\n"
    "  %y = iu.at %x[::-1] : tensor<?xf64> -> tensor<?xf64>\n"
    "  return %y : tensor<?xf64>\n"
    "}\n";

static void check(IuStatus status) {
  if (status.code == IuSuccess)
    return;
  fprintf(stderr, "%s\n", status.message);
  exit(1);
}

int main(void) {
  IuModule *module;
  check(iuModuleCompile(kProgram, sizeof kProgram - 1, "reverse.mlir",
                        /*options=*/0, &module));

  double elements[] = {1, 2, 3};
  int64_t length = 3;
  DLTensor x = {.data = elements,
                .device = {kDLCPU, 0},
                .ndim = 1,
                .dtype = {kDLFloat, 64, 1},
                .shape = &length};
  DLManagedTensor *y;
  check(iuModuleCall(module, "reverse", &x, 1, &y, 1));

  const double *reversed = y->dl_tensor.data;
  printf("%g %g %g\n", reversed[0], reversed[1], reversed[2]);
  y->deleter(y);
  iuModuleDestroy(module);
}
