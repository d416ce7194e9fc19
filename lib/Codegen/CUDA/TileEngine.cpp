//===- TileEngine.cpp - Multiplying tiles in shared memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/TileEngine.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

Value TileEngine::loadVector(Value buffer, Value offset, int64_t count) const {
  return vector::LoadOp::create(
      b, VectorType::get(count, getElementTypeOrSelf(buffer)), buffer, offset,
      /*nontemporal=*/false,
      llvm::Align(std::min<int64_t>(count * getElementBytes(buffer), 16)));
}

namespace {
/// Each of 16 by 16 threads sums a few rows and columns, term by term.
class ScalarEngine final : public TileEngine {
public:
  static constexpr int64_t kSide = 16, kMaxPerThread = 4;

  ScalarEngine(Team &team, ArrayRef<Factor> factors)
      : TileEngine(team, factors, /*sliceTerms=*/16,
                   factors[0].tileExtent * factors[1].tileExtent /
                       kBlockThreads) {
    for (auto [side, factor] : llvm::enumerate(factors))
      for (size_t i = 0; i < factor.values.size(); ++i)
        buffers[side].push_back(team.allocate(factor.values[0].getType(),
                                              sliceTerms * getStride(side)));
  }

  Value locate(unsigned side, Value position, Value term) const override {
    return b.add(b.mul(term, getStride(side)), position);
  }
  Values multiply(ValueRange sums) const override;
  std::pair<Value, Value> locateSum(int64_t number) const override {
    return {b.add(getFirst(0), number / getShare(1)),
            b.add(getFirst(1), number % getShare(1))};
  }

private:
  /// The padding spreads the terms of one position over the banks.
  int64_t getStride(unsigned side) const {
    return factors[side].tileExtent + kMaxPerThread;
  }
  int64_t getShare(unsigned side) const {
    return factors[side].tileExtent / kSide;
  }
  Value getFirst(unsigned side) const {
    return b.mul(side ? b.rem(team.thread, kSide) : b.div(team.thread, kSide),
                 getShare(side));
  }
};

/// Each of 2 by 4 warps sums 32 rows and 16 columns, as 2 by 2 *fragments* of
/// PTX's `mma.m16n8k16`.
class TensorEngine final : public TileEngine {
public:
  static constexpr int64_t kTileExtent = 64;

  TensorEngine(Team &team, ArrayRef<Factor> factors)
      : TileEngine(team, factors, /*sliceTerms=*/32, /*numSums=*/16) {
    for (Values &own : buffers)
      own.push_back(
          team.allocate(factors[0].values[0].getType(), kTileExtent * kStride));
  }

  Value locate(unsigned, Value position, Value term) const override {
    return b.add(b.mul(position, kStride), term);
  }
  Values multiply(ValueRange sums) const override;
  std::pair<Value, Value> locateSum(int64_t number) const override {
    int64_t fragment = number / 4, part = number % 4;
    return {
        b.add(b.add(getFirst(0), getGroup()),
              (fragment / 2 * 16) + (part / 2 * 8)),
        b.add(b.add(getFirst(1), getPair()), (fragment % 2 * 8) + (part % 2))};
  }

private:
  /// With this padding, a warp's loads of a fragment use all 32 banks.
  static constexpr int64_t kStride = 40;

  Value getFirst(unsigned side) const {
    Value warp = b.div(team.thread, kWarpSize);
    return side ? b.mul(b.rem(warp, 4), 16) : b.mul(b.div(warp, 4), 32);
  }
  /// A *group* of four lanes shares a row or a column, and each has a pair of
  /// neighbouring elements of it.
  Value getGroup() const { return b.div(b.rem(team.thread, kWarpSize), 4); }
  Value getPair() const { return b.mul(b.rem(team.thread, 4), 2); }
};
} // namespace

Values ScalarEngine::multiply(ValueRange sums) const {
  auto addTerm = [&](Value term, ValueRange running) {
    auto load = [&](unsigned side, Value buffer) {
      Value all = loadVector(buffer, locate(side, getFirst(side), term),
                             getShare(side));
      return llvm::map_to_vector(llvm::seq(getShare(side)), [&](int64_t i) {
        return vector::ExtractOp::create(b, all, i).getResult();
      });
    };
    Values lhs = load(0, buffers[0][0]), rhs = load(1, buffers[1][0]), flags;
    if (buffers[1].size() > 1)
      flags = load(1, buffers[1][1]);
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(lhs[0].getType()));

    Values next;
    for (auto [i, sum] : llvm::enumerate(running)) {
      size_t row = i / rhs.size(), column = i % rhs.size();
      Value added = math::FmaOp::create(b, lhs[row], rhs[column], sum);
      if (!flags.empty())
        added = b.select(arith::CmpFOp::create(b, arith::CmpFPredicate::ONE,
                                               flags[column], zero),
                         added, sum);
      next.push_back(added);
    }
    return next;
  };
  return b.forLoop(0, sliceTerms, sums, addTerm);
}

Values TensorEngine::multiply(ValueRange sums) const {
  bool isF16 = factors[0].values[0].getType().isF16();
  NVVM::MMATypes type = isF16 ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  auto load = [&](unsigned side, int64_t position, int64_t term) -> Value {
    Value own = b.add(b.add(getFirst(side), getGroup()), position);
    Value pair = loadVector(buffers[side][0],
                            locate(side, own, b.add(getPair(), term)), 2);
    return isF16 ? pair : LLVM::BitcastOp::create(b, b.getI32Type(), pair);
  };
  Type result = LLVM::LLVMStructType::getLiteral(
      b.getContext(), SmallVector<Type>(4, b.getF32Type()));

  Values next = sums;
  for (int64_t k = 0; k < sliceTerms; k += 16) {
    for (int64_t fragment : llvm::seq(4)) {
      int64_t row = fragment / 2 * 16, column = fragment % 2 * 8;
      Values lhs = {load(0, row, k), load(0, row + 8, k), load(0, row, k + 8),
                    load(0, row + 8, k + 8)};
      Values rhs = {load(1, column, k), load(1, column, k + 8)};
      MutableArrayRef<Value> own = MutableArrayRef(next).slice(4 * fragment, 4);
      Value found = NVVM::MmaOp::create(
          b, result, lhs, rhs, own, {16, 8, 16}, /*b1Op=*/std::nullopt,
          /*intOverflow=*/std::nullopt, std::array{type, type},
          std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
      for (auto [i, sum] : llvm::enumerate(own))
        sum = LLVM::ExtractValueOp::create(b, found, int64_t(i));
    }
  }
  return next;
}

int64_t TileEngine::chooseExtent(StaticCount count, bool usesTensorCores) {
  constexpr int64_t kMost = ScalarEngine::kSide * ScalarEngine::kMaxPerThread;
  if (usesTensorCores)
    return TensorEngine::kTileExtent;
  return int64_t(llvm::PowerOf2Ceil(
      std::clamp(count.value_or(kMost), ScalarEngine::kSide, kMost)));
}

std::unique_ptr<TileEngine>
TileEngine::create(Team &team, ArrayRef<Factor> factors, bool usesTensorCores) {
  if (usesTensorCores)
    return std::make_unique<TensorEngine>(team, factors);
  return std::make_unique<ScalarEngine>(team, factors);
}
