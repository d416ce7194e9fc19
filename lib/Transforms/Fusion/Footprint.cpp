//===- Footprint.cpp - How fusion changes peak memory ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Footprint.h"

#include "Analysis/ExtentAnalysis.h"
#include "Builders/TensorBuilder.h"
#include "IR/CoreOps.h"
#include "IR/Values.h"
#include "Transforms/Fusion/FusionCost.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::iu;

/// Allocations of fewer bytes than this are ignored.
static constexpr double kFewBytes = 1024;
/// The size that is assumed for a dynamic extent.
static constexpr double kAssumedExtent = 1 << 20;
/// The size that is assumed for a table, beside that of its selection.
static constexpr double kTableShare = 1.0 / 16;
/// A producer may move past allocations that total up to this fraction of the
/// bytes that the move keeps alive.
static constexpr double kHarmlessShare = 0.25;
/// Growth by this fraction of the producer's result does not count, such as the
/// maxima of the rows in `x - x.max(axis=1)`.
static constexpr double kNegligibleShare = 1.0 / 32;

double iu::estimateBytes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return 0;
  Type element = tensor.getElementType();
  double bytes = 1;
  if (auto complexType = dyn_cast<ComplexType>(element)) {
    element = complexType.getElementType();
    bytes = 2;
  }
  bytes *= element.isIntOrFloat()
               ? llvm::divideCeil(element.getIntOrFloatBitWidth(), CHAR_BIT)
               : sizeof(int64_t);
  for (int64_t extent : tensor.getShape())
    bytes *= ShapedType::isStatic(extent) ? double(extent) : kAssumedExtent;
  return bytes;
}

bool iu::isView(Operation *op) {
  return isa_and_present<GuardOp, tensor::CastOp, tensor::CollapseShapeOp,
                         tensor::ExpandShapeOp, tensor::ExtractSliceOp,
                         tensor::ReshapeOp>(op);
}

static Value skipViews(Value tensor) {
  while (isView(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return tensor;
}

bool iu::holdsElements(Operation *op) {
  return !isView(op) && !isa<tensor::EmptyOp>(op) &&
         !op->hasTrait<OpTrait::ConstantLike>();
}

/// Returns the origin of the first dynamic extent, if that is an argument.
static ExtentAnalysis::Origin findScale(Value tensor, ExtentAnalysis &extents) {
  ArrayRef<int64_t> shape = getStaticShape(tensor);
  const int64_t *first = llvm::find(shape, ShapedType::kDynamic);
  if (first == shape.end())
    return {};
  ExtentAnalysis::Origin origin = extents.find({tensor, first - shape.begin()});
  return isa<BlockArgument>(origin.first) ? origin : ExtentAnalysis::Origin();
}

Footprint::Footprint(ModuleOp module, const InPlaceAnalysis &analysis)
    : analysis(analysis) {
  ExtentAnalysis extents;
  auto noteAllocation = [&](Value tensor, Operation *op) {
    if (double bytes = estimateBytes(tensor.getType()); bytes >= kFewBytes)
      allocations.insert(
          {analysis.getTime(op), {bytes, findScale(tensor, extents)}});
  };
  auto visit = [&](Operation *op) {
    if (isa<tensor::DimOp>(op))
      return;
    noteUses(op->getOperands(), analysis.getTime(getKernel(op)));
    // Updates, loops and branches return buffers that were allocated elsewhere.
    auto kernel = dyn_cast<KernelOpInterface>(op);
    if (holdsElements(op) && !(kernel && kernel.updatesDestination()) &&
        !isa<tensor::InsertOp, tensor::InsertSliceOp, RegionBranchOpInterface>(
            op))
      for (Value result : op->getResults())
        noteAllocation(result, op);
  };
  for (auto function : module.getOps<func::FuncOp>())
    function.getBody().walk(visit);
  for (const Copy &copy : analysis.getCopies())
    noteAllocation(copy.use->get(), copy.use->getOwner());
}

void Footprint::noteUses(ValueRange inputs, Time time) {
  for (Value input : llvm::make_filter_range(inputs, isTensor)) {
    Time &last = lastUses[skipViews(input)];
    last = std::max(last, time);
  }
}

bool Footprint::growsByMoving(Operation *producer, Time target) const {
  // A size that is unrelated to the producer's is most often that of a table,
  // whose rows the producer gathers or scatters several times.
  ExtentAnalysis extents;
  ExtentAnalysis::Origin scale = findScale(producer->getResult(0), extents);
  auto weigh = [&](double bytes, ExtentAnalysis::Origin other) {
    return scale.first && other.first && scale != other ? bytes * kTableShare
                                                        : bytes;
  };
  double saved = estimateBytes(producer->getResult(0).getType());
  double growth = -saved;
  SmallPtrSet<Value, 8> seen;
  for (Value input : getInputs(producer)) {
    Value tensor = skipViews(input);
    Operation *source = tensor.getDefiningOp();
    if (!source || source->getBlock() != producer->getBlock() ||
        !holdsElements(source) || lastUses.lookup(tensor) >= target ||
        !seen.insert(tensor).second)
      continue;
    // An exchange delivers each distinct row once, so it is such a table too.
    double bytes = estimateBytes(tensor.getType());
    growth += isa<ExchangeOp>(source)
                  ? bytes * kTableShare
                  : weigh(bytes, findScale(tensor, extents));
  }
  if (growth < std::max(kFewBytes, saved * kNegligibleShare))
    return false;

  double passed = 0;
  for (auto next = allocations.upper_bound(analysis.getTime(producer));
       next != allocations.end() && next->first < target; ++next) {
    passed += weigh(next->second.bytes, next->second.scale);
    if (passed > growth * kHarmlessShare)
      return true;
  }
  return false;
}

void Footprint::noteMove(Operation *producer, Time target) {
  allocations.erase(analysis.getTime(producer));
  noteUses(getInputs(producer), target);
}
