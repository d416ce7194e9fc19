; With AVX-512, LLVM cannot compile some calls that pass vectors of `i1`.
; Once this fails, delete `passMasksAsBytes` from lib/Workarounds/Lowering.cpp.

; RUN: not --crash llc %s -mtriple=x86_64 -mcpu=znver4 -o /dev/null 2>&1 | FileCheck %s

; CHECK: Cannot emit physreg copy instruction
declare void @g(<1 x i1>)

define void @f(ptr %p) {
  %mask = load <1 x i1>, ptr %p
  call void @g(<1 x i1> %mask)
  ret void
}
