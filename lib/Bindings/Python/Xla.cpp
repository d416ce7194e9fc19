//===- Xla.cpp - Compiled code as a custom call of XLA --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One handler serves all functions, on the CPU and on CUDA. Its only attribute
// is the key of one. A call runs no Python code, and does not take the GIL.
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Frameworks.h"

#include "Bindings/Python/Process.h"
#include "Bindings/Python/Program.h"
#include "Bindings/Python/XlaABI.h"
#include "Runtime/Threads.h"

#include <mutex>

using namespace mlir::iu;
using namespace mlir::iu::python;

namespace {
/// The code for each key. It is never freed, since XLA does not say when the
/// last call of an executable has ended.
class Registry {
public:
  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }

  void add(uint64_t key, const Code &code) {
    std::scoped_lock lock(mutex);
    codes.try_emplace(key, code);
  }
  const runtime::Function *find(uint64_t key) {
    std::scoped_lock lock(mutex);
    auto found = codes.find(key);
    return found == codes.end() ? nullptr : found->second.function;
  }

private:
  std::mutex mutex;
  std::map<uint64_t, Code> codes;
};

class XlaThreads : public runtime::BorrowedThreads {
public:
  explicit XlaThreads(const xla::Frame &frame)
      : BorrowedThreads(countThreads(frame)), frame(frame) {}

  void recruit(const std::shared_ptr<runtime::TaskBatch> &batch,
               int64_t numHelpers) override;

private:
  static int64_t countThreads(const xla::Frame &frame);

  const xla::Frame &frame;
};

/// XLA's buffers, which are in row-major order.
class Arrays {
public:
  Arrays(const xla::Buffers &buffers, llvm::ArrayRef<runtime::Parameter> types,
         int device);

  const runtime::Argument *data() const { return arrays.data(); }

private:
  llvm::SmallVector<llvm::SmallVector<int64_t, 4>, 8> strides;
  llvm::SmallVector<runtime::Argument, 8> arrays;
};
} // namespace

/// Frees `error`, and returns whether there was one.
static bool discard(const xla::Frame &frame, xla::Error *error) {
  xla::DestroyRequest request = {{sizeof(request)}, error};
  if (error)
    frame.functions->destroyError(&request);
  return error;
}

int64_t XlaThreads::countThreads(const xla::Frame &frame) {
  int64_t count = 1;
  xla::CountRequest request = {{sizeof(request)}, frame.context, &count};
  return discard(frame, frame.functions->countThreads(&request)) ? 1 : count;
}

void XlaThreads::recruit(const std::shared_ptr<runtime::TaskBatch> &batch,
                         int64_t numHelpers) {
  using Share = std::shared_ptr<runtime::TaskBatch>;
  auto help = [](void *share) {
    (*std::unique_ptr<Share>(static_cast<Share *>(share)))->help();
  };
  for (int64_t i = 0; i < numHelpers; ++i) {
    auto *share = new Share(batch);
    xla::ScheduleRequest request = {
        {sizeof(request)}, frame.context, help, share};
    if (discard(frame, frame.functions->schedule(&request)))
      delete share;
  }
}

Arrays::Arrays(const xla::Buffers &buffers,
               llvm::ArrayRef<runtime::Parameter> types, int device)
    : strides(types.size()) {
  for (auto [buffer, type, steps] : llvm::zip_equal(
           llvm::ArrayRef(buffers.items, buffers.count), types, strides)) {
    steps.resize(buffer->rank);
    auto stride = int64_t(type.getElementBytes());
    for (int64_t axis = buffer->rank; axis-- > 0; stride *= buffer->shape[axis])
      steps[axis] = stride;
    arrays.push_back({buffer->data, buffer->shape, steps.data()});
    arrays.back().device = device;
  }
}

static runtime::Status run(const xla::Frame &frame) {
  const runtime::Function *function =
      frame.attributes.count != 1
          ? nullptr
          : Registry::get().find(
                *static_cast<uint64_t *>(frame.attributes.items[0]->value));
  if (!function)
    return {IuValueError, "this function of indexed_update was not compiled "
                          "in this process"};
  xla::StreamRequest stream = {{sizeof(stream)}, frame.context, nullptr};
  xla::DeviceRequest device = {{sizeof(device)}, frame.context, runtime::kHost};
  std::optional<XlaThreads> threads;
  if (!function->kernels)
    threads.emplace(frame);
  else if (discard(frame, frame.functions->getStream(&stream)) ||
           discard(frame, frame.functions->getDevice(&device)))
    return {IuDeviceError, "XLA does not say which GPU and stream to use"};

  Arrays arguments(frame.arguments, function->signature.arguments,
                   device.ordinal),
      buffers(frame.results, function->signature.results, device.ordinal);
  runtime::cuda::StreamScope scope(stream.stream);
  DeferSignals deferral;
  std::vector<runtime::Result> results;
  return function->call(arguments.data(), results, buffers.data());
}

static xla::Error *handle(xla::Frame *frame) noexcept {
  if (xla::Extension *query = frame->header.extensions;
      query && query->kind == xla::Extension::kMetadataKind) {
    query->metadata->version = {{sizeof(xla::Version)}, 0, 1};
    query->metadata->traits = 0;
    return nullptr;
  }
  runtime::Status status = run(*frame);
  if (!status.failed())
    return nullptr;
  std::string message = status.toString();
  xla::ErrorRequest request = {
      {sizeof(request)}, message.c_str(), xla::ErrorRequest::kInvalidArgument};
  if (status.code == IuIndexError)
    request.code = xla::ErrorRequest::kOutOfRange;
  else if (status.code == IuMemoryError)
    request.code = xla::ErrorRequest::kResourceExhausted;
  return frame->functions->createError(&request);
}

void python::bindXla(nb::module_ &module) {
  module.attr("xla_handler") = nb::capsule(reinterpret_cast<void *>(handle));
  module.def("register_with_xla", [](uint64_t key, const Code &code) {
    Registry::get().add(key, code);
  });
}
