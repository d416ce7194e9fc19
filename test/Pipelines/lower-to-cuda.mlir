// RUN: iu-compile %s --target=cuda --chip=sm_80 --emit=ptx | FileCheck %s --check-prefixes=CHECK,SM80 \
// RUN:   --implicit-check-not=membar --implicit-check-not=fence --implicit-check-not=.sys \
// RUN:   --implicit-check-not=fma --implicit-check-not=.local
// RUN: iu-compile %s --target=cuda --chip=sm_90 --emit=ptx | FileCheck %s --check-prefixes=CHECK,SM90 \
// RUN:   --implicit-check-not=membar --implicit-check-not=fence --implicit-check-not=.sys \
// RUN:   --implicit-check-not=fma --implicit-check-not=.local
// RUN: iu-opt %s --iu-lower-to-cuda="chip=sm_90" | FileCheck %s --check-prefix=HOST

// SM80: .target sm_80
// SM90: .target sm_90
// HOST: llvm.mlir.global {{.*}} @iu.kernels("90\00{{.*}}.target sm_90

// An index is one load, and rows move 16 bytes at a time.
// CHECK:      .entry iu_kernel_0_thread_per_chunk(
// CHECK:      ld.global.b64
// CHECK-NOT:  ld.global.b32
// CHECK:      ld.global.{{v4.b32|v2.b64}}
// CHECK-NOT:  ld.global
// CHECK:      st.global.{{v4.b32|v2.b64}}
// CHECK-NOT:  st.global
func.func @gather(%x: tensor<999x64xf16>, %i: tensor<999xi64>) -> tensor<999x64xf16> {
  %r = iu.at %x[%i] oob(clip) : tensor<999x64xf16>[tensor<999xi64>] -> tensor<999x64xf16>
  return %r : tensor<999x64xf16>
}

// The second kernel loads eight rows of a run at once, and stores once.
// CHECK:         .entry iu_kernel_1_sorted_runs(
// CHECK:         .entry iu_kernel_2_sorted_runs(
// CHECK-COUNT-9: ld.global.v4.b32
// CHECK:         st.global.v4.b32
// CHECK-NOT:     st.global.v4
// The third passes long runs through shared memory.
// CHECK:         .entry iu_kernel_3_staged_terms(
// CHECK:         ld.global.v4.b32
// CHECK:         st.shared
func.func @runs(%x: tensor<99x64xf32> {iu.donate}, %i: tensor<999xi32>, %v: tensor<999x64xf32>)
    -> tensor<99x64xf32> {
  %w = arith.mulf %v, %v : tensor<999x64xf32>
  %y = iu.add %x[%i], %w oob(clip) sorted : tensor<99x64xf32>[tensor<999xi32>], tensor<999x64xf32>
  return %y : tensor<99x64xf32>
}

// CHECK: .entry iu_kernel_4_atomics(
// SM80:  red.relaxed.gpu.global.add.f32
// SM90:  red.relaxed.gpu.global.add.v4.f32
// CHECK: .entry iu_kernel_5_atomics(
// SM80:  red.relaxed.gpu.global.add.noftz.f16x2
// SM90:  red.relaxed.gpu.global.add.noftz.v4.f16x2
func.func @unordered(%x: tensor<999x64xf32> {iu.donate}, %h: tensor<999x64xf16> {iu.donate},
                     %i: tensor<999xi32>, %v: f32, %w: f16) -> (tensor<999x64xf32>, tensor<999x64xf16>) {
  %y = iu.add %x[%i], %v oob(drop) unordered : tensor<999x64xf32>[tensor<999xi32>], f32
  %z = iu.add %h[%i], %w oob(drop) unordered : tensor<999x64xf16>[tensor<999xi32>], f16
  return %y, %z : tensor<999x64xf32>, tensor<999x64xf16>
}

// CHECK: .entry iu_kernel_6_shared_bins(
// CHECK: red.relaxed.cta.shared.add.u32
// CHECK: red.relaxed.gpu.global.add.u32
func.func @bins(%x: tensor<256xi32> {iu.donate}, %i: tensor<9999xi32>, %v: i32) -> tensor<256xi32> {
  %y = iu.add %x[%i], %v oob(drop) : tensor<256xi32>[tensor<9999xi32>], i32
  return %y : tensor<256xi32>
}

// CHECK: .entry iu_kernel_7_atomics(
// CHECK: atom.relaxed.gpu.global.cas.b32
func.func @maximum(%x: tensor<9999xf32> {iu.donate}, %i: tensor<9999xi32>, %v: f32) -> tensor<9999xf32> {
  %y = iu.max %x[%i], %v oob(drop) : tensor<9999xf32>[tensor<9999xi32>], f32
  return %y : tensor<9999xf32>
}

// CHECK: .entry iu_kernel_9_last_writer(
// CHECK: red.relaxed.gpu.global.max.u32
// CHECK: .entry iu_kernel_10_last_writer(
// CHECK: st.global.{{v4.b32|v2.b64}}
func.func @winners(%x: tensor<999x64xi8> {iu.donate}, %i: tensor<999xi32>, %v: tensor<999x64xi8>)
    -> tensor<999x64xi8> {
  %y = iu.set %x[%i], %v oob(drop) : tensor<999x64xi8>[tensor<999xi32>], tensor<999x64xi8>
  return %y : tensor<999x64xi8>
}

// Shared memory has no atomics of 64 bits.
// CHECK:     .entry iu_kernel_11_shared_bins(
// CHECK-NOT: cas
// CHECK:     atom.shared.add.u32
// CHECK:     red.relaxed.cta.shared.add.u32
// CHECK:     red.relaxed.gpu.global.add.u64
func.func @wide_bins(%x: tensor<256xi64> {iu.donate}, %i: tensor<9999xi32>, %v: i64) -> tensor<256xi64> {
  %y = iu.add %x[%i], %v oob(drop) : tensor<256xi64>[tensor<9999xi32>], i64
  return %y : tensor<256xi64>
}

// CHECK:         .entry iu_kernel_12_tensor_cores(
// CHECK-COUNT-8: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
func.func @product(%x: tensor<99x64xbf16>, %y: tensor<64x99xbf16>, %z: tensor<99x99xbf16> {iu.donate})
    -> tensor<99x99xbf16> {
  %r = linalg.matmul ins(%x, %y : tensor<99x64xbf16>, tensor<64x99xbf16>) outs(%z : tensor<99x99xbf16>)
      -> tensor<99x99xbf16>
  return %r : tensor<99x99xbf16>
}
