//===- Packing.cpp - Strided arrays on a GPU ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The runtime has no compiler, so these kernels are written in PTX.
//
//===----------------------------------------------------------------------===//

#include "Runtime/CUDA/Packing.h"

#include <algorithm>

using namespace mlir::iu::runtime;
using namespace mlir::iu::runtime::cuda;

static constexpr size_t kKernelAxes = 6;
static constexpr int64_t kThreads = 256, kMaxUnitBytes = 8;

/// Returns a kernel in which each thread copies one *unit*. Its parameters are
/// the reserved words, the two addresses, the number of units, and an extent
/// and a stride for each axis, from the last to the first.
static std::string writeKernel(const std::string &name, int64_t unitBytes) {
  auto load = [&](const char *target, size_t word) {
    return std::string("ld.param.u64 ") + target + ", [" + name + "_" +
           std::to_string(kReservedWords + word) + "];\n";
  };
  std::string ptx = ".visible .entry " + name + "(";
  for (size_t i = 0; i < kReservedWords + 3 + (2 * kKernelAxes); ++i)
    ptx += (i ? ", .param .u64 " : ".param .u64 ") + name + "_" +
           std::to_string(i);
  ptx += R"() {
.reg .pred %isDone;
.reg .b32 %block, %size, %thread;
.reg .b64 %to, %from, %number, %extent, %stride, %rest, %unit;
mov.u32 %block, %ctaid.x;
mov.u32 %size, %ntid.x;
mov.u32 %thread, %tid.x;
cvt.u64.u32 %number, %thread;
mad.wide.u32 %number, %block, %size, %number;
)" + load("%to", 0) +
         load("%from", 1) + load("%extent", 2) +
         "setp.ge.u64 %isDone, %number, %extent;\n@%isDone ret;\n"
         "mad.lo.u64 %to, %number, " +
         std::to_string(unitBytes) + ", %to;\n";
  for (size_t axis = 0; axis < kKernelAxes; ++axis)
    ptx += load("%extent", 3 + (2 * axis)) + load("%stride", 4 + (2 * axis)) +
           R"(div.u64 %rest, %number, %extent;
mul.lo.u64 %extent, %rest, %extent;
sub.u64 %number, %number, %extent;
mad.lo.u64 %from, %number, %stride, %from;
mov.u64 %number, %rest;
)";
  std::string type = ".u" + std::to_string(8 * unitBytes);
  return ptx + "ld" + type + " %unit, [%from];\nst" + type +
         " [%to], %unit;\nret;\n}\n";
}

/// Kernel `n` copies units of 2^n bytes.
static KernelLibrary &getKernels() {
  static auto *kernels = [] {
    KernelImage image;
    std::string &ptx = image.ptx[80];
    ptx = ".version 7.8\n.target sm_80\n.address_size 64\n";
    for (int64_t bytes = 1; bytes <= kMaxUnitBytes; bytes *= 2)
      ptx += writeKernel(
          image.names.emplace_back("iu_pack_" + std::to_string(bytes)), bytes);
    return new KernelLibrary(image);
  }();
  return *kernels;
}

/// `axes` go from the last to the first, and count units.
static void launchAll(Session &session, std::byte *to, const std::byte *from,
                      std::vector<Axis> axes, int64_t unitBytes) {
  int64_t units = 1;
  for (Axis axis : axes)
    units *= axis.extent;
  if (axes.size() > kKernelAxes) {
    Axis outer = axes.back();
    axes.pop_back();
    for (int64_t i = 0; i < outer.extent; ++i)
      launchAll(session, to + (i * (units / outer.extent) * unitBytes),
                from + (i * outer.stride), axes, unitBytes);
    return;
  }
  axes.resize(kKernelAxes, {1, 0});
  std::vector<int64_t> words(kReservedWords);
  words.insert(words.end(),
               {int64_t(toAddress(to)), int64_t(toAddress(from)), units});
  for (Axis axis : axes)
    words.insert(words.end(), {axis.extent, axis.stride});
  session.launch(getKernels(), __builtin_ctzll(unitBytes),
                 (units + kThreads - 1) / kThreads, kThreads, words.data(),
                 int64_t(words.size()), /*mayFail=*/false);
}

void cuda::pack(Session &session, std::byte *to, const std::byte *from,
                std::vector<Axis> axes, size_t elementBytes) {
  // The bytes of an element are an axis too. Axes that continue one another
  // become one.
  std::vector<Axis> merged = {{int64_t(elementBytes), 1}};
  uint64_t lowBits = toAddress(from) | kMaxUnitBytes;
  for (; !axes.empty(); axes.pop_back()) {
    Axis axis = axes.back(), &inner = merged.back();
    if (axis.extent == 1 || axis.stride == inner.extent * inner.stride) {
      inner.extent *= axis.extent;
      continue;
    }
    merged.push_back(axis);
    lowBits |= axis.stride;
  }
  int64_t unitBytes = int64_t(1) << __builtin_ctzll(lowBits | merged[0].extent);
  merged[0] = {merged[0].extent / unitBytes, unitBytes};
  if (merged[0].extent == 1)
    merged.erase(merged.begin());
  launchAll(session, to, from, merged, unitBytes);
}
