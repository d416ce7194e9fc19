//===- Benchmark.cpp - Timing a compiled function -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tools/Benchmark.h"

#include "IR/Donation.h"
#include "Transforms/Sharding/Ranks.h"

#include <chrono>

using namespace mlir;
using namespace mlir::iu;

using Clock = std::chrono::steady_clock;

static constexpr std::chrono::seconds kBudget(1);
static constexpr size_t kMinCalls = 3;
static constexpr size_t kMaxCalls = 31;

static llvm::Expected<double> timeCall(const Executable &executable,
                                       func::FuncOp function,
                                       ArrayRef<HostTensor> arguments) {
  SmallVector<HostTensor> fresh(arguments);
  for (auto [i, argument] : llvm::enumerate(fresh))
    if (isDonated(function, i))
      if (llvm::Error error = argument.clone().moveInto(argument))
        return error;

  auto views = llvm::map_to_vector(fresh, std::mem_fn(&HostTensor::toDLPack));
  StringRef name = function.getName();
  Clock::time_point start = Clock::now();
  auto results = executable.call(name, views);
  std::chrono::duration<double> elapsed = Clock::now() - start;
  if (!results)
    return results.takeError();
  return elapsed.count();
}

llvm::Expected<Timing> iu::benchmark(const Executable &executable,
                                     func::FuncOp function,
                                     ArrayRef<HostTensor> arguments) {
  if (llvm::Error error = timeCall(executable, function, arguments).takeError())
    return error;

  SmallVector<double> times;
  Clock::time_point deadline = Clock::now() + kBudget;
  // All ranks must make the same number of calls, whatever their clocks say.
  size_t minCalls = isCollective(function) ? kMaxCalls : kMinCalls;
  while (times.size() < minCalls ||
         (times.size() < kMaxCalls && Clock::now() < deadline))
    if (llvm::Error error = timeCall(executable, function, arguments)
                                .moveInto(times.emplace_back()))
      return error;

  llvm::sort(times);
  return Timing{times[times.size() / 2], times.front(), times.size()};
}
