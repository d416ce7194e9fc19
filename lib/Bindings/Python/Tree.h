//===- Tree.h - Nested tuples, lists and dicts ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TREE_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TREE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/SmallVector.h"

#include <nanobind/nanobind.h>

namespace mlir::iu::python {

namespace nb = nanobind;

using Leaves = llvm::SmallVector<nb::object, 8>;

/// The key of a call in the cache of programs.
class CacheKey {
public:
  void add(int64_t word) { words.push_back(word); }
  /// Adds a value that the function may branch on. Values that are equal but
  /// behave differently, such as 1 and 1.0, give different keys at any depth.
  void addStatic(nb::handle value);
  /// Returns a key for a `dict`. It reuses the `bytes` object `recent` if that
  /// matches, since Python caches its hash.
  nb::object toPython(nb::bytes &recent) const;

private:
  /// Adds what equality overlooks: types, and the signs of zeros.
  void addSpelling(nb::handle value, llvm::SmallPtrSetImpl<PyObject *> &seen);

  llvm::SmallVector<int64_t, 48> words;
  Leaves objects;
};

/// The structure of nested containers, without their leaves. `None` is a
/// container of nothing.
class Tree {
public:
  /// Appends the leaves of `value`, in order.
  Tree(nb::handle value, Leaves &leaves) { add(value, leaves, /*depth=*/0); }

  size_t getNumLeaves() const { return numLeaves; }
  nb::object unflatten(llvm::ArrayRef<nb::object> leaves) const;
  /// Appends the leaves of `value` in this tree's order, if it has the same
  /// structure. The order of a dict's keys does not matter.
  bool flattenAlike(nb::handle value, Leaves &leaves) const;
  /// Adds the tree of `value` to `key`, and its leaves to `leaves`.
  static void addTo(CacheKey &key, nb::handle value, Leaves &leaves);

private:
  enum class Kind : uint8_t {
    Leaf,
    None,
    Tuple,
    NamedTuple,
    List,
    Dict,
    Record
  };
  struct Node {
    Kind kind;
    size_t size = 0;
    /// The type of a named tuple, a tuple of a dict's keys, or what a record
    /// has besides its children.
    nb::object detail = {};
  };

  static Kind getKind(nb::handle value);
  void add(nb::handle value, Leaves &leaves, int depth);
  static nb::object build(const Node *&node, const nb::object *&leaf);
  static bool match(const Node *&node, nb::handle value, Leaves &leaves);

  /// In pre-order.
  llvm::SmallVector<Node, 2> nodes;
  size_t numLeaves = 0;
};

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_TREE_H
