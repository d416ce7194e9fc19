; LLVM ends the process if the PTX version is too old for the chip, instead of raising the version.
; Once this fails, `kChips` need not list versions, in lib/Codegen/CUDA/Ptx.cpp.

; RUN: not llc %s -mtriple=nvptx64 -mcpu=sm_100 -mattr=+ptx78 -o /dev/null 2>&1 | FileCheck %s

; CHECK: LLVM ERROR: PTX version 7.8 does not support target 'sm_100'
define void @f() {
  ret void
}
