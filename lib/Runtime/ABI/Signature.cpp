//===- Signature.cpp - Signatures as constant data ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ABI/Function.h"

using namespace mlir::iu::runtime;

std::vector<int64_t> Signature::encode() const {
  std::vector<int64_t> words;
  for (const std::vector<Parameter> *list : {&arguments, &results}) {
    words.push_back(int64_t(list->size()));
    for (const Parameter &parameter : *list) {
      words.insert(words.end(), {parameter.element.code, parameter.element.bits,
                                 parameter.isScalar, parameter.isDonated,
                                 int64_t(parameter.shape.size())});
      words.insert(words.end(), parameter.shape.begin(), parameter.shape.end());
    }
  }
  return words;
}

Signature Signature::decode(const int64_t *words) {
  Signature signature;
  for (std::vector<Parameter> *list :
       {&signature.arguments, &signature.results}) {
    list->resize(*words++);
    for (Parameter &parameter : *list) {
      parameter.element.code = uint8_t(*words++);
      parameter.element.bits = uint8_t(*words++);
      parameter.element.lanes = 1;
      parameter.isScalar = *words++;
      parameter.isDonated = *words++;
      int64_t rank = *words++;
      parameter.shape.assign(words, words + rank);
      words += rank;
    }
  }
  return signature;
}
