//===- Python.cpp - An interpreter with the sanitizers --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <Python.h>

/// Python frees little when it ends, so the tests look for leaks before that.
// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" const char *__asan_default_options() {
  return "leak_check_at_exit=0";
}

int main(int argc, char **argv) {
  // Python would map its stack of frames where the leak checker does not look.
  PyObjectArenaAllocator onHeap = {
      nullptr, [](void *, size_t size) { return calloc(size, 1); },
      [](void *, void *address, size_t) { free(address); }};
  PyObject_SetArenaAllocator(&onHeap);
  return Py_BytesMain(argc, argv);
}
