//===- Tree.cpp - Nested tuples, lists and dicts --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings/Python/Tree.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/bit.h"

using namespace mlir::iu::python;

/// Deeper than this, a container is taken to hold itself.
static constexpr int kMaxDepth = 200;

static nb::tuple makeTuple(llvm::ArrayRef<nb::object> items) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(Py_ssize_t(items.size())));
  if (!tuple.is_valid())
    nb::raise_python_error();
  for (auto [i, item] : llvm::enumerate(items))
    PyTuple_SET_ITEM(tuple.ptr(), i, item.inc_ref().ptr());
  return tuple;
}

void CacheKey::addStatic(nb::handle value) {
  objects.push_back(nb::borrow(value.type()));
  if (PyFloat_Check(value.ptr()))
    return add(llvm::bit_cast<int64_t>(PyFloat_AsDouble(value.ptr())));
  // Zeros of other types are equal too, and differ only when spelled.
  if (PyNumber_Check(value.ptr()) && !PyLong_Check(value.ptr()))
    objects.push_back(nb::repr(value));
  if (!PyTuple_Check(value.ptr()))
    return objects.push_back(nb::borrow(value));
  add(PyTuple_GET_SIZE(value.ptr()));
  if (Py_EnterRecursiveCall(" in a static argument"))
    nb::raise_python_error();
  llvm::scope_exit leave(Py_LeaveRecursiveCall);
  for (nb::handle item : nb::borrow<nb::tuple>(value))
    addStatic(item);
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

Tree::Kind Tree::getKind(nb::handle value) {
  PyObject *object = value.ptr();
  if (value.is_none())
    return Kind::None;
  if (PyTuple_CheckExact(object))
    return Kind::Tuple;
  if (PyTuple_Check(object) && nb::hasattr(value, "_fields"))
    return Kind::NamedTuple;
  if (PyList_CheckExact(object))
    return Kind::List;
  return PyDict_CheckExact(object) ? Kind::Dict : Kind::Leaf;
}

void Tree::add(nb::handle value, Leaves &leaves, int depth) {
  Node &node = nodes.emplace_back(Node{getKind(value)});
  if (node.kind == Kind::Leaf)
    return leaves.push_back(nb::borrow(value));
  if (node.kind == Kind::None)
    return;
  if (depth == kMaxDepth)
    throw nb::value_error("containers are nested too deeply");

  nb::tuple children(node.kind == Kind::Dict ? value.attr("values")()
                                             : nb::borrow(value));
  node.size = children.size();
  if (node.kind == Kind::Dict)
    node.detail = nb::tuple(value);
  else if (node.kind == Kind::NamedTuple)
    node.detail = nb::borrow(value.type());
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
  return node.kind == Kind::Tuple ? tuple : node.detail(*tuple);
}

nb::object Tree::unflatten(llvm::ArrayRef<nb::object> leaves) const {
  auto isLeaf = [](const Node &node) { return node.kind == Kind::Leaf; };
  if (size_t(llvm::count_if(nodes, isLeaf)) != leaves.size())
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
