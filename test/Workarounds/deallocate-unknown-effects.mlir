// Deallocation refuses an op that does not declare its effects, even if it has no buffer.
// Once this fails, delete `withoutOpaqueOps` from lib/Workarounds/Deallocation.cpp.

// RUN: not %mlir-opt %s --allow-unregistered-dialect --ownership-based-buffer-deallocation 2>&1 | FileCheck %s

// CHECK: ops with unknown memory side effects are not supported
func.func @f(%x: i32) {
  "other.print"(%x) : (i32) -> ()
  return
}
