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

/// Replaces each element but the first along `axis` with what `combine` gives
/// for the previous result and that element.
static llvm::Expected<Data>
scan(const HostTensor &source, int64_t axis, bool reverse,
     function_ref<llvm::Expected<Scalar>(Scalar, Scalar)> combine) {
  llvm::Expected<HostTensor> results = source.clone();
  if (!results)
    return results.takeError();
  ArrayRef<int64_t> shape = results->getShape();
  auto visit = [&](Position position) -> llvm::Error {
    int64_t &coordinate = position[axis];
    if (coordinate == 0)
      return llvm::Error::success();
    if (reverse)
      coordinate = shape[axis] - 1 - coordinate;
    int64_t here = getNumber(position, shape);
    coordinate -= reverse ? -1 : 1;
    llvm::Expected<Scalar> next =
        combine(results->load(getNumber(position, shape)), results->load(here));
    if (next)
      results->store(here, *next);
    return next.takeError();
  };
  if (llvm::Error error = forEachPosition(shape, visit))
    return error;
  return Data{*results};
}

llvm::Expected<Data> reference::evaluateCumsum(Evaluator &e, CumsumOp op) {
  return scan(e.getTensor(op.getSource()), op.getAxis(), op.getReverse(), add);
}

llvm::Expected<Data> reference::evaluateCumulate(Evaluator &e, CumulateOp op) {
  auto combine = [&](Scalar previous,
                     Scalar element) -> llvm::Expected<Scalar> {
    llvm::Expected<Data> yielded = e.run(op.getBody(), {previous, element});
    if (!yielded)
      return yielded.takeError();
    return std::get<Scalar>(yielded->front());
  };
  return scan(e.getTensor(op.getSource()), op.getAxis(), /*reverse=*/false,
              combine);
}
