//===- PlanExchanges.cpp - Bucketing, exchanges and local reads -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "IR/Values.h"
#include "IndexedUpdate/Transforms/Passes.h"
#include "Transforms/Sharding/Routes.h"
#include "Transforms/Sparse/Keys.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::iu {
#define GEN_PASS_DEF_PLANEXCHANGESPASS
#include "IndexedUpdate/Transforms/Passes.h.inc"
} // namespace mlir::iu

using namespace mlir;
using namespace mlir::iu;

static Value flatten(TensorBuilder &b, Value tensor) {
  size_t rank = getStaticShape(tensor).size();
  if (rank == 1)
    return tensor;
  ReassociationIndices all(llvm::to_vector(llvm::seq<int64_t>(rank)));
  return tensor::CollapseShapeOp::create(b, tensor, ArrayRef(&all, 1));
}

/// Gives the elements of a vector the shape `shape`.
static Value unflatten(TensorBuilder &b, Value vector, ValueRange shape) {
  return b.generate(shape, [&](ValueRange position) -> Value {
    return tensor::ExtractOp::create(b, vector, b.linearize(position, shape));
  });
}

static Value take(TensorBuilder &b, Value list, Value positions) {
  return Access::trusted(SubscriptItem::index(positions)).read(b, list);
}

/// Returns whether the elements of `tensor` are known not to vary along `axis`.
static bool isConstantAlong(Value tensor, int64_t axis, unsigned depth = 8) {
  tensor = skipCasts(tensor);
  if (axis < 0 || getStaticShape(tensor)[axis] == 1)
    return true;
  if (depth-- == 0)
    return false;
  if (auto set = tensor.getDefiningOp<SetOp>())
    return set.getSubscript().getItems().equals(SubscriptItem::ellipsis()) &&
           isConstantAlong(set.getValue(),
                           int64_t(axis +
                                   getStaticShape(set.getValue()).size() -
                                   getStaticShape(tensor).size()),
                           depth);

  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  if (!op || !op.isAllParallelLoops() || op.hasIndexSemantics())
    return false;
  AffineMap own = op.getIndexingMapMatchingResult(cast<OpResult>(tensor));
  if (!own.isPermutation())
    return false;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    if (!op.payloadUsesValueFromOperand(operand))
      continue;
    AffineMap map = op.getMatchingIndexingMap(operand);
    for (auto [i, position] : llvm::enumerate(map.getResults()))
      if (position.isFunctionOfDim(own.getDimPosition(axis)) &&
          !isConstantAlong(operand->get(), int64_t(i), depth))
        return false;
  }
  return true;
}

namespace {
/// The distinct rows that a read needs.
struct Requests {
  /// That of the rows of other ranks.
  Route route;
  /// The places that other ranks ask this one for, and those that it reads
  /// itself. Its own rows follow the replies, and are not exchanged.
  Value places, ownPlaces;
  /// For each row that is read, its position among those, which is past their
  /// end if it is dropped.
  Value replies;
};

/// Lowers the ops of one function, in order.
class Planner {
public:
  Value lower(TensorBuilder &b, FetchOp op);
  Value lower(TensorBuilder &b, SendOp op);

private:
  Route getRoute(TensorBuilder &b, Value owners);
  Requests getRequests(TensorBuilder &b, Value owners, Value places);

  DenseMap<Value, Route> routes;
  DenseMap<std::pair<Value, Value>, Requests> requests;
};
} // namespace

/// Returns whether `b` may use `earlier`, which is null or was built before.
static bool isInScope(TensorBuilder &b, Value earlier) {
  return earlier &&
         earlier.getParentRegion()->isAncestor(b.getBlock()->getParent());
}

Route Planner::getRoute(TensorBuilder &b, Value owners) {
  Route &route = routes[owners];
  if (!isInScope(b, route.order))
    route = Route::get(b, flatten(b, owners));
  return route;
}

