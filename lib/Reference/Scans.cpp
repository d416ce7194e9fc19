//===- Scans.cpp - Reference evaluation of running sums -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/Evaluator.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

static Scalar add(const Scalar &lhs, const Scalar &rhs) {
  if (const auto *x = std::get_if<APInt>(&lhs))
    return x->getBitWidth() == 1 ? *x | std::get<APInt>(rhs)
                                 : *x + std::get<APInt>(rhs);
  if (const auto *x = std::get_if<double>(&lhs))
    return *x + std::get<double>(rhs);
  using Complex = std::complex<double>;
  return std::get<Complex>(lhs) + std::get<Complex>(rhs);
}

llvm::Expected<Data> reference::evaluateCumsum(Evaluator &e, CumsumOp op) {
  llvm::Expected<HostTensor> sums = e.getTensor(op.getSource()).clone();
  if (!sums)
    return sums.takeError();
  ArrayRef<int64_t> shape = sums->getShape();
  int64_t step = op.getReverse() ? -1 : 1;
  llvm::cantFail(forEachPosition(shape, [&](Position position) {
    int64_t &coordinate = position[op.getAxis()];
    if (coordinate == 0)
      return llvm::Error::success();
    if (op.getReverse())
      coordinate = shape[op.getAxis()] - 1 - coordinate;
    int64_t here = getNumber(position, shape);
    coordinate -= step;
    sums->store(here,
                add(sums->load(getNumber(position, shape)), sums->load(here)));
    return llvm::Error::success();
  }));
  return Data{*sums};
}
