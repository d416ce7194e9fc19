//===- Tables.cpp - Sharded tables, in files and in one piece -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/MPI/Tables.h"

#include "Runtime/Runtime.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <functional>
#include <sys/stat.h>
#include <unistd.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::mpi;
namespace fs = std::filesystem;

static constexpr int64_t kRunBytes = 8 << 20;

namespace {
/// A file that remembers its first failure, and then does nothing.
class File {
public:
  File(const char *verb, std::string name)
      : verb(verb), name(std::move(name)) {}
  ~File() {
    if (descriptor >= 0)
      close(descriptor);
  }
  File(const File &) = delete;
  File &operator=(const File &) = delete;

  /// Takes the result of a system call.
  void check(int64_t result) {
    if (result < 0 && !status.failed())
      fail(errno);
  }
  void fail(int error) {
    status = {IuValueError,
              "cannot " + verb + " '" + name +
                  "': " + std::generic_category().message(error),
              std::nullopt,
              kSystemCause,
              {error}};
  }
  void open(const fs::path &path, int flags, mode_t mode = 0) {
    if (!status.failed())
      check(descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode));
  }
  /// `call` is `pread` or `pwrite`.
  template <typename Call, typename Byte>
  void transfer(Call call, Byte *data, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes && !status.failed();) {
      int64_t count =
          call(descriptor, data + done, bytes - done, offset + done);
      if (count == 0)
        status = {IuValueError, "'" + name + "' is cut short"};
      else if (count > 0)
        done += count;
      else if (errno != EINTR)
        fail(errno);
    }
  }

  int descriptor = -1;
  Status status;

private:
  std::string verb, name;
};

/// Moves rows between shards and *runs*, which are consecutive rows of the
/// table. In each round, every rank has one run.
class Rounds {
public:
  Rounds(Communicator &ranks, const Shard &shard, std::string_view purpose);

  /// Receives a run, its size and its offset in the table, in bytes.
  using Visit = std::function<void(std::byte *, int64_t, int64_t)>;
  /// Both stop once `status`, which `visit` may set, has failed on any rank.
  Status collect(const Status &status, const Visit &visit);
  Status deal(const Status &status, const Visit &visit);

private:
  Status forEachRound(const Status &status, const std::function<void()> &move);
  int64_t countRun(int64_t start) const {
    return std::clamp<int64_t>(shard.rows - start, 0, length);
  }
  void regroup(bool toBuckets);

  Communicator &ranks;
  Shard shard;
  Step step;
  /// A multiple of the number of ranks, so every run starts with rank 0's row.
  int64_t length;
  /// This rank's run, in order and bucketed by owner.
  Storage run, buckets;
  /// For the current round: the first row of the run, the rows of the shard,
  /// and how many rows each rank has in this run, and this rank in each run.
  int64_t start = 0;
  std::byte *own = nullptr;
  std::vector<int64_t> theirs, mine;
};
} // namespace

Rounds::Rounds(Communicator &ranks, const Shard &shard,
               std::string_view purpose)
    : ranks(ranks), shard(shard),
      step{hash(purpose), hash(hash(shard.rows) + shard.rowBytes)},
      theirs(ranks.getSize()), mine(ranks.getSize()) {
  int64_t size = ranks.getSize();
  length =
      size * std::max<int64_t>(
                 kRunBytes / size / std::max<int64_t>(shard.rowBytes, 1), 1);
  run = allocateStorage(countRun(0) * shard.rowBytes);
  buckets = allocateStorage(countRun(0) * shard.rowBytes);
}

void Rounds::regroup(bool toBuckets) {
  std::byte *bucketed = buckets.get();
  for (int owner = 0; owner < ranks.getSize(); ++owner) {
    for (int64_t row = owner; row < countRun(start); row += ranks.getSize()) {
      std::byte *ordered = run.get() + (row * shard.rowBytes);
      std::copy_n(toBuckets ? ordered : bucketed, shard.rowBytes,
                  toBuckets ? bucketed : ordered);
      bucketed += shard.rowBytes;
    }
  }
}

Status Rounds::forEachRound(const Status &status,
                            const std::function<void()> &move) {
  Status lack = {IuMemoryError, "cannot allocate a buffer for the rows"};
  Status shared = ranks.agree(run && buckets ? status : lack, step);
  int size = ranks.getSize();
  for (int64_t first = 0; first < shard.rows && !shared.failed();
       first += length * size) {
    start = first + (ranks.getRank() * length);
    own = shard.data + (first / size * shard.rowBytes);
    for (int peer = 0; peer < size; ++peer) {
      theirs[peer] = ranks.countRows(countRun(start), peer);
      mine[peer] =
          ranks.countRows(countRun(first + (peer * length)), ranks.getRank());
    }
    move();
    shared = ranks.agree(status, step);
  }
  return shared;
}

