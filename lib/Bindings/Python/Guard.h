//===- Guard.h - What a trace has assumed ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_BINDINGS_PYTHON_GUARD_H
#define INDEXEDUPDATE_LIB_BINDINGS_PYTHON_GUARD_H

#include <nanobind/nanobind.h>

#include <optional>

namespace mlir::iu::python {

namespace nb = nanobind;

/// Remembers something that a traced function read from outside its arguments,
/// such as a global. The compiled code is right while that stays the same.
class Guard {
public:
  /// What is read: `holder[key]`, `getattr(holder, key)` or `key(holder)`.
  enum class Kind : uint8_t { Item, Attribute, Call };

  Guard(Kind kind, nb::object holder, nb::object key);

  bool holds() const;
  /// For Python's cycle collector.
  int traverse(visitproc visit, void *arg) const;

private:
  /// Returns null if there is no such item or attribute.
  nb::object read() const;

  Kind kind;
  nb::object holder, key, expected;
  /// Where `PyDict_Next` found the item, which is quicker than a lookup.
  std::optional<Py_ssize_t> position;
};

/// Adds `Guard`, and `watch_lines`, with which the tracer finds what to guard.
void bindGuards(nb::module_ &module);

} // namespace mlir::iu::python

#endif // INDEXEDUPDATE_LIB_BINDINGS_PYTHON_GUARD_H
