//===- KernelLibrary.h - The kernels of a compiled module -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_RUNTIME_CUDA_KERNELLIBRARY_H
#define INDEXEDUPDATE_LIB_RUNTIME_CUDA_KERNELLIBRARY_H

#include "Runtime/CUDA/Device.h"

namespace mlir::iu::runtime::cuda {

/// The kernels and constants of a compiled module, which each device loads when
/// it first needs them. Many threads may share this.
class KernelLibrary : public std::enable_shared_from_this<KernelLibrary> {
public:
  explicit KernelLibrary(KernelImage image) : image(std::move(image)) {}
  explicit KernelLibrary(const char *encoded)
      : KernelLibrary(KernelImage::decode(encoded)) {}
  /// Does not call the driver, so a graph's destructor may run it.
  ~KernelLibrary();

  /// The device's context must be current for these two.
  Status getKernel(Device &device, int64_t number, Kernel &kernel);
  /// Gives the device's copy of a global.
  Status getConstant(Device &device, const void *global, size_t bytes,
                     void *&copy);

  const KernelImage image;

private:
  struct Loaded;

  Loaded &getLoaded(Device &device);
  Status load(Device &device, Module &module) const;

  std::mutex mutex;
  std::map<Device *, std::shared_ptr<Loaded>> loaded;
};

/// Makes a copy that any stream may read, without waiting for any of them. Its
/// memory is later kept for `stream`.
Status uploadAside(Device &device, const void *from, size_t bytes,
                   Stream stream, Storage &copy);

} // namespace mlir::iu::runtime::cuda

#endif // INDEXEDUPDATE_LIB_RUNTIME_CUDA_KERNELLIBRARY_H
