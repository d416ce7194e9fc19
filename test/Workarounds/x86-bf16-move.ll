; With AVX512-BF16, LLVM moves a `bfloat` through `vcvtneps2bf16`, which flushes subnormals.
; Once this fails, delete `eraseBFloat16` from lib/Workarounds/HalfPrecision.cpp, and
; `--iu-erase-bf16`.

; RUN: llc %s -mtriple=x86_64 -mcpu=znver4 -o - | FileCheck %s

; CHECK: vcvtneps2bf16
define void @f(i1 %c, ptr %p, ptr %q, ptr %out) {
entry:
  %x = load volatile bfloat, ptr %p
  br i1 %c, label %other, label %done
other:
  %y = load volatile bfloat, ptr %q
  br label %done
done:
  %r = phi bfloat [%x, %entry], [%y, %other]
  store bfloat %r, ptr %out
  ret void
}
