; LLVM ends the process if the CPU has no 64-bit mode, instead of returning an error.
; Once this fails, delete the test for `+64bit` from lib/Compiler/CodeGenerator.cpp.

; RUN: not llc %s -mtriple=x86_64 -mcpu=i686 -o /dev/null 2>&1 | FileCheck %s

; CHECK: LLVM ERROR: 64-bit code requested on a subtarget that doesn't support it
define void @f() {
  ret void
}
