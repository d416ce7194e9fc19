//===- Sample.cpp - A program, as structure and numbers -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Generalize/Sample.h"

#include "Analysis/IndexAnalysis.h"
#include "IR/Values.h"
#include "IndexedUpdate/IR/Ops.h"
#include "Transforms/Generalize/FoldedConstants.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::iu;

std::optional<Reshape> Reshape::match(Operation *op) {
  auto getShape = [](Value x) {
    return cast<ShapedType>(x.getType()).getShape();
  };
  auto isStatic = [&](Value x) {
    return ShapedType::isStaticShape(getShape(x));
  };
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return std::nullopt;
  Value source = skipOps<tensor::CollapseShapeOp>(op->getOperand(0));
  if (!isStatic(source) || !isStatic(op->getResult(0)))
    return std::nullopt;
  auto dropOnes = [&](Value x) {
    return llvm::filter_to_vector(getShape(x),
                                  [](int64_t n) { return n != 1; });
  };
  SmallVector<int64_t> from = dropOnes(source), to = dropOnes(op->getResult(0));
  auto [endOfFrom, endOfTo] = llvm::mismatch(from, to);
  auto last = std::mismatch(from.rbegin(), std::reverse_iterator(endOfFrom),
                            to.rbegin(), std::reverse_iterator(endOfTo));
  return Reshape{source, unsigned(endOfFrom - from.begin()),
                 unsigned(last.first - from.rbegin())};
}

bool iu::hasDistinctIndices(Operation *op) {
  auto indexed = dyn_cast<IndexedOpInterface>(op);
  if (!indexed)
    return false;
  IndexAnalysis indices(indexed);
  return !indices.getLayout().getEntries(IndexAnalysis::Entry::Array).empty() &&
         indices.isUnique();
}

namespace {
/// What may become of a number.
enum class Role : uint8_t {
  /// It is part of the structure.
  Fixed,
  /// It becomes an argument once it has been seen to change.
  Free,
  /// Likewise, and it may well come from a size.
  SizeLike,
};

class Scanner {
public:
  Scanner(ModuleOp module, bool tellsLines, Sample::Places *places)
      : tellsLines(tellsLines), places(places),
        folded(findFoldedConstants(module)) {}

  void scan(Operation *op);
  Sample finish();

private:
  template <typename T>
  const std::string &print(T entity);
  void write(int64_t word) {
    text.append(reinterpret_cast<char *>(&word), sizeof(word));
  }
  void write(StringRef bytes) {
    write(int64_t(bytes.size()));
    text += bytes;
  }
  void add(Number number, Role role);

  void define(Value value);
  void addConstant(Operation *op, Attribute value);
  void addSubscript(IndexedOpInterface op);
  SmallVector<StringRef> addNumbers(Operation *op);
  void finishOp(Location loc);

  bool tellsLines;
  Sample::Places *places;
  DenseSet<Operation *> folded;

  Sample sample;
  llvm::BLAKE3 hash;
  /// The structure of the current op.
  std::string text;
  DenseMap<Value, int64_t> ids;
  DenseMap<const void *, std::string> printed;
  DenseMap<StringAttr, unsigned> files;
};
} // namespace

template <typename T>
const std::string &Scanner::print(T entity) {
  std::string &known = printed[entity.getAsOpaquePointer()];
  if (known.empty())
    llvm::raw_string_ostream(known) << entity;
  return known;
}

void Scanner::add(Number number, Role role) {
  write(role == Role::Fixed);
  if (role == Role::Fixed) {
    write(number.integer);
    write(number.bytes);
  }
  sample.numbers.push_back(std::move(number));
  sample.isSizeLike.push_back(role == Role::SizeLike);
}