Requests Planner::getRequests(TensorBuilder &b, Value owners, Value places) {
  Requests &known = requests[{owners, places}];
  if (isInScope(b, known.places))
    return known;
  SmallVector<Value> shape = b.getShape(owners);
  owners = flatten(b, owners);
  places = flatten(b, places);
  auto getPlace = [&](Value owner, Value place) {
    return b.select(b.lt(owner, 0), 0, place);
  };
  Value last =
      b.reduce(ReduceKind::UnsignedMax, b.getShape(places), [&](ValueRange i) {
        return getPlace(b.toIndex(tensor::ExtractOp::create(b, owners, i)),
                        b.toIndex(tensor::ExtractOp::create(b, places, i)));
      });
  // One sort finds the distinct rows and buckets them. After the buckets of the
  // other ranks come this rank's rows, and then the dropped ones.
  Value rank = buildRank(b), numRanks = buildNumRanks(b);
  auto getBucket = [&](Value owner) {
    return b.select(b.eq(owner, rank), numRanks,
                    arith::MinUIOp::create(b, owner, b.add(numRanks, 1)));
  };
  Value stride = b.add(last, 1);
  Value keys = mapIndices(b, {owners, places}, [&](ValueRange x) {
    return b.add(b.mul(getBucket(x[0]), stride), getPlace(x[0], x[1]));
  });
  auto distinct = UniqueOp::create(b, keys);
  Value counts = countByOwner(b, take(b, owners, distinct.getFirst()));
  auto getCount = [&](Value owner) {
    return b.toIndex(tensor::ExtractOp::create(b, counts, owner));
  };
  Value sent = b.generate(numRanks, [&](ValueRange owner) {
    return toStored(b, b.select(b.eq(owner[0], rank), 0, getCount(owner[0])));
  });
  Route route = Route::fromCounts(b, sent);
  auto getPlaces = [&](Value begin, Value count) {
    return b.generate(count, [&](ValueRange i) -> Value {
      Value first =
          tensor::ExtractOp::create(b, distinct.getFirst(), b.add(begin, i[0]));
      return tensor::ExtractOp::create(b, places, b.toIndex(first));
    });
  };
  return known = {route,
                  route.send(b, Cargo::Indices,
                             getPlaces(b.index(0), route.numSent)),
                  getPlaces(route.numSent, getCount(rank)),
                  unflatten(b, distinct.getGroups(), shape)};
}

Value Planner::lower(TensorBuilder &b, FetchOp op) {
  auto [route, places, ownPlaces, replies] =
      getRequests(b, op.getOwners(), op.getPlaces());
  auto read = [&](Value wanted) {
    return selectPlaces(b, op.getShard(), wanted, op.getRowRank())
        .read(b, op.getShard());
  };
  Value rows =
      buildExchange(b, Cargo::Replies, read(places), route.received, route.sent,
                    b.add(route.numSent, b.getSize(ownPlaces, 0)));
  rows = selectRange(b, route.numSent, ownPlaces).set(b, rows, read(ownPlaces));
  return op.getDrops() ? selectRows(replies).read(b, rows, op.getFillAttr())
                       : take(b, rows, replies);
}

/// Sends rows of which `span` in a row are equal. Those of them with one owner
/// are adjacent in bucket order, so only the first travels. A flag for each row
/// tells the owner where such a run starts.
static Value sendRuns(TensorBuilder &b, SendOp op, const Route &route,
                      Value span) {
  Value owners = take(b, flatten(b, op.getOwners()), route.order);
  Value starts = b.generate(route.numSent, [&](ValueRange i) {
    auto differs = [&](Value vector, IndexBuilder::Operand divisor) {
      auto load = [&](Value at) {
        return b.div(b.toIndex(tensor::ExtractOp::create(b, vector, at)),
                     divisor);
      };
      return b.ne(load(i[0]), load(b.max(b.sub(i[0], 1), 0)));
    };
    Value isNew = b.either(differs(owners, 1), differs(route.order, span));
    return b.either(b.eq(i[0], 0), isNew);
  });
  Value firsts = take(b, route.order, starts);
  Route runs = Route::fromCounts(
      b, countByOwner(b, take(b, flatten(b, op.getOwners()), firsts)));
  Value flags = route.send(b, Cargo::Indices, starts);
  Value counts = CumsumOp::create(
      b, mapIndices(b, flags, [](ValueRange flag) { return flag[0]; }),
      /*axis=*/0);
  Value slots =
      mapIndices(b, counts, [&](ValueRange x) { return b.sub(x[0], 1); });

  Value rows = selectNumbers(b, firsts, b.getShape(op.getOwners()))
                   .read(b, op.getRows());
  return take(b, runs.send(b, Cargo::Values, rows), slots);
}

Value Planner::lower(TensorBuilder &b, SendOp op) {
  Route route = getRoute(b, op.getOwners());
  SmallVector<Value> shape = b.getShape(op.getOwners());
  Value rows = op.getRows();
  Type element = getElementTypeOrSelf(rows);
  if (op.getBack()) {
    Access access = selectNumbers(b, route.order, shape);
    access.flags = access.flags | Flags::Unique;
    SmallVector<Value> own = b.getShape(rows);
    shape.append(own.begin() + 1, own.end());
    return access.set(b, b.full(shape, b.constant(element, 0)),
                      route.sendBack(b, Cargo::Replies, rows));
  }
  if (getStaticShape(rows).size() == shape.size())
    return route.send(b, element.isInteger(64) ? Cargo::Indices : Cargo::Values,
                      take(b, flatten(b, rows), route.order));

  // The format does not depend on the span, which may differ among the ranks.
  size_t varying = shape.size();
  while (varying != 0 && isConstantAlong(rows, int64_t(varying) - 1))
    --varying;
  return sendRuns(b, op, route,
                  b.max(b.product(ArrayRef(shape).drop_front(varying)), 1));
}

