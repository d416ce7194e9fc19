//===- WideSums.cpp - The float sums of linalg ops ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reference/WideSums.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::reference;

static std::complex<double> toComplex(const Scalar &number) {
  const auto *real = std::get_if<double>(&number);
  return real ? *real : std::get<std::complex<double>>(number);
}

WideSums::WideSums(linalg::LinalgOp op, ArrayRef<Datum> results) : op(op) {
  if (results.size() != 1 || op.getNumReductionLoops() == 0)
    return;
  Value running = op.getRegionOutputArgs().front();
  Operation *add = op.getBlock()->back().getOperand(0).getDefiningOp();
  if (!isa_and_present<arith::AddFOp, complex::AddOp>(add) ||
      !add->hasOneUse() || !running.hasOneUse() || *running.user_begin() != add)
    return;
  term = add->getOperand(add->getOperand(0) == running);
  if (term.getType().isF64() && term.getDefiningOp<arith::ExtFOp>())
    return;
  result = std::get<HostTensor>(results.front());
  for (int64_t i : llvm::seq(result->getNumElements()))
    sums.push_back(toComplex(result->load(i)));
  errors.resize(sums.size());
}

void WideSums::add(const Evaluator &e, const Position &point) {
  if (!result)
    return;
  int64_t i = getNumber(op.getIndexingMapsArray().back().compose(point),
                        result->getShape());
  Number old = sums[i], added = toComplex(e.getScalar(term));
  sums[i] = old + added;
  Number taken = sums[i] - old;
  errors[i] += (old - (sums[i] - taken)) + (added - taken);
}

void WideSums::finish() {
  if (!result)
    return;
  auto complexType = dyn_cast<ComplexType>(term.getType());
  Type part = complexType ? complexType.getElementType() : term.getType();
  auto correct = [&](double sum, double error) {
    return part.isF64() && (error < 0 || error > 0) ? sum + error : sum;
  };
  for (auto [i, sum, error] : llvm::enumerate(sums, errors)) {
    Number total(correct(sum.real(), error.real()),
                 correct(sum.imag(), error.imag()));
    result->store(i, complexType ? Scalar(total) : Scalar(total.real()));
  }
}