void Scanner::define(Value value) {
  ids.try_emplace(value, ids.size());
  if (isa<BlockArgument>(value) && tellsLines)
    write(print(value.getLoc()));
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || type.getEncoding())
    return write(print(value.getType()));
  if (places)
    places->values[value] = sample.numbers.size();
  write(print(type.getElementType()));
  write(type.getRank());
  // An extent of 1 broadcasts, and one of 0 makes ops vanish.
  for (int64_t extent : type.getShape())
    add({extent}, extent < 2 ? Role::Fixed : Role::SizeLike);
}

static Role getRole(int64_t integer) {
  return integer >= -1 && integer <= 1 ? Role::Free : Role::SizeLike;
}

/// Returns the elements as NumPy stores them.
static std::string getBytes(Attribute value) {
  if (auto parts = dyn_cast<ArrayAttr>(value))
    return getBytes(parts[0]) + getBytes(parts[1]);
  if (auto real = dyn_cast<FloatAttr>(value))
    value = DenseElementsAttr::get(RankedTensorType::get({}, real.getType()),
                                   value);
  auto elements = cast<DenseElementsAttr>(value);
  if (elements.getElementType().isInteger(1)) {
    auto flags = elements.getValues<bool>();
    return {flags.begin(), flags.end()};
  }
  ArrayRef<char> raw = elements.getRawData();
  std::string bytes;
  for (int64_t i = elements.isSplat() ? elements.size() : 1; i > 0; --i)
    bytes.append(raw.begin(), raw.end());
  return bytes;
}

void Scanner::addConstant(Operation *op, Attribute value) {
  Number number;
  Role role = Role::SizeLike;
  if (auto integer = dyn_cast<IntegerAttr>(value)) {
    number.integer = integer.getValue().getSExtValue();
    role =
        integer.getType().isInteger(1) ? Role::Fixed : getRole(number.integer);
  } else {
    number.bytes = print(op->getResult(0).getType()) + '\0' + getBytes(value);
    if (auto elements = dyn_cast<DenseElementsAttr>(value))
      llvm::append_range(number.shape, elements.getType().getShape());
  }
  if (auto real = dyn_cast<FloatAttr>(value)) {
    // Derivatives and sparse steps tell zeros apart.
    if (real.getValue().isZero())
      role = Role::Fixed;
    else if (std::abs(real.getValueAsDouble()) == 1)
      role = Role::Free;
  }
  bool isInBody = op->getParentOfType<linalg::LinalgOp>() ||
                  op->getParentOfType<ApplyOp>() ||
                  op->getParentOfType<CumulateOp>();
  if (isInBody && !isTensor(op->getResult(0)))
    role = std::min(role, Role::Free);
  if (folded.contains(op) ||
      llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::DimOp>))
    role = Role::Fixed;
  add(std::move(number), role);
}

void Scanner::addSubscript(IndexedOpInterface op) {
  using Kind = SubscriptItem::Kind;
  write(hasDistinctIndices(op));
  Subscript subscript = op.getSubscript();
  for (const SubscriptItem &item : subscript.getItems()) {
    write(int64_t(item.getKind()));
    for (auto [i, term] : llvm::enumerate(item.getTerms())) {
      write(term.isValue() + (2 * term.isLiteral()));
      // The length of a window is always a literal. A unit step picks the
      // kernel.
      int64_t literal = term.isLiteral() ? term.getLiteral() : 0;
      Role role = term.isLiteral() ? getRole(literal) : Role::Fixed;
      if ((item.getKind() == Kind::Window && i == 1) ||
          (i == 2 && role == Role::Free))
        role = Role::Fixed;
      add({literal}, role);
    }
    if (item.getKind() == Kind::Unpack)
      write(
          cast<ShapedType>(item.getIndex().getValue().getType()).getDimSize(0));
  }
}

static bool hasOrdinaryValue(Operation *op) {
  Attribute value = op->getAttr("value");
  if (auto integer = dyn_cast_if_present<IntegerAttr>(value))
    return isa<arith::ConstantOp>(op) && integer.getValue().getBitWidth() <= 64;
  return isa<complex::ConstantOp>(op) ||
         (isa<arith::ConstantOp>(op) &&
          (isa<FloatAttr>(value) || (isa<DenseIntOrFPElementsAttr>(value) &&
                                     isTensor(op->getResult(0)))));
}