/// Each rank sums one part of a tensor, so that it sends about twice the
/// tensor, however many ranks there are.
static Value lowerAllSum(TensorBuilder &b, AllSumOp op) {
  auto sumOverRanks = [&](Value list) {
    Value sums = CumsumOp::create(b, exchangeOneEach(b, Cargo::Values, list),
                                  /*axis=*/0);
    return Access::trusted(SubscriptItem::index(b.sub(buildNumRanks(b), 1)))
        .read(b, sums);
  };
  Value source = op.getSource();
  SmallVector<Value> shape = b.getShape(source);
  if (shape.empty())
    return sumOverRanks(repeatForRanks(b, source));

  for (Value extent : shape)
    requireSame(b, extent);
  Value numRanks = buildNumRanks(b), size = b.product(shape);
  Value flat = flatten(b, source), length = b.ceilDiv(size, numRanks);
  Value parts = b.generate({numRanks, length}, [&](ValueRange i) -> Value {
    Value number = b.add(b.mul(i[0], length), i[1]);
    return tensor::ExtractOp::create(b, flat, b.min(number, b.sub(size, 1)));
  });
  Value sums = exchangeOneEach(b, Cargo::Replies,
                               repeatForRanks(b, sumOverRanks(parts)));
  return unflatten(b, flatten(b, sums), shape);
}

/// Returns the values of `function` of which at most the shape is used.
static DenseSet<Value> findUnreadValues(func::FuncOp function) {
  DenseSet<Value> unread;
  auto areUnread = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value x) { return unread.contains(x); });
  };
  auto mayRead = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isa<tensor::DimOp>(user))
      return false;
    // A mask or a scalar in a subscript decides a shape.
    bool keepsShape =
        isa<IndexedOpInterface>(user)
            ? use.getOperandNumber() == 0 ||
                  (isTensor(use.get()) &&
                   !getElementTypeOrSelf(use.get()).isInteger(1))
            : isa<linalg::LinalgOp, FetchOp>(user) ||
                  (use.getOperandNumber() == 0 &&
                   isa<AllSumOp, ArgsortOp, CumsumOp, SendOp, StopGradientOp,
                       tensor::CastOp, tensor::CollapseShapeOp,
                       tensor::ExpandShapeOp, tensor::ReshapeOp>(user));
    return !keepsShape || !hasNoEffects(user) || !areUnread(user->getResults());
  };
  function.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    for (Value result : op->getResults())
      if (llvm::none_of(result.getUses(), mayRead))
        unread.insert(result);
  });
  return unread;
}

/// A rank that knows its extents has dropped a read whose result only tells
/// them, so the others must drop it too.
static void dropUnreadExchanges(func::FuncOp function) {
  DenseSet<Value> unread = findUnreadValues(function);
  function.walk([&](Operation *op) {
    if (!isa<AllSumOp, FetchOp>(op) || !unread.contains(op->getResult(0)))
      return;
    TensorBuilder b(op);
    Value result = op->getResult(0);
    SmallVector<Value> shape = b.getShape(op->getOperands().back());
    if (auto fetch = dyn_cast<FetchOp>(op)) {
      SmallVector<Value> own = b.getShape(fetch.getShard());
      shape.append(own.end() - fetch.getRowRank(), own.end());
    }
    Value zeros = b.full(shape, b.constant(getElementTypeOrSelf(result), 0));
    IRRewriter(op).replaceOp(op, b.castTo(zeros, result.getType()));
  });
}

static void planExchanges(func::FuncOp function) {
  auto spansRanks = llvm::IsaPred<AllSumOp, FetchOp, SendOp>;
  if (!containsOp(function, spansRanks))
    return;
  dropUnreadExchanges(function);
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (spansRanks(op))
      ops.push_back(op);
  });
  Planner planner;
  for (Operation *op : ops) {
    TensorBuilder b(op);
    auto fetch = dyn_cast<FetchOp>(op);
    auto send = dyn_cast<SendOp>(op);
    Value result = fetch  ? planner.lower(b, fetch)
                   : send ? planner.lower(b, send)
                          : lowerAllSum(b, cast<AllSumOp>(op));
    op->getResult(0).replaceAllUsesWith(
        b.castTo(result, op->getResult(0).getType()));
  }
  // The plans are found by the operands of these ops.
  for (Operation *op : ops)
    op->erase();
  mergeExchanges(function);
}

namespace {
struct PlanExchangesPass : iu::impl::PlanExchangesPassBase<PlanExchangesPass> {
  void runOnOperation() override {
    WalkResult search = getOperation().walk([](AllSumOp op) -> WalkResult {
      if (op->getParentOfType<linalg::LinalgOp>() ||
          op->getParentOfType<ApplyOp>() || op->getParentOfType<CumulateOp>())
        return emitError(op.getLoc(), "cannot sum over ranks for each element");
      return success();
    });
    if (search.wasInterrupted())
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      planExchanges(function);
  }
};
} // namespace
