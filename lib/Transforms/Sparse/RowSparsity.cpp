//===- RowSparsity.cpp - Which tensors are row-sparse ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Sparse/RowSparsity.h"

#include "Analysis/Combiner.h"
#include "Analysis/ExtentAnalysis.h"
#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "Transforms/Simplify/Algebra.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::iu;

using linalg::LinalgOp;
using Entry = SubscriptLayout::Entry;
using Operands = SmallVector<ElementOperand>;

/// Bounds the chains of inlined ops, which are followed by recursion.
static constexpr unsigned kMaxDepth = 128;

//===----------------------------------------------------------------------===//
// Ops that work element by element
//===----------------------------------------------------------------------===//

static bool isReduction(Operation *op) {
  auto dense = dyn_cast<LinalgOp>(op);
  return dense && !dense.isAllParallelLoops();
}

static Operands getLinalgOperands(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 ||
      op.hasIndexSemantics() || !isMemoryEffectFree(op))
    return {};
  AffineMap written = op.getIndexingMapsArray().back();
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  if (llvm::any_of(captured, isTensor) ||
      !(isReduction(op) ? matchCombiner(op) && written.isProjectedPermutation()
                        : written.isIdentity()))
    return {};

  Operands operands;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    AffineMap map = op.getMatchingIndexingMap(operand);
    auto isSimple = [](AffineExpr expr, int64_t extent) {
      return isa<AffineDimExpr>(expr) || (expr == 0 && extent == 1);
    };
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true) ||
        !llvm::all_of_zip(map.getResults(), op.getShape(operand), isSimple))
      return {};
    if (op.isDpsInput(operand) || !isReduction(op))
      operands.push_back(
          {operand->get(), map, op.getMatchingBlockArgument(operand)});
  }
  return operands;
}

/// Matches an op that keeps the order of the elements of its first operand, if
/// the two shapes differ only in static extents of 1.
static Operands getViewOperands(Operation *op) {
  Builder b(op);
  ArrayRef<int64_t> to = getStaticShape(op->getResult(0));
  auto axes = llvm::filter_to_vector(
      llvm::seq(to.size()), [&](size_t axis) { return to[axis] != 1; });
  const auto *next = axes.begin();
  SmallVector<AffineExpr> position;
  for (int64_t extent : getStaticShape(op->getOperand(0))) {
    if (extent != 1 && (next == axes.end() || to[*next] != extent))
      return {};
    position.push_back(extent == 1 ? b.getAffineConstantExpr(0)
                                   : b.getAffineDimExpr(*next++));
  }
  if (next != axes.end() || to.empty())
    return {};
  return {{op->getOperand(0),
           AffineMap::get(to.size(), 0, position, b.getContext()), nullptr}};
}

Operands iu::getElementOperands(Operation *op) {
  return llvm::TypeSwitch<Operation *, Operands>(op)
      .Case(getLinalgOperands)
      .Case([](AtOp op) {
        return IndexAnalysis(op).selectsAll() ? getViewOperands(op)
                                              : Operands();
      })
      .Case([](SetOp op) -> Operands {
        RankedTensorType type = op.getTensor().getType();
        if (op.getValue().getType() != type ||
            !ExtentAnalysis().fitsSelection(op.getValue(), op) ||
            countWholeAxes(op) != size_t(type.getRank()) ||
            !IndexAnalysis(op).selectsAll())
          return {};
        return {{op.getValue(),
                 Builder(op).getMultiDimIdentityMap(type.getRank()), nullptr}};
      })
      .Default([](Operation *op) {
        return regroupsAxes(op) ? getViewOperands(op) : Operands();
      });
}

Value iu::getComputedElement(Operation *op) {
  auto dense = cast<LinalgOp>(op);
  Operation *combiner = matchCombiner(dense);
  if (!combiner)
    return dense.getBlock()->back().getOperand(0);
  return combiner->getOperand(combiner->getOperand(0) ==
                              dense.getRegionOutputArgs().front());
}

/// Returns whether the first `count` results of `map` are its first loops.
static bool startsWithLoops(AffineMap map, unsigned count) {
  return map.getNumResults() >= count &&
         llvm::all_of(llvm::seq(count), [&](unsigned i) {
           return map.getResult(i) == getAffineDimExpr(i, map.getContext());
         });
}

static bool usesElements(Operation *op) {
  return !isa<tensor::DimOp>(op) && !isOpTriviallyDead(op);
}

