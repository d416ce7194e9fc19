//===- ahead_of_time.c - Call a library that iu-compile made --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "table.h"

#include <stdbool.h>
#include <stdio.h>

/// DLPack's `kDLBool`, which its older headers lack.
static const uint8_t kBool = 6;

static DLTensor makeVector(void *data, int64_t *length, uint8_t code,
                           uint8_t bits) {
  return (DLTensor){.data = data,
                    .device = {kDLCPU, 0},
                    .ndim = 1,
                    .dtype = {code, bits, 1},
                    .shape = length};
}

static void printAndFree(IuStatus status, DLManagedTensor *result) {
  if (status.code != IuSuccess) {
    puts(status.message);
    return;
  }
  const int32_t *elements = result->dl_tensor.data;
  for (int64_t i = 0; i < result->dl_tensor.shape[0]; ++i)
    printf(i ? " %d" : "%d", elements[i]);
  putchar('\n');
  result->deleter(result);
}

int main(void) {
  int64_t length = 4;
  int32_t counts[] = {0, 0, 0, 0};
  int64_t ids[] = {0, 2, 2, -1};
  bool mask[] = {false, true, true, false};
  DLTensor table = makeVector(counts, &length, kDLInt, 32);
  DLTensor indices = makeVector(ids, &length, kDLInt, 64);
  DLTensor wanted = makeVector(mask, &length, kBool, 8);

  DLManagedTensor *result;
  IuStatus status = table_count(&table, &indices, &result);
  printAndFree(status, result);

  // A failed call changes nothing.
  ids[3] = 4;
  status = table_count(&table, &indices, &result);
  printAndFree(status, result);

  status = table_select(&table, &wanted, &result);
  printAndFree(status, result);
}
