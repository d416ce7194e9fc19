//===- Signature.cpp - Signatures as constant data ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/Function.h"

using namespace mlir::iu::runtime;

std::vector<int64_t> Signature::encode() const {
  std::vector<int64_t> words = {isCollective};
  for (const std::vector<Parameter> *list : {&arguments, &results}) {
    words.push_back(int64_t(list->size()));
    for (const Parameter &parameter : *list) {
      words.insert(words.end(), {parameter.element.code, parameter.element.bits,
                                 parameter.isScalar, parameter.isDonated,
                                 parameter.shardedRows.has_value(),
                                 parameter.shardedRows.value_or(0)});
      for (const auto *axes : {&parameter.shape, &parameter.layout}) {
        words.push_back(int64_t(axes->size()));
        words.insert(words.end(), axes->begin(), axes->end());
      }
    }
  }
  return words;
}

Signature Signature::decode(const int64_t *words) {
  Signature signature;
  signature.isCollective = *words++;
  for (std::vector<Parameter> *list :
       {&signature.arguments, &signature.results}) {
    list->resize(*words++);
    for (Parameter &parameter : *list) {
      parameter.element.code = uint8_t(*words++);
      parameter.element.bits = uint8_t(*words++);
      parameter.element.lanes = 1;
      parameter.isScalar = *words++;
      parameter.isDonated = *words++;
      if (words[0])
        parameter.shardedRows = words[1];
      words += 2;
      for (auto *axes : {&parameter.shape, &parameter.layout}) {
        int64_t count = *words++;
        axes->assign(words, words + count);
        words += count;
      }
    }
  }
  return signature;
}