/// Returns the one op that uses the elements of `tensor`, or null.
static Operation *getSoleUser(Value tensor) {
  Operation *sole = nullptr;
  for (Operation *user : tensor.getUsers()) {
    if (!usesElements(user) || user == sole)
      continue;
    if (sole)
      return nullptr;
    sole = user;
  }
  return sole;
}

//===----------------------------------------------------------------------===//
// Members
//===----------------------------------------------------------------------===//

RowSparsity::RowSparsity(Operation *root,
                         const DenseMap<Value, unsigned> &gradients) {
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == root)
      return;
    Operation *previous = op->getPrevNode();
    if (op->getNumResults() == 1 && gradients.contains(op->getResult(0))) {
      Value gradient = op->getResult(0);
      TensorBuilder b(op);
      Member &member = members[gradient];
      member.background = Background::getUniform(
          b, b.constant(getElementTypeOrSelf(gradient), 0));
      member.background.isFromGradient = true;
      member.keyRank = gradients.at(gradient);
      member.gradients.insert(gradient);
      listed.insert(gradient);
    } else {
      visit(op);
    }
    size_t first = scalars.size();
    for (op = op->getPrevNode(); op != previous; op = op->getPrevNode())
      scalars.push_back(op);
    std::reverse(scalars.begin() + first, scalars.end());
  });
}

void RowSparsity::eraseUnusedScalars() {
  for (Operation *op : llvm::reverse(scalars))
    if (op->use_empty())
      op->erase();
  scalars.clear();
}

bool RowSparsity::isSparse(Value tensor) const {
  return listed.contains(tensor) ||
         (inlined.contains(tensor) && members.contains(tensor));
}

/// A dense tensor is inlined too if only `user` needs it, as `sqrt(x) + eps`.
Background RowSparsity::getBackground(TensorBuilder &b, Value array,
                                      Operation *user, unsigned depth) {
  if (isSparse(array))
    return members.at(array).background;
  if (isUniform(array))
    return Background::getUniform(b, buildScalar(b, array));
  Operation *op = array.getDefiningOp();
  if (!op || depth == kMaxDepth || op->getBlock() != user->getBlock() ||
      isa<SetOp>(op) || isReduction(op) || members.contains(array) ||
      getSoleUser(array) != user ||
      llvm::any_of(op->getOperands(), [&](Value x) { return isSparse(x); }))
    return Background::getDense(b, array);
  Operands operands = getElementOperands(op);
  if (operands.empty())
    return Background::getDense(b, array);
  inlined.insert(array);
  return findResult(b, op, operands, depth + 1);
}

Background RowSparsity::findResult(TensorBuilder &b, Operation *op,
                                   ArrayRef<ElementOperand> operands,
                                   unsigned depth) {
  DenseMap<Value, Background> known;
  DenseMap<Value, Background> ofArrays;
  for (auto [array, map, element] : operands) {
    if (element && element.use_empty())
      continue;
    if (!ofArrays.contains(array))
      ofArrays[array] = getBackground(b, array, op, depth);
    Background background = ofArrays.at(array);
    if (background.kind == Background::Kept && !map.isIdentity())
      background = {Background::Unknown, background.sample};
    if (!element)
      return background;
    known[element] = background;
  }
  return findBackground(b, op->getRegion(0).front(), getComputedElement(op),
                        std::move(known));
}

/// Succeeds if the first loops of `op` run over the rows of each sparse
/// operand.
std::optional<RowSparsity::Member> RowSparsity::findMember(Operation *op) {
  Operands operands = getElementOperands(op);
  Member member;
  for (const ElementOperand &operand : operands) {
    if (!isSparse(operand.array))
      continue;
    const Member &own = members.at(operand.array);
    if ((!member.gradients.empty() && own.keyRank != member.keyRank) ||
        !startsWithLoops(operand.map, own.keyRank))
      return std::nullopt;
    member.keyRank = own.keyRank;
    member.gradients.insert_range(own.gradients);
    member.depth = std::max(member.depth, own.depth + 1);
    member.culprit = member.culprit ? member.culprit : own.culprit;
  }
  if (member.gradients.empty() || member.depth > kMaxDepth)
    return std::nullopt;
  TensorBuilder b(op);
  member.background = findResult(b, op, operands, /*depth=*/0);
  if (member.background.kind != Background::Unknown)
    member.culprit = nullptr;
  else if (!member.culprit)
    member.culprit = op;
  return member;
}

static bool isStep(Value tensor, const Background &background) {
  return background.kind == Background::Kept &&
         background.base.getType() == tensor.getType();
}

