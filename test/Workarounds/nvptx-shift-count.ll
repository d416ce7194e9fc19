; LLVM drops the test of a 64-bit shift count, as PTX's shift clamps. But that sees only the low 32
; bits of the count.
; Once this fails, delete `maskShiftCounts` from lib/Codegen/CUDA/Ptx.cpp.

; RUN: llc %s -mtriple=nvptx64 -mcpu=sm_80 -o - | FileCheck %s --implicit-check-not=setp

; CHECK: shl.b64
define i64 @f(i64 %x, i64 %count) {
  %fits = icmp ult i64 %count, 64
  %shifted = shl i64 %x, %count
  %r = select i1 %fits, i64 %shifted, i64 0
  ret i64 %r
}
