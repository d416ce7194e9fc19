//===- Communicator.cpp - The ranks that work together --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/MPI/Communicator.h"

#include "Runtime/Cgroups.h"
#include "Runtime/Runtime.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <mutex>
#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::mpi;

/// MPI counts in `int`, so a longer run is cut into messages of this size.
static constexpr int64_t kMaxMessageBytes = int64_t(1) << 30;

/// An agreement takes the maximum of these words. The first two count down from
/// the number of ranks, and so give the first rank that has failed or exited.
/// Each field of the step follows with its complement, which gives its minimum.
static constexpr int kFailed = 0, kExited = 1, kStep = 2, kNumWords = 8;

uint64_t mpi::hash(uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  for (int round = 0; round < 2; ++round) {
    word = (word + 1) * kGoldenRatio;
    word ^= word >> 32;
  }
  return word;
}

uint64_t mpi::hash(std::string_view text) {
  uint64_t word = 0;
  for (char letter : text)
    word = hash(word + uint8_t(letter));
  return word;
}

//===----------------------------------------------------------------------===//
// Joining and leaving
//===----------------------------------------------------------------------===//

namespace {
struct Registry {
  std::mutex mutex;
  std::vector<Communicator *> communicators;
  /// A child of `fork` is no rank.
  pid_t process = getpid();
};
} // namespace

static Registry &getRegistry() {
  static auto *registry = new Registry;
  return *registry;
}

Communicator::Communicator(const Library &mpi, Handle original) : mpi(mpi) {
  mpi.Comm_dup(original, &handle);
  mpi.Comm_rank(handle, &rank);
  mpi.Comm_size(handle, &size);
  shareCores();
}

/// The ranks on one machine divide each core that several of them may use.
void Communicator::shareCores() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::vector<int64_t> users(CPU_SETSIZE);
  for (size_t core = 0; core < users.size(); ++core)
    users[core] = CPU_ISSET(core, &allowed) != 0;

  Handle machine = 0;
  int neighbours = 1;
  mpi.Comm_split_type(handle, mpi.sharedMemory, 0, mpi.noInfo, &machine);
  mpi.Comm_size(machine, &neighbours);
  reduce(machine, mpi.sum, users);
  mpi.Comm_free(&machine);

  double share = 1e-6;
  for (size_t core = 0; core < users.size(); ++core)
    if (CPU_ISSET(core, &allowed))
      share += 1 / double(users[core]);
  auto cores = int64_t(share);
  if (std::optional<int64_t> quota = getCpuQuota())
    cores = std::min(cores, *quota / neighbours);
  if (neighbours > 1)
    limitDefaultThreadCount(cores);
}

Status Communicator::get(std::optional<int> fortran, Communicator *&result) {
  result = nullptr;
  const Library *mpi = nullptr;
  if (Status status = Library::get(mpi); !mpi)
    return status;
  Handle original = fortran ? mpi->toCommunicator(*fortran) : mpi->world;

  // MPI reuses a handle once it is freed, so this compares the ranks.
  constexpr int kCongruent = 1;
  Registry &registry = getRegistry();
  std::scoped_lock lock(registry.mutex);
  for (Communicator *known : registry.communicators) {
    int likeness = 0;
    if (mpi->Comm_compare(original, known->handle, &likeness) != 0)
      return {IuValueError, "the MPI communicator is not valid"};
    if (likeness == kCongruent)
      result = known;
  }
  if (!result)
    result =
        registry.communicators.emplace_back(new Communicator(*mpi, original));
  return {};
}

void Communicator::leaveAll() {
  Registry &registry = getRegistry();
  if (registry.process != getpid())
    return;
  // Another rank may be waiting on any of them, so all are told at once.
  struct Farewell {
    Communicator *ranks;
    std::vector<int64_t> own, all = own;
    Handle request = 0;
  };
  std::list<Farewell> farewells;
  for (Communicator *ranks : registry.communicators) {
    const Library &mpi = ranks->mpi;
    if (ranks->departure.failed() || mpi.isFinalized())
      continue;
    std::vector<int64_t> words(kNumWords);
    words[kExited] = ranks->size - ranks->rank;
    Farewell &farewell = farewells.emplace_back(Farewell{ranks, words});
    mpi.Iallreduce(farewell.own.data(), farewell.all.data(), kNumWords,
                   mpi.int64, mpi.max, ranks->handle, &farewell.request);
  }
  for (Farewell &farewell : farewells) {
    farewell.ranks->wait(farewell.request, /*maySleep=*/true);
    farewell.ranks->noteExit(farewell.ranks->rank);
  }
}

void Communicator::noteExit(int exited) {
  departure = {IuValueError, "rank " + std::to_string(exited) +
                                 " has exited while the others wait for it"};
}

//===----------------------------------------------------------------------===//
// Collective operations
//===----------------------------------------------------------------------===//

