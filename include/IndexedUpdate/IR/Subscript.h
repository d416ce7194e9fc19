//===- Subscript.h - What stands between the brackets ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_SUBSCRIPT_H
#define INDEXEDUPDATE_IR_SUBSCRIPT_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Value.h"
#include "mlir/IR/ValueRange.h"
#include "llvm/ADT/Hashing.h"

#include <array>
#include <optional>
#include <type_traits>
#include <variant>

namespace mlir::iu {

class SubscriptAttr;

/// A number in a subscript: a literal, an SSA value, or, in a slice, absent.
class Term {
public:
  Term() = default;
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Term(T literal) : storage(static_cast<int64_t>(literal)) {}
  template <typename T,
            std::enable_if_t<std::is_convertible_v<T, Value>, int> = 0>
  Term(T value) : storage(Value(value)) {}

  bool isAbsent() const { return storage.index() == 0; }
  bool isLiteral() const { return std::holds_alternative<int64_t>(storage); }
  bool isValue() const { return std::holds_alternative<Value>(storage); }

  int64_t getLiteral() const { return std::get<int64_t>(storage); }
  /// Returns the SSA value, which is null inside a `SubscriptAttr`.
  Value getValue() const { return std::get<Value>(storage); }

  bool operator==(const Term &other) const { return storage == other.storage; }

private:
  std::variant<std::monostate, int64_t, Value> storage;
};

/// One of the comma-separated items of a subscript.
class SubscriptItem {
public:
  enum class Kind : uint8_t { Index, Slice, Window, Ellipsis, NewAxis, Unpack };

  /// `2` or `%i`. By its type, a value is a position, an index array or a mask.
  static SubscriptItem index(Term index) { return {Kind::Index, {index}}; }
  /// `start:stop:step`.
  static SubscriptItem slice(Term start = {}, Term stop = {}, Term step = {}) {
    return {Kind::Slice, {start, stop, step}};
  }
  /// `start +: length`.
  static SubscriptItem window(Term start, int64_t length) {
    return {Kind::Window, {start, length}};
  }
  /// `...`.
  static SubscriptItem ellipsis() { return {Kind::Ellipsis, {}}; }
  /// `new`.
  static SubscriptItem newAxis() { return {Kind::NewAxis, {}}; }
  /// `*%indices`: one index array for each row of `indices`.
  static SubscriptItem unpack(Value indices) {
    return {Kind::Unpack, {indices}};
  }

  Kind getKind() const { return kind; }
  /// Returns the operand of an `Index` or an `Unpack`.
  Term getIndex() const { return terms[0]; }
  /// Returns the start of a `Slice` or a `Window`.
  Term getStart() const { return terms[0]; }
  Term getStop() const { return terms[1]; }
  Term getStep() const { return terms[2]; }
  /// Returns the length of a `Window`.
  int64_t getLength() const { return terms[1].getLiteral(); }
  /// Returns all terms in the order written, padded with absent ones.
  ArrayRef<Term> getTerms() const { return terms; }

  bool operator==(const SubscriptItem &other) const {
    return kind == other.kind && terms == other.terms;
  }

private:
  friend class Subscript;
  SubscriptItem(Kind kind, std::array<Term, 3> terms)
      : kind(kind), terms(terms) {}

  Kind kind;
  std::array<Term, 3> terms;
};

// NOLINTNEXTLINE(readability-identifier-naming): found by llvm::hash_combine.
llvm::hash_code hash_value(const SubscriptItem &item);

/// A list of items, with their SSA values:
///
///   // %x[..., 1:, %ids]
///   AtOp::create(builder, loc, x,
///                {SubscriptItem::ellipsis(), SubscriptItem::slice(1),
///                 SubscriptItem::index(ids)});
class Subscript {
public:
  Subscript(ArrayRef<SubscriptItem> items) : items(items) {}
  Subscript(std::initializer_list<SubscriptItem> items) : items(items) {}
  /// Puts `operands` in the places that `attr` leaves for them.
  Subscript(SubscriptAttr attr, ValueRange operands);

  ArrayRef<SubscriptItem> getItems() const { return items; }
  /// Returns the SSA values in the order written.
  SmallVector<Value> getOperands() const;
  /// Returns the items without their SSA values.
  SubscriptAttr getAttr(MLIRContext *context) const;

  /// Returns the shape that this subscript selects from a tensor of `type`, or
  /// explains why it does not apply to one. `emitError` may be null.
  FailureOr<SmallVector<int64_t>>
  inferShape(RankedTensorType type,
             function_ref<InFlightDiagnostic()> emitError) const;

private:
  SmallVector<SubscriptItem> items;
};

} // namespace mlir::iu

#endif // INDEXEDUPDATE_IR_SUBSCRIPT_H
