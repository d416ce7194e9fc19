; LLVM ends the process on a conversion between a float and more than 64 bits, instead of returning
; an error.
; Once this fails, delete `isTooWide` from lib/Codegen/CUDA/Ptx.cpp.

; RUN: not --crash llc %s -mtriple=nvptx64 -mcpu=sm_80 -o /dev/null 2>&1 | FileCheck %s

; CHECK: LLVM ERROR
define fp128 @f(double %x) {
  %y = fpext double %x to fp128
  ret fp128 %y
}
