//===- Files.cpp - Arguments from files, results to files -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Host/Files.h"

#include "Host/Literal.h"
#include "Host/Npy.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"

#include <filesystem>
#include <unistd.h>

using namespace mlir;
using namespace mlir::iu;

namespace fs = llvm::sys::fs;

llvm::Expected<HostTensor> iu::readInput(StringRef input, Type wanted,
                                         RowChoice rows) {
  if (!input.ends_with_insensitive(".npy")) {
    llvm::Expected<HostTensor> literal = parseLiteral(input, wanted);
    if (literal && rows.step != 1)
      return takeRows(*literal, rows);
    if (literal || (!input.contains('/') && !fs::exists(input)))
      return literal;
    llvm::consumeError(literal.takeError());
  }
  auto file = llvm::MemoryBuffer::getFile(input, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  return parseNpy((*file)->getBuffer(), wanted, rows);
}

static llvm::Error cannotWrite(StringRef path, llvm::Error reason) {
  return makeError("cannot write '{0}': {1}", path,
                   llvm::toString(std::move(reason)));
}

static llvm::Error writeAndFlush(const OutputFile &file,
                                 llvm::raw_fd_ostream &os) {
  file.write(os);
  os.flush();
  std::error_code error = os.error();
  os.clear_error();
  return llvm::errorCodeToError(error);
}

namespace {
/// An output that is not yet complete. A regular file is written under a
/// temporary name. A device, a pipe or an open descriptor cannot be, and is
/// written when the rest are complete.
struct PendingOutput : OutputFile {
  explicit PendingOutput(const OutputFile &file) : OutputFile(file) {}

  llvm::Error prepare();
  llvm::Error writeDirectly() const;
  llvm::Error replaceTarget();
  void discard();

  std::filesystem::path target;
  std::optional<int> descriptor;
  /// Empty unless a temporary file exists.
  std::string temporary;

private:
  std::error_code followLinks();
  llvm::Error writeTemporary(const fs::file_status &replaced);
};
} // namespace

/// Resolves symbolic links into `target`, so that writing keeps the links. A
/// path such as `/dev/stdout` sets `descriptor` instead.
std::error_code PendingOutput::followLinks() {
  std::error_code error, ignored;
  target = std::filesystem::absolute(path.str(), error);
  while (!error) {
    std::filesystem::path folder =
        std::filesystem::canonical(target.parent_path(), error);
    target = folder / target.filename();
    if (error || !std::filesystem::is_symlink(target, ignored))
      break;
    if (int number = 0; fs::equivalent(folder.string(), "/proc/self/fd") &&
                        llvm::to_integer(target.filename().string(), number)) {
      descriptor = number;
      break;
    }
    target = folder / std::filesystem::read_symlink(target, error);
  }
  return error;
}

llvm::Error PendingOutput::writeTemporary(const fs::file_status &replaced) {
  // `fs::TempFile` would take a `%` in the folder's name for a wildcard.
  SmallString<32> name;
  fs::createUniquePath(".iu-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  std::string beside = (target.parent_path() / name.c_str()).string();
  int file = -1;
  if (std::error_code error = fs::openFileForWrite(
          beside, file, fs::CD_CreateNew, fs::OF_None,
          fs::exists(replaced) ? fs::owner_write | fs::owner_read
                               : fs::all_read | fs::all_write))
    return fs::exists(replaced)
               ? makeError("no file can be made beside it, to replace it: {0}",
                           error.message())
               : llvm::errorCodeToError(error);
  temporary = beside;
  llvm::sys::RemoveFileOnSignal(temporary);
  llvm::scope_exit closeFile([&] { close(file); });

  if (fs::exists(replaced)) {
    // Best effort: `chown` needs privileges.
    std::ignore =
        fs::changeFileOwnership(file, replaced.getUser(), replaced.getGroup());
    if (std::error_code error =
            fs::setPermissions(file, replaced.permissions()))
      return llvm::errorCodeToError(error);
  }
  llvm::raw_fd_ostream os(file, /*shouldClose=*/false);
  if (llvm::Error error = writeAndFlush(*this, os))
    return error;
  // Some file systems report a full disk only on `fsync`.
  if (fsync(file) != 0 && errno != EINVAL)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  return llvm::Error::success();
}

llvm::Error PendingOutput::prepare() {
  if (path == "-") {
    descriptor = STDOUT_FILENO;
    return llvm::Error::success();
  }
  // This also finds a cycle of links.
  fs::file_status status;
  std::error_code error = fs::status(path, status);
  if (!error && fs::is_directory(status))
    error = make_error_code(std::errc::is_a_directory);
  if (!error || error == std::errc::no_such_file_or_directory)
    error = followLinks();
  if (!error && !descriptor && fs::exists(status))
    error = fs::access(path, fs::AccessMode::Write);
  if (error)
    return llvm::errorCodeToError(error);
  if (descriptor || (fs::exists(status) && !fs::is_regular_file(status)))
    return llvm::Error::success();
  return writeTemporary(status);
}

llvm::Error PendingOutput::writeDirectly() const {
  if (descriptor) {
    llvm::outs().flush();
    llvm::raw_fd_ostream os(*descriptor, /*shouldClose=*/false);
    return writeAndFlush(*this, os);
  }
  std::error_code error;
  llvm::raw_fd_ostream os(path, error);
  return error ? llvm::errorCodeToError(error) : writeAndFlush(*this, os);
}

llvm::Error PendingOutput::replaceTarget() {
  std::error_code error = fs::rename(temporary, target.string());
  // A file that is mounted by itself, as into a container, cannot be replaced.
  if (error == std::errc::device_or_resource_busy)
    error = fs::copy_file(temporary, target.string());
  return llvm::errorCodeToError(error);
}

void PendingOutput::discard() {
  if (temporary.empty())
    return;
  std::ignore = fs::remove(temporary);
  llvm::sys::DontRemoveFileOnSignal(temporary);
}

llvm::Error iu::writeFiles(ArrayRef<OutputFile> files) {
  std::vector<PendingOutput> outputs;
  llvm::scope_exit discardTemporaries([&] {
    for (PendingOutput &output : outputs)
      output.discard();
  });

  llvm::StringSet<> targets;
  for (const OutputFile &file : files) {
    PendingOutput &output = outputs.emplace_back(file);
    if (llvm::Error error = output.prepare())
      return cannotWrite(file.path, std::move(error));
    if (!output.temporary.empty() &&
        !targets.insert(output.target.string()).second)
      return makeError("cannot write two results to '{0}'", file.path);
  }

  for (PendingOutput &output : outputs)
    if (output.temporary.empty())
      if (llvm::Error error = output.writeDirectly())
        return cannotWrite(output.path, std::move(error));

  for (PendingOutput &output : outputs)
    if (!output.temporary.empty())
      if (llvm::Error error = output.replaceTarget())
        return cannotWrite(output.path, std::move(error));
  return llvm::Error::success();
}
