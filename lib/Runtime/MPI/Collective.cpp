//===- Collective.cpp - A call that all ranks make together ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/MPI/Collective.h"

#include "Runtime/ABI/StridedArray.h"

#include <utility>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::mpi;

static thread_local Collective *current = nullptr;
static thread_local const CommunicatorScope *scoped = nullptr;
static thread_local std::optional<int> chosen;

void mpi::setCommunicator(int fortran) { chosen = fortran; }

CommunicatorScope::CommunicatorScope(Communicator *communicator,
                                     uint64_t tables)
    : communicator(communicator), tables(tables),
      outer(std::exchange(scoped, this)) {}

CommunicatorScope::~CommunicatorScope() { scoped = outer; }

Collective::Collective()
    : communicator(scoped ? scoped->communicator : nullptr),
      outer(std::exchange(current, this)) {
  if (!communicator)
    verdict = Communicator::get(chosen, communicator);
}

Collective::~Collective() { current = outer; }

Status Collective::agree(const Status &own, const Step &step) {
  if (!verdict.failed())
    verdict = communicator->agree(own, step);
  return verdict;
}

Status Collective::open(const Function &function, const Argument *arguments) {
  const std::vector<Parameter> &types = function.signature.arguments;
  Step step = {hash(function.name) + (scoped ? scoped->tables : 0)};
  std::vector<int64_t> totals;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!types[i].shardedRows)
      continue;
    totals.push_back(arguments[i].shape[0]);
    step.sizes = hash(step.sizes + types[i].getElementBytes());
    for (size_t axis = 1; axis < types[i].shape.size(); ++axis)
      step.sizes = hash(step.sizes + arguments[i].shape[axis]);
  }
  if (agree({}, step).failed())
    return verdict;
  communicator->sum(totals);

  rows.resize(types.size());
  for (size_t i = 0, next = 0; i < types.size(); ++i) {
    std::optional<int64_t> declared = types[i].shardedRows;
    if (!declared)
      continue;
    if (StridedArray shard(arguments[i], types[i]);
        types[i].isDonated && shard.isNative() && !shard.isEmpty())
      journals.emplace_back(arguments[i].data, arguments[i].shape[0],
                            shard.countBytes() / arguments[i].shape[0]);
    int64_t total = totals[next++];
    rows[i] = *declared == kDynamic ? total : *declared;
    int64_t own = communicator->countRows(rows[i], communicator->getRank());
    if (arguments[i].shape[0] != own)
      return {IuTypeError, "argument " + std::to_string(i) + " of @" +
                               function.name + " is a shard of " +
                               std::to_string(own) + " out of " +
                               std::to_string(rows[i]) + " rows, but got " +
                               std::to_string(arguments[i].shape[0])};
  }
  return {};
}

Status Collective::close(const Status &own) {
  if (agree(own, {hash("return"), /*sizes=*/0, checksum}).failed())
    for (const Journal &journal : journals)
      journal.restore();
  return verdict;
}

int64_t iuGetRank() { return current->communicator->getRank(); }

int64_t iuGetNumRanks() { return current->communicator->getSize(); }

int64_t iuGetNumRows(int64_t argument) { return current->rows[argument]; }

/// A sum, since the ranks' compilers may have ordered the values differently.
void iuRequireSame(uint64_t bits) { current->checksum += hash(bits); }

void iuPost(const std::byte *source, std::byte *dest, const int64_t *sent,
            const int64_t *received, int64_t rowBytes) noexcept try {
  current->transfers.push_back({source, dest, sent, received, rowBytes});
} catch (const std::bad_alloc &) {
  Call::getCurrent().status.code = IuMemoryError;
}

void iuSaveRows(const std::byte *start, size_t bytes) noexcept try {
  // A function that is not collective may share a callee with one that is.
  if (current)
    for (Journal &journal : current->journals)
      journal.save(start, bytes);
} catch (const std::bad_alloc &) {
  Call::getCurrent().status = {
      IuMemoryError,
      "there is no memory to copy a sharded table that the function overwrites "
      "before its last exchange. Overwrite it in a call of its own"};
}

void iuExchange(uint64_t tag) noexcept try {
  Step step = {tag, /*sizes=*/0, current->checksum};
  for (const Transfer &transfer : current->transfers)
    step.sizes = hash(step.sizes + transfer.rowBytes);
  Status &status = Call::getCurrent().status;
  status = current->agree(status, step);
  if (!status.failed())
    current->communicator->exchange(current->transfers);
  current->transfers.clear();
} catch (const std::bad_alloc &) {
  Call::getCurrent().status.code = IuMemoryError;
}
