//===- Scheme.cpp - What some samples have in common ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Generalize/Scheme.h"

#include <map>

using namespace mlir;
using namespace mlir::iu;

Scheme::Scheme(const Sample &sample, bool isOpen)
    : numbers(sample.numbers), variables(numbers.size(), kNone) {
  if (!isOpen)
    return;
  // An integer is taken to be the one extent of the arguments that it equals,
  // unless it is so small that this may well be chance.
  constexpr int64_t kMinTelling = 16;
  std::map<int64_t, SmallVector<unsigned>> axes;
  for (unsigned axis : sample.argumentAxes)
    if (numbers[axis].integer >= kMinTelling)
      axes[numbers[axis].integer].push_back(axis);
  std::map<std::pair<int64_t, StringRef>, unsigned> firsts;
  for (auto [i, number] : llvm::enumerate(numbers)) {
    if (!sample.isSizeLike[i])
      continue;
    bool isShared = !number.bytes.empty() || axes[number.integer].size() == 1;
    variables[i] = isShared
                       ? firsts.try_emplace({number.integer, number.bytes}, i)
                             .first->second
                       : i;
  }
}

bool Scheme::contains(const Sample &sample) const {
  return llvm::all_of(llvm::seq(numbers.size()), [&](size_t i) {
    return sample.numbers[i] ==
           (variables[i] == kNone ? numbers[i] : sample.numbers[variables[i]]);
  });
}

Scheme Scheme::widen(const Sample &sample) const {
  // Numbers share a variable if they were always equal, and still are.
  using Key = std::tuple<unsigned, int64_t, StringRef, int64_t, StringRef>;
  std::map<Key, unsigned> firsts;
  Scheme wider = *this;
  for (auto [i, old, now] : llvm::enumerate(numbers, sample.numbers)) {
    if (variables[i] == kNone && old == now)
      continue;
    Key key = {variables[i], old.integer, old.bytes, now.integer, now.bytes};
    wider.variables[i] = firsts.try_emplace(key, i).first->second;
  }
  return wider;
}
