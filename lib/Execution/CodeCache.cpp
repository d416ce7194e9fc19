//===- CodeCache.cpp - Machine code, kept on disk -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An entry is a checksum, the size of the object, the object and the kernels.
// The checksum covers the key too, so an entry is valid under one name only.
//
// `llvm::localCache` is not used, since it installs signal handlers, and ends
// the process if the disk is full.
//
//===----------------------------------------------------------------------===//

#include "Execution/CodeCache.h"

#include "Compiler/CodeGenerator.h"
#include "Execution/BuildId.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/TargetParser/Host.h"

#include <cmath>
#include <unistd.h>

using namespace mlir;
using namespace mlir::iu;

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
using llvm::sys::Process;

static constexpr uint64_t kMaxBytes = uint64_t(1) << 30;
static constexpr std::chrono::hours kMaxIdleTime(30 * 24);
static constexpr std::chrono::seconds kPruningInterval(60);

/// Hashes `parts`, so that no other list of strings has the same input.
static std::string digest(ArrayRef<StringRef> parts) {
  llvm::BLAKE3 hash;
  for (StringRef part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toHex(hash.final(), /*LowerCase=*/true);
}

//===----------------------------------------------------------------------===//
// The key
//===----------------------------------------------------------------------===//

/// Describes this build, the libraries that it folds and lowers with, and the
/// processor. Returns nothing if the build has no id.
static std::string describeCompiler() {
  std::string own = findBuildId(describeCompiler);
  if (own.empty())
    return "";
  SmallVector<std::string> facts = {own,
                                    LLVM_VERSION_STRING,
                                    findBuildId(writeBytecodeToFile),
                                    findBuildId(llvm::pruneCache),
                                    findBuildId<double(double)>(sin),
                                    getVectorMathLibrary() ? "libmvec" : "",
                                    llvm::sys::getHostCPUName().str()};
  SmallVector<StringRef> features;
  llvm::StringMap<bool> known = llvm::sys::getHostCPUFeatures();
  for (const auto &[feature, isPresent] : known)
    if (isPresent)
      features.push_back(feature);
  llvm::sort(features);
  return llvm::join(facts, " ") + " " + llvm::join(features, ",");
}

static std::string describe(const CompileOptions &options) {
  // This stops compiling when an option is added.
  const auto &[checkPromises, grain, target, chips, placeResults,
               interruptible] = options;
  std::string text = llvm::formatv("{0} {1} {2} {3} {4} {5}", checkPromises,
                                   grain, int(target), llvm::join(chips, ","),
                                   placeResults, interruptible);
  // These choose libdevice.
  if (target == Target::CUDA)
    for (StringRef name : {"CUDA_HOME", "CUDA_PATH"})
      text += ":" + Process::GetEnv(name).value_or("");
  return text;
}

//===----------------------------------------------------------------------===//
// The folder
//===----------------------------------------------------------------------===//

/// Returns whether none but this user, or root, can change a file or folder.
static bool isTrusted(const fs::file_status &status) {
  return (status.getUser() == geteuid() || status.getUser() == 0) &&
         !(status.permissions() & (fs::group_write | fs::others_write));
}

/// Creates the folder if need be, and returns whether it is trusted.
static bool prepareFolder(const Twine &folder) {
  std::ignore =
      fs::create_directories(folder, /*IgnoreExisting=*/true, fs::owner_all);
  fs::file_status status;
  return !fs::status(folder, status) && fs::is_directory(status) &&
         isTrusted(status);
}

/// Returns nothing if the cache is off.
static std::string getRoot() {
  if (std::optional<std::string> chosen = Process::GetEnv("IU_CACHE_DIR"))
    return *chosen;
  // XDG says to ignore a relative path.
  SmallString<128> root(Process::GetEnv("XDG_CACHE_HOME").value_or(""));
  if (!path::is_absolute(root)) {
    if (!path::home_directory(root) || !path::is_absolute(root))
      return "";
    path::append(root, ".cache");
  }
  path::append(root, "indexed-update");
  return std::string(root);
}

//===----------------------------------------------------------------------===//
// Entries
//===----------------------------------------------------------------------===//

std::optional<CacheEntry> CacheEntry::find(ModuleOp module,
                                           const CompileOptions &options) {
  std::string root = getRoot();
  if (root.empty())
    return std::nullopt;
  static const auto *compiler = new std::string(describeCompiler());
  // Pruning goes by the names of files, so it gets a folder that is only ours.
  CacheEntry entry;
  entry.folder = root + "/iu-code";
  if (compiler->empty() || !prepareFolder(root) || !prepareFolder(entry.folder))
    return std::nullopt;

  // Unlike text, bytecode leaves nothing out. Messages depend on its locations.
  std::string program;
  llvm::raw_string_ostream os(program);
  if (failed(writeBytecodeToFile(module, os)))
    return std::nullopt;
  entry.key = digest({*compiler, describe(options), program});
  return entry;
}

/// LLVM prunes the files whose names start like this.
std::string CacheEntry::getPath() const { return folder + "/llvmcache-" + key; }

std::optional<MachineCode> CacheEntry::load() const {
  int file = -1;
  if (fs::openFileForRead(getPath(), file))
    return std::nullopt;
  llvm::scope_exit closeFile([&] { close(file); });
  // The folder may have been swapped since it was checked, but not this file.
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status) ||
      !isTrusted(status))
    return std::nullopt;
  auto buffer = llvm::MemoryBuffer::getOpenFile(
      file, getPath(), status.getSize(), /*RequiresNullTerminator=*/true,
      /*IsVolatile=*/true);
  if (!buffer)
    return std::nullopt;

  auto [checksum, rest] = (*buffer)->getBuffer().split(' ');
  auto [length, code] = rest.split(' ');
  size_t split = 0;
  if (checksum != digest({key, rest}) || !llvm::to_integer(length, split))
    return std::nullopt;
  // Pruning goes by the time of access, which a file system need not record.
  std::ignore = fs::setLastAccessAndModificationTime(
      file, std::chrono::system_clock::now());
  return MachineCode{code.take_front(split).str(), code.substr(split).str()};
}

void CacheEntry::store(const MachineCode &code) const {
  // The folder's name stays out of the pattern, since it may have a `%`.
  SmallString<16> suffix;
  fs::createUniquePath(".%%%%%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  std::string temporary = getPath() + suffix.c_str();
  if (int file = -1;
      !fs::openFileForWrite(temporary, file, fs::CD_CreateNew, fs::OF_None,
                            fs::owner_write | fs::all_read)) {
    std::string rest =
        std::to_string(code.object.size()) + " " + code.object + code.kernels;
    llvm::raw_fd_ostream os(file, /*shouldClose=*/true);
    os << digest({key, rest}) << ' ' << rest;
    os.close();
    if (os.has_error() || fs::rename(temporary, getPath()))
      std::ignore = fs::remove(temporary);
    os.clear_error();
  }

  llvm::CachePruningPolicy policy;
  policy.Interval = kPruningInterval;
  policy.Expiration = kMaxIdleTime;
  policy.MaxSizeBytes = kMaxBytes;
  llvm::pruneCache(folder, policy);
}
