//===- Tree.cpp - Nested tuples, lists and dicts --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Tree.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/bit.h"

using namespace mlir::iu::python;

/// Deeper nesting is assumed to be a cycle.
static constexpr int kMaxDepth = 200;

static nb::tuple makeTuple(llvm::ArrayRef<nb::object> items) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(Py_ssize_t(items.size())));
  if (!tuple.is_valid())
    nb::raise_python_error();
  for (auto [i, item] : llvm::enumerate(items))
    PyTuple_SetItem(tuple.ptr(), Py_ssize_t(i), item.inc_ref().ptr());
  return tuple;
}

/// Returns whether two objects of this one's type can be equal.
static bool comparesByValue(nb::handle value) {
  return PyType_GetSlot(Py_TYPE(value.ptr()), Py_tp_richcompare) !=
         PyType_GetSlot(&PyBaseObject_Type, Py_tp_richcompare);
}

static auto enterRecursion() {
  if (Py_EnterRecursiveCall(" in a static argument"))
    nb::raise_python_error();
  return llvm::scope_exit(Py_LeaveRecursiveCall);
}

void CacheKey::addStatic(nb::handle value) {
  if (!PyTuple_Check(value.ptr())) {
    llvm::SmallPtrSet<PyObject *, 8> seen;
    addSpelling(value, seen);
    // A float has its bits in the key, under which a NaN is equal to itself.
    if (!PyFloat_Check(value.ptr()))
      objects.push_back(nb::borrow(value));
    return;
  }
  objects.push_back(nb::borrow(value.type()));
  add(PyTuple_Size(value.ptr()));
  llvm::scope_exit leave = enterRecursion();
  for (nb::handle item : nb::borrow<nb::tuple>(value))
    addStatic(item);
}

void CacheKey::addSpelling(nb::handle value,
                           llvm::SmallPtrSetImpl<PyObject *> &seen) {
  PyObject *object = value.ptr();
  // Skip `dict`, since Python creates an object's `__dict__` lazily.
  if (!PyDict_CheckExact(object))
    objects.push_back(nb::borrow(value.type()));
  if (PyFloat_Check(object))
    return add(llvm::bit_cast<int64_t>(PyFloat_AsDouble(object)));
  if (PyLong_Check(object) || PyUnicode_CheckExact(object))
    return objects.push_back(nb::borrow(value));
  if (!comparesByValue(value))
    return;
  // `repr` tells apart equal values, such as 0j and -0j, or empty ranges.
  if (PyRange_Check(object) ||
      (PyNumber_Check(object) && !PySequence_Check(object)))
    return objects.push_back(nb::repr(value));
  // A type object claims support for the collector even if it has none.
  if (!PyType_IS_GC(Py_TYPE(object)) || PyType_Check(object) ||
      !seen.insert(object).second)
    return;

  llvm::SmallVector<PyObject *> parts;
  reinterpret_cast<traverseproc>(
      PyType_GetSlot(Py_TYPE(object), Py_tp_traverse))(
      object,
      [](PyObject *part, void *list) {
        static_cast<decltype(parts) *>(list)->push_back(part);
        return 0;
      },
      &parts);
  llvm::scope_exit leave = enterRecursion();
  for (const nb::object &part : llvm::map_to_vector(
           parts, [](PyObject *part) { return nb::borrow(part); }))
    addSpelling(part, seen);
}

nb::object CacheKey::toPython(nb::bytes &recent) const {
  size_t size = words.size_in_bytes();
  if (recent.size() != size || memcmp(recent.data(), words.data(), size) != 0)
    recent = nb::bytes(words.data(), size);
  nb::object bytes = recent;
  if (objects.empty())
    return bytes;
  return nb::make_tuple(bytes, makeTuple(objects));
}

/// The module that takes dataclasses and other kinds of dict apart.
static nb::handle getRecords() {
  static PyObject *module = nullptr;
  if (!module)
    module =
        nb::module_::import_("indexed_update._core.records").release().ptr();
  return module;
}

