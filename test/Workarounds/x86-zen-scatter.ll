; LLVM uses the scatter instruction on Zen, where plain stores are faster.
; Once this fails, delete `prefer-no-scatter` from lib/Compiler/CodeGenerator.cpp.

; RUN: llc %s -mtriple=x86_64 -mcpu=znver4 -o - | FileCheck %s

; CHECK: vscatter
define void @f(<8 x double> %values, <8 x ptr> %addresses) {
  call void @llvm.masked.scatter(<8 x double> %values, <8 x ptr> %addresses, <8 x i1> splat (i1 true))
  ret void
}
