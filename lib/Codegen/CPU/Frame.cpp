//===- Frame.cpp - Keep values in a table on the stack --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codegen/CPU/Frame.h"

#include "Codegen/Common/RuntimeCalls.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::iu;

static constexpr unsigned kWordBits = 64;

bool Frame::canHold(Type type) const {
  if (type.isIntOrFloat())
    return type.getIntOrFloatBitWidth() <= kWordBits;
  return isa<IndexType, MemRefType>(type) && converter.convertType(type);
}

/// Returns whether `type` gives all of a memref but its two pointers.
static bool isStaticBuffer(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.hasStaticShape() && buffer.getLayout().isIdentity();
}

static unsigned countWords(Type type) {
  if (isStaticBuffer(type))
    return 2;
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer ? MemRefDescriptor::getNumUnpackedValues(buffer) : 1;
}

Frame::Slot Frame::addSlot(Type type) {
  Slot slot = std::exchange(size, size + countWords(type));
  ImplicitLocOpBuilder b(function.getLoc(), &function.front().front());
  Type words = LLVM::LLVMArrayType::get(b.getIntegerType(kWordBits), size);
  if (table)
    table.setElemType(words);
  else
    table = allocateInFrame(b, words).getDefiningOp<LLVM::AllocaOp>();
  return slot;
}

Value Frame::getAddress(ImplicitLocOpBuilder &b, Slot slot) {
  return LLVM::GEPOp::create(b, table.getType(), b.getIntegerType(kWordBits),
                             table, ArrayRef<LLVM::GEPArg>{slot});
}

Value Frame::load(Type type, Slot slot, Operation *user) {
  ImplicitLocOpBuilder b(user->getLoc(), user);
  auto read = [&](Type stored, Slot word) -> Value {
    return LLVM::LoadOp::create(b, stored, getAddress(b, word));
  };
  Type converted = converter.convertType(type);
  if (!isStaticBuffer(type))
    return buildConversionCast(b, read(converted, slot), type);
  Type pointer = cast<LLVM::LLVMStructType>(converted).getBody().front();
  Value allocated = read(pointer, slot), aligned = read(pointer, slot + 1);
  Value descriptor = MemRefDescriptor::fromStaticShape(
      b, b.getLoc(), converter, cast<MemRefType>(type), allocated, aligned);
  return buildConversionCast(b, descriptor, type);
}

OpOperand &Frame::store(Value value, Slot slot, Operation *next) {
  ImplicitLocOpBuilder b(value.getLoc(), next);
  auto write = [&](Value stored, Slot word) {
    return LLVM::StoreOp::create(b, stored, getAddress(b, word));
  };
  Value raw =
      buildConversionCast(b, value, converter.convertType(value.getType()));
  if (raw == value)
    return write(raw, slot).getValueMutable();
  if (isStaticBuffer(value.getType())) {
    write(MemRefDescriptor(raw).allocatedPtr(b, b.getLoc()), slot);
    write(MemRefDescriptor(raw).alignedPtr(b, b.getLoc()), slot + 1);
  } else {
    write(raw, slot);
  }
  return raw.getDefiningOp()->getOpOperand(0);
}

bool Frame::isLoad(Operation *op) const {
  auto read = dyn_cast<LLVM::LoadOp>(op);
  auto address = read ? read.getAddr().getDefiningOp<LLVM::GEPOp>() : nullptr;
  return table && address && address.getBase().getDefiningOp() == table;
}

bool Frame::canReload(OpOperand &use) const {
  Value value = use.get();
  return isa<OpResult>(value) && !matchPattern(value, m_Constant()) &&
         canHold(value.getType()) && slots.lookup(value).second != &use;
}

Value Frame::reload(Value value, Operation *user) {
  auto &[slot, filler] = slots[value];
  if (!filler) {
    slot = addSlot(value.getType());
    filler = &store(value, slot, value.getDefiningOp()->getNextNode());
  }
  return load(value.getType(), slot, user);
}

/// Returns the first op of the block of `value` that uses it, or else the last.
static Operation *findFirstUser(Value value) {
  Block *block = value.getParentBlock();
  Operation *first = &block->back();
  for (Operation *user : value.getUsers())
    if (Operation *outer = block->findAncestorOpInBlock(*user);
        outer && outer->isBeforeInBlock(first))
      first = outer;
  return first;
}

/// Returns the first place at which `operand` can be stored, given that its
/// slot has to be read by `reader`, which may be null.
static Operation *findPlaceOfStore(OpOperand &operand, Operation *reader) {
  Operation *source = operand.get().getDefiningOp();
  if (!source || source->getBlock() != operand.getOwner()->getBlock())
    return operand.getOwner();
  return (reader && source->isBeforeInBlock(reader) ? reader : source)
      ->getNextNode();
}

// Each load comes as late as it can and each store as early, so that few values
// are alive at once. All places are found before any is used, since an
// insertion voids the numbering of its block.
void Frame::takeOverResults(RegionBranchOpInterface op) {
  RegionBranchSuccessorMapping receivers;
  op.getSuccessorOperandInputMapping(receivers);
  SmallVector<Operation *> senders = {op};
  for (Region &region : op->getRegions())
    for (Block &block : region)
      senders.push_back(block.getTerminator());

  // The values that receive one operand, such as a carry and its result, share
  // a slot. Terminators come first, since their operands have most receivers.
  llvm::MapVector<Value, Slot> inputs;
  SmallVector<std::pair<OpOperand *, Slot>> operands;
  for (Operation *sender : llvm::reverse(senders)) {
    for (OpOperand &operand : sender->getOpOperands()) {
      ArrayRef<Value> tied = receivers[&operand];
      if (tied.empty() || !canHold(operand.get().getType()))
        continue;
      auto *known = inputs.find(tied.front());
      Slot slot = known != inputs.end() ? known->second
                                        : addSlot(tied.front().getType());
      for (Value input : tied)
        inputs[input] = slot;
      operands.emplace_back(&operand, slot);
    }
  }

  auto users = llvm::map_to_vector(inputs.keys(), findFirstUser);
  DenseMap<std::pair<Block *, Slot>, Operation *> readers;
  for (auto [entry, user] : llvm::zip_equal(inputs, users)) {
    auto [input, slot] = entry;
    if (input.use_empty())
      continue;
    Value loaded = load(input.getType(), slot, user);
    input.replaceAllUsesWith(loaded);
    if (isa<BlockArgument>(input))
      readers[{user->getBlock(), slot}] = loaded.getDefiningOp();
  }

  auto places = llvm::map_to_vector(operands, [&](auto entry) {
    auto [operand, slot] = entry;
    return findPlaceOfStore(
        *operand, readers.lookup({operand->getOwner()->getBlock(), slot}));
  });
  DenseMap<Operation *, BitVector> stored;
  for (Operation *sender : senders)
    stored[sender].resize(sender->getNumOperands());
  for (auto [entry, place] : llvm::zip_equal(operands, places)) {
    auto [operand, slot] = entry;
    store(operand->get(), slot, place);
    stored[operand->getOwner()].set(operand->getOperandNumber());
  }

  for (Operation *sender : senders)
    sender->eraseOperands(stored[sender]);
  for (Region &region : op->getRegions())
    for (Block &block : region)
      block.eraseArguments([&](Value input) { return inputs.contains(input); });
  BitVector loaded;
  for (Value result : op->getResults())
    loaded.push_back(inputs.contains(result));
  IRRewriter(op).eraseOpResults(op, loaded);
}
