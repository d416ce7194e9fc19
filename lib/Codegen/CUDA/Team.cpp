//===- Team.cpp - The threads of a block, working together ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CUDA/Team.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;
using namespace mlir::iu;
using namespace mlir::iu::cuda;

static int64_t getStoredBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getStoredBytes(complex.getElementType());
  return int64_t(llvm::PowerOf2Ceil(DataLayout().getTypeSize(type)));
}

/// The launch has one workgroup attribution, of bytes, which grows as needed.
Value Team::allocate(Type element, int64_t count) {
  auto getType = [&](Type type, int64_t size) {
    return MemRefType::get({size}, type, MemRefLayoutAttrInterface(),
                           b.getI64IntegerAttr(kSharedSpace));
  };
  if (launch.getWorkgroupAttributions().empty())
    launch.addWorkgroupAttribution(getType(b.getI8Type(), 0), b.getLoc());
  Value bytes = launch.getWorkgroupAttributions().front();

  Value offset = b.index(usedBytes);
  usedBytes += int64_t(llvm::alignTo(count * getStoredBytes(element), 16));
  if (usedBytes > *getStaticSize(bytes))
    bytes.setType(getType(b.getI8Type(), usedBytes));
  return memref::ViewOp::create(b, getType(element, count), bytes, offset,
                                ValueRange());
}

void Team::freeAll() {
  synchronize();
  usedBytes = 0;
}

TupleArray::TupleArray(Team &team, TypeRange types, int64_t count) : b(team.b) {
  for (Type type : types)
    buffers.push_back(team.allocate(type, count));
}

TupleArray::TupleArray(IndexBuilder &b, TypeRange types, Value count) : b(b) {
  for (Type type : types)
    buffers.push_back(buildScratch(b, count, type));
}

std::optional<int64_t> TupleArray::countBytes(TypeRange types) {
  int64_t bytes = 0;
  for (Type type : types) {
    if (!type.isIntOrIndexOrFloat() && !isa<ComplexType>(type))
      return std::nullopt;
    bytes += getStoredBytes(type);
  }
  return bytes;
}

Values TupleArray::load(Value offset) const {
  return llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
    return memref::LoadOp::create(b, buffer, offset);
  });
}

void TupleArray::store(ValueRange tuple, Value offset) const {
  for (auto [member, buffer] : llvm::zip_equal(tuple, buffers))
    memref::StoreOp::create(b, member, buffer, offset);
}

void TupleArray::free() const {
  for (Value buffer : buffers)
    memref::DeallocOp::create(b, buffer);
}

Value PowerOfTwo::findExponent(IndexBuilder &b, Value number) {
  Value below = b.createOrFold<arith::IndexCastOp>(b.getI64Type(),
                                                   b.sub(b.max(number, 1), 1));
  return b.sub(64, b.toIndex(b.createOrFold<math::CountLeadingZerosOp>(below)));
}

Value PowerOfTwo::mul(Value x) const {
  return b.createOrFold<arith::ShLIOp>(x, exponent);
}

Value PowerOfTwo::div(Value x) const {
  return b.createOrFold<arith::ShRUIOp>(x, exponent);
}

Values cuda::selectEach(IndexBuilder &b, Value condition, ValueRange ifTrue,
                        ValueRange ifFalse) {
  Values chosen;
  for (auto [first, second] : llvm::zip_equal(ifTrue, ifFalse))
    chosen.push_back(b.select(condition, first, second));
  return chosen;
}
