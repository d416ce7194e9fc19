//===- Journal.cpp - The rows that a failed call puts back ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/MPI/Journal.h"

#include <algorithm>

using namespace mlir::iu::runtime::mpi;

/// A list of more than this part of a shard costs more than a copy of all.
static constexpr size_t kListedShare = 8;

void Journal::save(const std::byte *start, size_t bytes) {
  size_t offset =
      reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(shard);
  size_t size = numRows * rowBytes;
  if (offset >= size || !whole.empty())
    return;
  size_t end = offset + std::min(bytes, size - offset);
  if (contents.size() + (end - offset) > size / kListedShare)
    return whole.assign(shard, shard + size);
  for (size_t row = offset / rowBytes; row * rowBytes < end; ++row) {
    if (!known.insert(row).second)
      continue;
    contents.insert(contents.end(), shard + (row * rowBytes),
                    shard + ((row + 1) * rowBytes));
    rows.push_back(row);
  }
}

void Journal::restore() const {
  std::copy_n(whole.data(), whole.size(), shard);
  for (size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&contents[i * rowBytes], rowBytes,
                shard + (rows[i] * rowBytes));
}
