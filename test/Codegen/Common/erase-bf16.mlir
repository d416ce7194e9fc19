// RUN: iu-opt %s --iu-erase-bf16 | FileCheck %s

// CHECK: llvm.mlir.global private constant @table(dense<[16256, 1]> : tensor<2xi16>) {{.*}} : !llvm.array<2 x i16>
llvm.mlir.global private constant @table(dense<[1.0, 0x0001]> : tensor<2xbf16>) : !llvm.array<2 x bf16>

// CHECK: llvm.func @external(bf16) -> bf16
llvm.func @external(bf16) -> bf16

// CHECK-LABEL: llvm.func internal @moves(%arg0: i16, %arg1: i1) -> i16
// CHECK-NEXT:    llvm.mlir.constant(16256 : i16) : i16
// CHECK-NEXT:    %[[X:.*]] = llvm.select {{.*}} : i1, i16
// CHECK-NEXT:    llvm.bitcast %[[X]] : i16 to bf16
// CHECK-NEXT:    %[[Y:.*]] = llvm.call @external
// CHECK-NEXT:    llvm.bitcast %[[Y]] : bf16 to i16
llvm.func internal @moves(%x: bf16, %c: i1) -> bf16 {
  %one = llvm.mlir.constant(1.0 : bf16) : bf16
  %chosen = llvm.select %c, %x, %one : i1, bf16
  %y = llvm.call @external(%chosen) : (bf16) -> bf16
  llvm.return %y : bf16
}

// CHECK-LABEL: llvm.func @exported(%arg0: bf16, %arg1: i1) -> !llvm.struct<(bf16, i1)>
// CHECK-NEXT:    %[[X:.*]] = llvm.bitcast %arg0 : bf16 to i16
// CHECK-NEXT:    llvm.call @moves(%[[X]], %arg1) : (i16, i1) -> i16
// CHECK:         llvm.bitcast %{{.*}} : i16 to bf16
llvm.func @exported(%x: bf16, %c: i1) -> !llvm.struct<(bf16, i1)> {
  %y = llvm.call @moves(%x, %c) : (bf16, i1) -> bf16
  %0 = llvm.mlir.zero : !llvm.struct<(bf16, i1)>
  %1 = llvm.insertvalue %y, %0[0] : !llvm.struct<(bf16, i1)>
  llvm.return %1 : !llvm.struct<(bf16, i1)>
}

// A function whose address is taken keeps its signature, and so does an indirect call.
// CHECK-LABEL: llvm.func internal @address_taken(%arg0: bf16) -> bf16
// CHECK:         %[[X:.*]] = llvm.bitcast %{{.*}} : i16 to bf16
// CHECK:         llvm.call %{{.*}}(%[[X]]) : !llvm.ptr, (bf16) -> bf16
llvm.func internal @address_taken(%x: bf16) -> bf16 {
  %self = llvm.mlir.addressof @address_taken : !llvm.ptr
  %y = llvm.call %self(%x) : !llvm.ptr, (bf16) -> bf16
  llvm.return %y : bf16
}

// Loads, stores, vectors and block arguments change type. `f16` does not.
// CHECK-LABEL: llvm.func internal @memory(
// CHECK:         llvm.load %{{.*}} -> vector<4xi16>
// CHECK:       ^{{.*}}: vector<4xi16>):
// CHECK:         llvm.store %{{.*}} : vector<4xi16>, !llvm.ptr
// CHECK:         llvm.store %{{.*}} : f16, !llvm.ptr
llvm.func internal @memory(%cell: !llvm.ptr, %half: f16) {
  %loaded = llvm.load %cell : !llvm.ptr -> vector<4xbf16>
  llvm.br ^next(%loaded : vector<4xbf16>)
^next(%carried: vector<4xbf16>):
  llvm.store %carried, %cell : vector<4xbf16>, !llvm.ptr
  llvm.store %half, %cell : f16, !llvm.ptr
  llvm.return
}