/// Returns the names of the attributes that this accounts for.
SmallVector<StringRef> Scanner::addNumbers(Operation *op) {
  if (places)
    places->ops[op] = sample.numbers.size();
  if (hasOrdinaryValue(op)) {
    if (op->use_empty())
      add({}, Role::Fixed);
    else
      addConstant(op, op->getAttr("value"));
    return {"value"};
  }
  if (auto indexed = dyn_cast<IndexedOpInterface>(op)) {
    addSubscript(indexed);
    return {"items"};
  }
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op);
      insert &&
      insert.getSourceType().getRank() == insert.getType().getRank()) {
    for (int64_t offset : insert.getStaticOffsets())
      add({offset}, offset > 0 ? Role::SizeLike : Role::Fixed);
    return {"static_offsets", "static_sizes"};
  }
  if (std::optional<Reshape> reshape = Reshape::match(op)) {
    write(reshape->keptFirst);
    write(reshape->keptLast);
    return {"static_output_shape"};
  }
  if (auto function = dyn_cast<func::FuncOp>(op);
      function && !function.isExternal())
    return {"function_type"};
  if (places)
    places->ops.erase(op);
  return {};
}

void Scanner::finishOp(Location loc) {
  if (tellsLines)
    write(print(loc));
  auto place = loc->findInstanceOf<FileLineColLoc>();
  unsigned file = 0;
  if (place) {
    auto [entry, isNew] = files.try_emplace(place.getFilename(), files.size());
    if (isNew)
      sample.files.push_back(place.getFilename().str());
    file = entry->second;
  }
  sample.ops.push_back(
      {llvm::xxh3_64bits(text), file, place ? place.getLine() : 0});
  hash.update(text);
  text.clear();
}

void Scanner::scan(Operation *op) {
  write(op->getName().getStringRef());
  write(op->getNumOperands());
  for (Value operand : op->getOperands())
    write(ids.try_emplace(operand, ids.size()).first->second);
  SmallVector<StringRef> described = addNumbers(op);
  for (NamedAttribute attribute : op->getAttrs()) {
    if (llvm::is_contained(described, attribute.getName()))
      continue;
    write(attribute.getName());
    write(print(attribute.getValue()));
  }
  write(op->getNumResults());
  for (Value result : op->getResults())
    define(result);
  finishOp(op->getLoc());

  for (Region &region : op->getRegions()) {
    write("region");
    for (Block &block : region) {
      write(block.getNumArguments());
      size_t first = sample.numbers.size();
      for (Value argument : block.getArguments())
        define(argument);
      if (auto function = dyn_cast<func::FuncOp>(op);
          function && function.isPublic())
        llvm::append_range(sample.argumentAxes,
                           llvm::seq(first, sample.numbers.size()));
      for (Operation &nested : block)
        scan(&nested);
      for (Block *successor : block.getSuccessors())
        write(successor->computeBlockNumber());
      write("end");
    }
  }
}

Sample Scanner::finish() {
  hash.update(text);
  sample.structure = llvm::toHex(hash.final());
  return std::move(sample);
}

Sample Sample::scan(ModuleOp module, bool tellsLines, Places *places) {
  Scanner scanner(module, tellsLines, places);
  for (Operation &op : *module.getBody())
    scanner.scan(&op);
  return scanner.finish();
}

std::optional<std::pair<std::string, unsigned>>
Sample::findDifference(const Sample &other) const {
  // If a loop was unrolled once more, the longer program is inside it.
  if (ops.size() < other.ops.size())
    return other.findDifference(*this);
  auto differing = llvm::mismatch(ops, other.ops).first;
  differing = std::find_if(differing, ops.end(),
                           [](const Op &op) { return op.line != 0; });
  if (differing == ops.end())
    return std::nullopt;
  return std::pair(files[differing->file], differing->line);
}