void RowSparsity::addMap(Operation *op, Member member) {
  Value result = op->getResult(0);
  // A step goes on for as long as one formula uses it.
  if (isStep(result, member.background) &&
      !isa_and_present<LinalgOp>(getSoleUser(result)))
    uses[op] = Use::Step;
  else
    inlined.insert(result);
  members[result] = std::move(member);
}

LogicalResult RowSparsity::addReduction(Operation *op, Member term) {
  auto reduction = cast<LinalgOp>(op);
  Operation *combiner = matchCombiner(reduction);
  Value init = reduction.getDpsInits().front();
  if (term.background.kind != Background::Uniform || !isRepeatable(combiner) ||
      isSparse(init))
    return failure();

  AffineMap kept = reduction.getIndexingMapsArray().back();
  auto isKept = [&](unsigned loop) { return kept.isFunctionOfDim(loop); };
  if (llvm::none_of(llvm::seq(term.keyRank), isKept)) {
    uses[op] = Use::Total;
  } else if (auto fill = init.getDefiningOp<linalg::FillOp>();
             startsWithLoops(kept, term.keyRank) && fill &&
             fill.value().getType() == getElementTypeOrSelf(init)) {
    TensorBuilder b(op);
    Value length = b.index(1);
    for (auto [loop, range] :
         llvm::enumerate(reduction.createLoopRanges(b, b.getLoc())))
      if (!isKept(loop))
        length = b.mul(
            length, getValueOrCreateConstantIndexOp(b, b.getLoc(), range.size));
    Member result = term;
    result.depth = 0;
    result.background.sample = buildRepeated(b, combiner, fill.value(),
                                             term.background.sample, length);
    members[op->getResult(0)] = std::move(result);
    listed.insert(op->getResult(0));
    uses[op] = Use::RowReduction;
  } else {
    return failure();
  }
  members[combiner->getResult(0)] = std::move(term);
  return success();
}

/// Succeeds if looking up what `read` selects is likely cheaper than a dense
/// tensor.
LogicalResult RowSparsity::addRead(AtOp read) {
  RankedTensorType type = read.getTensor().getType();
  if (!isSparse(read.getTensor()) ||
      llvm::any_of(read.getIndices(), [&](Value x) { return isSparse(x); }))
    return failure();
  const Member &member = members.at(read.getTensor());
  // A look-up hashes all keys of the gradients, so no loop should repeat it.
  for (Value gradient : member.gradients)
    if (getEnclosingLoop(gradient.getDefiningOp()) != getEnclosingLoop(read))
      return failure();
  // A dropped row is computed as if it were the first.
  ExtentAnalysis extents;
  if (read.getOob() == OobMode::Drop &&
      !llvm::all_of(llvm::seq(type.getRank()), [&](int64_t axis) {
        return extents.isPositive({read.getTensor(), axis});
      }))
    return failure();

  // The size of the table must not matter, since it need not be static.
  constexpr int64_t kMaxSlicedRows = 1024;
  IndexAnalysis indices(read);
  const SubscriptLayout &layout = indices.getLayout();
  ArrayRef<int64_t> rows =
      ArrayRef(layout.shape)
          .drop_back(std::min<size_t>(type.getRank() - member.keyRank,
                                      countWholeAxes(read)));
  if (layout.getEntries(Entry::Array).empty() &&
      (!ShapedType::isStaticShape(rows) ||
       ShapedType::getNumElements(rows) > kMaxSlicedRows))
    return failure();
  uses[read] = Use::Read;
  return success();
}

void RowSparsity::visit(Operation *op) {
  if (llvm::none_of(op->getOperands(), [&](Value x) { return isSparse(x); }) ||
      !usesElements(op))
    return;
  if (std::optional<Member> member = findMember(op)) {
    if (!isReduction(op))
      return addMap(op, std::move(*member));
    if (succeeded(addReduction(op, std::move(*member))))
      return;
  } else if (auto read = dyn_cast<AtOp>(op); read && succeeded(addRead(read))) {
    return;
  }
  for (Value operand : op->getOperands())
    needWhole(operand, op);
}

void RowSparsity::needWhole(Value tensor, Operation *obstacle) {
  if (!isSparse(tensor) || !needed.insert(tensor).second)
    return;
  const Background &background = members.at(tensor).background;
  Operation *op = tensor.getDefiningOp();
  if (listed.contains(tensor)) {
    obstacles[tensor] = obstacle;
  } else if (isStep(tensor, background)) {
    uses[op] = Use::Step;
  } else if (background.kind == Background::Unknown && isa<LinalgOp>(op)) {
    uses[op] = Use::Sweep;
  } else {
    for (Value operand : op->getOperands())
      needWhole(operand, obstacle);
  }
}
