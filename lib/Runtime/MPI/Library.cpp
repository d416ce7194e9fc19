//===- Library.cpp - MPI, loaded on first use -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/MPI/Library.h"

#include "Runtime/MPI/Communicator.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <unistd.h>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::mpi;

static constexpr int kThreadSerialized = 2;

/// Prefers the MPI that the process has, and then that of its launcher.
static Status findLibrary(void *&library) {
  library = RTLD_DEFAULT;
  if (dlsym(library, "MPI_Init_thread"))
    return {};
  std::vector<const char *> names = {"libmpi.so.12", "libmpich.so.12",
                                     "libmpi.so.40"};
  if (std::getenv("OMPI_COMM_WORLD_SIZE"))
    std::reverse(names.begin(), names.end());
  if (const char *chosen = std::getenv("IU_MPI_LIBRARY"); chosen && *chosen)
    names = {chosen};
  for (int mode : {RTLD_NOLOAD, RTLD_GLOBAL}) {
    for (const char *name : names) {
      library = dlopen(name, RTLD_NOW | mode);
      if (library)
        return {};
    }
  }
  return {IuDeviceError,
          std::string("sharding needs MPI, which cannot be loaded: ") +
              dlerror() +
              ". Install MPICH or Open MPI, or name its library in "
              "IU_MPI_LIBRARY"};
}

static Status bind(void *library, Library &mpi) {
  std::string missing;
  auto find = [&](auto &function, const std::string &name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(library, ("MPI_" + name).c_str()));
    if (!function)
      missing = name;
  };
  find(mpi.Comm_compare, "Comm_compare");
  find(mpi.Comm_dup, "Comm_dup");
  find(mpi.Comm_free, "Comm_free");
  find(mpi.Comm_rank, "Comm_rank");
  find(mpi.Comm_size, "Comm_size");
  find(mpi.Comm_split_type, "Comm_split_type");
  find(mpi.Finalize, "Finalize");
  find(mpi.Finalized, "Finalized");
  find(mpi.Iallreduce, "Iallreduce");
  find(mpi.Ibcast, "Ibcast");
  find(mpi.Init_thread, "Init_thread");
  find(mpi.Initialized, "Initialized");
  find(mpi.Irecv, "Irecv");
  find(mpi.Isend, "Isend");
  find(mpi.Test, "Test");

  // A program that is linked with Open MPI has its own copy of these objects.
  auto getObject = [&](const char *name) {
    void *object = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Handle>(object ? object : dlsym(library, name));
  };
  if (dlsym(library, "ompi_mpi_comm_world")) {
    find(mpi.Comm_f2c, "Comm_f2c");
    mpi.world = getObject("ompi_mpi_comm_world");
    mpi.byte = getObject("ompi_mpi_byte");
    mpi.int64 = getObject("ompi_mpi_int64_t");
    mpi.max = getObject("ompi_mpi_op_max");
    mpi.sum = getObject("ompi_mpi_op_sum");
    mpi.noInfo = getObject("ompi_mpi_info_null");
  } else {
    mpi.world = 0x44000000;
    mpi.byte = 0x4c00010d;
    mpi.int64 = 0x4c00083a;
    mpi.max = 0x58000001;
    mpi.sum = 0x58000003;
    mpi.noInfo = 0x1c000000;
    mpi.sharedMemory = 1;
    mpi.noStatus = reinterpret_cast<void *>(1);
  }
  if (!missing.empty())
    return {IuDeviceError, "the MPI library has no function MPI_" + missing};
  return {};
}

/// A process that fails does not finalize, so that its launcher ends the
/// others.
static void finalizeAtExit(const Library &mpi) {
  static const pid_t owner = getpid();
  auto finalize = [](int exitCode, void *context) {
    const auto &mpi = *static_cast<const Library *>(context);
    if (exitCode != 0 || getpid() != owner || mpi.isFinalized())
      return;
    Communicator::leaveAll();
    mpi.Finalize();
  };
  on_exit(finalize, const_cast<Library *>(&mpi));
}

/// Under the launcher of another MPI, each process would run alone.
static Status verifyLauncher(const Library &mpi) {
  int size = 0;
  mpi.Comm_size(mpi.world, &size);
  for (const char *variable : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"})
    if (const char *started = std::getenv(variable);
        started && size == 1 && std::strtol(started, nullptr, 10) > 1)
      return {IuDeviceError,
              std::string("the launcher has started ") + started +
                  " ranks, but the MPI library sees one. Use the mpiexec of "
                  "that library, or name another in IU_MPI_LIBRARY"};
  return {};
}

static Status load(Library &mpi) {
  void *library = nullptr;
  Status status = findLibrary(library);
  if (!status.failed())
    status = bind(library, mpi);
  if (status.failed() || mpi.isFinalized())
    return status;
  int isInitialized = 0, provided = 0;
  mpi.Initialized(&isInitialized);
  if (!isInitialized) {
    if (mpi.Init_thread(nullptr, nullptr, kThreadSerialized, &provided) != 0)
      return {IuDeviceError, "MPI cannot be initialized"};
    finalizeAtExit(mpi);
  }
  return verifyLauncher(mpi);
}

bool Library::isFinalized() const {
  int answer = 0;
  Finalized(&answer);
  return answer != 0;
}

Status Library::get(const Library *&library) {
  static Library mpi = {};
  static const Status &status = *new Status(load(mpi));
  library = nullptr;
  if (status.failed())
    return status;
  if (mpi.isFinalized())
    return {IuDeviceError, "MPI has been finalized"};
  library = &mpi;
  return {};
}
