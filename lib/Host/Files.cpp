//===- Files.cpp - Arguments from files, results to files -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Host/Files.h"

#include "Host/Literal.h"
#include "Host/Npy.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <filesystem>

using namespace mlir;
using namespace mlir::iu;

namespace fs = llvm::sys::fs;

llvm::Expected<HostTensor> iu::readInput(StringRef input, Type wanted) {
  if (!input.ends_with_insensitive(".npy")) {
    llvm::Expected<HostTensor> literal = parseLiteral(input, wanted);
    if (literal || (!input.contains('/') && !fs::exists(input)))
      return literal;
    llvm::consumeError(literal.takeError());
  }
  auto file = llvm::MemoryBuffer::getFile(input, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  return parseNpy((*file)->getBuffer(), wanted);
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
/// An output on its way. A regular file is written under a temporary name. A
/// device or a pipe cannot be, and is written when the rest are complete.
struct PendingOutput : OutputFile {
  std::string target;
  std::optional<fs::TempFile> temporary;

  llvm::Error prepare();
  llvm::Error writeDirectly() const;
};
} // namespace

llvm::Error PendingOutput::prepare() {
  fs::file_status status;
  std::error_code missing = fs::status(path, status);
  if (fs::is_directory(status))
    return llvm::errorCodeToError(make_error_code(std::errc::is_a_directory));
  if (path == "-" || (!missing && !fs::is_regular_file(status)))
    return llvm::Error::success();

  // Resolved, so that a symbolic link stays one.
  std::error_code error;
  std::filesystem::path resolved = std::filesystem::absolute(path.str(), error);
  if (!error)
    resolved = std::filesystem::weakly_canonical(resolved, error);
  if (error)
    return llvm::errorCodeToError(error);
  target = resolved.string();

  llvm::Expected<fs::TempFile> file = fs::TempFile::create(
      (resolved.parent_path() / ".iu-%%%%%%%%.tmp").string());
  if (!file)
    return file.takeError();
  temporary = std::move(*file);
  if (!missing)
    if (std::error_code error =
            fs::setPermissions(temporary->FD, status.permissions()))
      return llvm::errorCodeToError(error);
  llvm::raw_fd_ostream os(temporary->FD, /*shouldClose=*/false);
  return writeAndFlush(*this, os);
}

llvm::Error PendingOutput::writeDirectly() const {
  std::error_code error;
  llvm::raw_fd_ostream os(path, error);
  return error ? llvm::errorCodeToError(error) : writeAndFlush(*this, os);
}

llvm::Error iu::writeFiles(ArrayRef<OutputFile> files) {
  std::vector<PendingOutput> outputs;
  llvm::scope_exit discardTemporaries([&] {
    for (PendingOutput &output : outputs)
      if (output.temporary)
        llvm::consumeError(output.temporary->discard());
  });

  llvm::StringSet<> targets;
  for (const OutputFile &file : files) {
    PendingOutput &output =
        outputs.emplace_back(PendingOutput{file, {}, std::nullopt});
    if (llvm::Error error = output.prepare())
      return cannotWrite(file.path, std::move(error));
    if (output.temporary && !targets.insert(output.target).second)
      return makeError("cannot write two results to '{0}'", file.path);
  }

  for (PendingOutput &output : outputs)
    if (!output.temporary)
      if (llvm::Error error = output.writeDirectly())
        return cannotWrite(output.path, std::move(error));

  for (PendingOutput &output : outputs) {
    if (!output.temporary)
      continue;
    llvm::Error error = output.temporary->keep(output.target);
    output.temporary.reset();
    if (error)
      return cannotWrite(output.path, std::move(error));
  }
  return llvm::Error::success();
}