/// MPI's own wait spins, which takes the core from a rank that shares it. Data
/// moves only while it is polled, so only a wait for other ranks may sleep.
void Communicator::wait(Handle &request, bool maySleep) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPatience(5);
  constexpr std::chrono::microseconds kNap(50);
  Clock::time_point start = Clock::now();
  int isDone = 0;
  while (mpi.Test(&request, &isDone, mpi.noStatus) == 0 && !isDone) {
    if (maySleep && Clock::now() - start > kPatience)
      std::this_thread::sleep_for(kNap);
    else
      std::this_thread::yield();
  }
}

void Communicator::reduce(Handle among, Handle op,
                          std::vector<int64_t> &numbers) {
  std::vector<int64_t> own = numbers;
  Handle request = 0;
  mpi.Iallreduce(own.data(), numbers.data(), int(own.size()), mpi.int64, op,
                 among, &request);
  wait(request, /*maySleep=*/true);
}

template <typename List>
void Communicator::broadcast(List &list, int root) {
  auto send = [&](void *data, size_t bytes) {
    Handle request = 0;
    mpi.Ibcast(data, int(bytes), mpi.byte, root, handle, &request);
    wait(request, /*maySleep=*/false);
  };
  size_t length = list.size();
  send(&length, sizeof(length));
  list.resize(length);
  send(list.data(), length * sizeof(list[0]));
}

Status Communicator::shareFailure(Status failure, int root) {
  SourceLocation place = failure.location.value_or(SourceLocation());
  std::vector<int64_t> numbers = {failure.code, failure.location.has_value(),
                                  place.line, place.column};
  for (std::vector<int64_t> *list : {&numbers, &failure.formatArgs})
    broadcast(*list, root);
  for (std::string *text : {&failure.message, &failure.cause, &place.file})
    broadcast(*text, root);
  failure.code = IuStatusCode(numbers[0]);
  failure.location.reset();
  if (numbers[1])
    failure.location = {place.file, unsigned(numbers[2]), unsigned(numbers[3])};
  if (size > 1)
    failure.message += " (on rank " + std::to_string(root) + ")";
  return failure;
}

Status Communicator::agree(const Status &own, const Step &step) {
  if (departure.failed())
    return departure;
  if (mpi.isFinalized())
    return {IuDeviceError, "MPI has been finalized"};
  ++numAgreements;
  std::vector<int64_t> words = {own.failed() ? size - rank : 0, 0};
  for (uint64_t word : {step.tag, step.sizes, step.values})
    words.insert(words.end(), {int64_t(word), int64_t(~word)});
  reduce(handle, mpi.max, words);

  if (words[kExited] != 0) {
    noteExit(size - int(words[kExited]));
    return departure;
  }
  if (words[kFailed] != 0)
    return shareFailure(own, size - int(words[kFailed]));
  const char *complaints[] = {
      "the ranks are out of step: they have called different functions, taken "
      "different paths through one, or given it other tables or dtypes. A dict "
      "must have its tables in the same order on all",
      "the ranks differ in the shape or the type of what they exchange",
      "the ranks differ in a value that must be the same on all: one that "
      "meets all rows of a sharded table, such as a learning rate or the "
      "length of a batch; the shape of an all_sum; or the bounds or the "
      "condition of a loop or a branch that uses a table. An all_sum gives all "
      "ranks one value"};
  for (size_t i = 0; i < std::size(complaints); ++i)
    if (words[kStep + (2 * i)] != ~words[kStep + (2 * i) + 1])
      return Status::whileRunning(IuValueError, complaints[i]);
  return {};
}

/// `MPI_Alltoallv` itself cannot address more than 2^31 bytes before MPI 4.
void Communicator::exchange(const std::vector<Transfer> &transfers) {
  std::vector<Handle> requests;
  auto post = [&](auto start, auto *data, const int64_t *counts,
                  int64_t rowBytes) {
    auto *own = data;
    for (int peer = 0; peer < size; data += counts[peer++] * rowBytes) {
      if (peer == rank) {
        own = data;
        continue;
      }
      int64_t bytes = counts[peer] * rowBytes;
      for (int64_t done = 0; done < bytes; done += kMaxMessageBytes)
        start(data + done, int(std::min(bytes - done, kMaxMessageBytes)),
              mpi.byte, peer, /*tag=*/0, handle, &requests.emplace_back());
    }
    return own;
  };
  for (const auto &[source, dest, sent, received, rowBytes] : transfers) {
    std::byte *to = post(mpi.Irecv, dest, received, rowBytes);
    const std::byte *from = post(mpi.Isend, source, sent, rowBytes);
    std::copy_n(from, sent[rank] * rowBytes, to);
    for (int peer = 0; peer < size; ++peer)
      bytesSent += peer == rank ? 0 : sent[peer] * rowBytes;
  }
  for (Handle &request : requests)
    wait(request, /*maySleep=*/false);
}