Tree::Kind Tree::getKind(nb::handle value) {
  PyObject *object = value.ptr();
  // Neither NumPy's arrays nor numbers can refer to other objects.
  if (!PyType_IS_GC(Py_TYPE(object)))
    return value.is_none() ? Kind::None : Kind::Leaf;
  if (PyTuple_CheckExact(object))
    return Kind::Tuple;
  if (PyTuple_Check(object) && nb::hasattr(value, "_fields"))
    return Kind::NamedTuple;
  if (PyList_CheckExact(object))
    return Kind::List;
  if (PyDict_CheckExact(object))
    return Kind::Dict;
  return nb::cast<bool>(getRecords().attr("is_record")(value)) ? Kind::Record
                                                               : Kind::Leaf;
}

void Tree::add(nb::handle value, Leaves &leaves, int depth) {
  Node &node = nodes.emplace_back(Node{getKind(value)});
  if (node.kind == Kind::Leaf) {
    ++numLeaves;
    return leaves.push_back(nb::borrow(value));
  }
  if (node.kind == Kind::None)
    return;
  if (depth == kMaxDepth)
    throw nb::value_error("containers are nested too deeply");

  nb::object items = nb::borrow(value);
  if (node.kind == Kind::Dict) {
    node.detail = nb::tuple(value);
    items = value.attr("values")();
  } else if (node.kind == Kind::NamedTuple) {
    node.detail = nb::borrow(value.type());
  } else if (node.kind == Kind::Record) {
    nb::object pair = getRecords().attr("split")(value);
    node.detail = pair[0];
    items = pair[1];
  }
  nb::tuple children(items);
  node.size = children.size();
  for (nb::handle child : children)
    add(child, leaves, depth + 1);
}

nb::object Tree::build(const Node *&next, const nb::object *&leaf) {
  const Node &node = *next++;
  if (node.kind == Kind::Leaf)
    return *leaf++;
  if (node.kind == Kind::None)
    return nb::none();

  Leaves children(node.size);
  for (nb::object &child : children)
    child = build(next, leaf);
  if (node.kind == Kind::Dict) {
    nb::dict dict;
    for (auto [i, child] : llvm::enumerate(children))
      dict[node.detail[i]] = child;
    return std::move(dict);
  }
  nb::object tuple = makeTuple(children);
  if (node.kind == Kind::List)
    return nb::list(tuple);
  if (node.kind == Kind::Record)
    return getRecords().attr("join")(node.detail, tuple);
  return node.kind == Kind::Tuple ? tuple : node.detail(*tuple);
}

nb::object Tree::unflatten(llvm::ArrayRef<nb::object> leaves) const {
  if (numLeaves != leaves.size())
    throw nb::value_error("wrong number of leaves");
  const Node *node = nodes.data();
  const nb::object *leaf = leaves.data();
  return build(node, leaf);
}

bool Tree::match(const Node *&next, nb::handle value, Leaves &leaves) {
  const Node &node = *next++;
  if (getKind(value) != node.kind ||
      (node.kind == Kind::NamedTuple && !value.type().is(node.detail)))
    return false;
  if (node.kind == Kind::Leaf)
    leaves.push_back(nb::borrow(value));
  if (node.kind == Kind::Leaf || node.kind == Kind::None)
    return true;

  if (node.kind == Kind::Record) {
    nb::object pair = getRecords().attr("split")(value);
    if (!node.detail.equal(pair[0]))
      return false;
    for (nb::handle child : nb::tuple(pair[1]))
      if (!match(next, child, leaves))
        return false;
    return true;
  }
  if (nb::len(value) != node.size)
    return false;
  for (size_t i = 0; i < node.size; ++i) {
    nb::object key = node.kind == Kind::Dict ? nb::object(node.detail[i])
                                             : nb::object(nb::int_(i));
    if (node.kind == Kind::Dict && !nb::borrow<nb::dict>(value).contains(key))
      return false;
    if (!match(next, nb::object(value[key]), leaves))
      return false;
  }
  return true;
}

bool Tree::flattenAlike(nb::handle value, Leaves &leaves) const {
  const Node *node = nodes.data();
  return match(node, value, leaves);
}

void Tree::addTo(CacheKey &key, nb::handle value, Leaves &leaves) {
  if (getKind(value) == Kind::Leaf) {
    leaves.push_back(nb::borrow(value));
    return key.add(int64_t(Kind::Leaf));
  }
  for (const Node &node : Tree(value, leaves).nodes) {
    key.add(int64_t(node.size << 8 | size_t(node.kind)));
    if (node.detail.is_valid())
      key.addStatic(node.detail);
  }
}