Status Rounds::collect(const Status &status, const Visit &visit) {
  return forEachRound(status, [&] {
    ranks.exchange(
        {{own, buckets.get(), mine.data(), theirs.data(), shard.rowBytes}});
    regroup(/*toBuckets=*/false);
    visit(run.get(), countRun(start) * shard.rowBytes, start * shard.rowBytes);
  });
}

Status Rounds::deal(const Status &status, const Visit &visit) {
  return forEachRound(status, [&] {
    visit(run.get(), countRun(start) * shard.rowBytes, start * shard.rowBytes);
    regroup(/*toBuckets=*/true);
    ranks.exchange(
        {{buckets.get(), own, theirs.data(), mine.data(), shard.rowBytes}});
  });
}

/// The caller makes the next agreement.
static void requireOnePath(Communicator &ranks, File &file,
                           const std::string &path) {
  auto own = int64_t(hash(path) >> 32);
  std::vector<int64_t> total = {own};
  ranks.sum(total);
  if (total.front() != own * ranks.getSize())
    file.status = {IuValueError, "all ranks must use one path for a table"};
}

Status mpi::loadTable(Communicator &ranks, const Shard &shard,
                      const std::string &path, int64_t offset) {
  File file("read", path);
  if (Status status = ranks.agree({}, {hash("load")}); status.failed())
    return status;
  requireOnePath(ranks, file, path);
  file.open(path, O_RDONLY);
  return Rounds(ranks, shard, "load")
      .deal(file.status, [&](std::byte *run, int64_t bytes, int64_t start) {
        file.transfer(pread, run, bytes, offset + start);
      });
}

/// Creates the file that is to replace `target`, with its permissions.
static void createPartial(File &file, const fs::path &partial,
                          const fs::path &target) {
  struct stat old = {};
  bool replaces = stat(target.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode))
    return file.fail(S_ISDIR(old.st_mode) ? EISDIR : ESPIPE);
  if (replaces)
    file.check(access(target.c_str(), W_OK));
  // The ranks of a killed job may still be writing to an earlier one.
  unlink(partial.c_str());
  file.open(partial, O_WRONLY | O_CREAT | O_EXCL, replaces ? 0600 : 0666);
  if (replaces)
    file.check(fchmod(file.descriptor, old.st_mode));
}

Status mpi::saveTable(Communicator &ranks, const Shard &shard,
                      const std::string &path, std::string_view header) {
  // A symbolic link stays one.
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  fs::path partial = target.string() + ".partial";
  File file("write", path);
  if (error)
    file.fail(error.value());
  Step step = {hash("save"), hash(header)};
  Status status = ranks.agree(file.status, step);
  if (status.failed())
    return status;
  requireOnePath(ranks, file, path);

  bool isFirst = ranks.getRank() == 0;
  if (isFirst && !file.status.failed()) {
    createPartial(file, partial, target);
    file.transfer(pwrite, header.data(), int64_t(header.size()), 0);
  }
  status = ranks.agree(file.status, step);
  if (!status.failed()) {
    if (!isFirst)
      file.open(partial, O_WRONLY);
    status = Rounds(ranks, shard, "save")
                 .collect(file.status,
                          [&](std::byte *run, int64_t bytes, int64_t start) {
                            file.transfer(pwrite, run, bytes,
                                          int64_t(header.size()) + start);
                          });
  }
  if (!status.failed()) {
    file.check(fsync(file.descriptor));
    status = ranks.agree(file.status, step);
  }

  if (isFirst && !status.failed()) {
    file.check(rename(partial.c_str(), target.c_str()));
    File folder("write", path);
    folder.open(target.parent_path(), O_RDONLY);
    // Some file systems cannot synchronize a folder.
    fsync(folder.descriptor);
  }
  if (isFirst && file.descriptor >= 0 &&
      (status.failed() || file.status.failed()))
    unlink(partial.c_str());
  return status.failed() ? status : ranks.agree(file.status, step);
}

Status mpi::gatherTable(Communicator &ranks, const Shard &shard,
                        std::byte *whole) {
  int size = ranks.getSize(), rank = ranks.getRank();
  Storage theirs =
      allocateStorage(ranks.countRows(shard.rows, 0) * shard.rowBytes);
  Status lack = {IuMemoryError, "cannot allocate a buffer for the rows"};
  Status status =
      ranks.agree(theirs ? Status() : lack,
                  {hash("gather"), hash(hash(shard.rows) + shard.rowBytes)});
  for (int shift = 0; shift < size && !status.failed(); ++shift) {
    int owner = (rank + shift) % size;
    std::vector<int64_t> sent(size), received(size);
    sent[(rank + size - shift) % size] = ranks.countRows(shard.rows, rank);
    received[owner] = ranks.countRows(shard.rows, owner);
    ranks.exchange({{shard.data, theirs.get(), sent.data(), received.data(),
                     shard.rowBytes}});
    for (int64_t i = 0; i < received[owner]; ++i)
      std::copy_n(theirs.get() + (i * shard.rowBytes), shard.rowBytes,
                  whole + (((i * size) + owner) * shard.rowBytes));
  }
  return status;
}
