// The host keeps the shapes of unranked tensors, so no kernel may read them.

// DEFINE: %{cuda} = env LD_LIBRARY_PATH=%simulator iu-run --target=cuda %s

!u = tensor<*xi32>
!v = tensor<?xi32>

// RUN: %{cuda} --entry extent --input '[1, 2]' --input '[[3]]' --input true | FileCheck %s --check-prefix=EXTENT
// EXTENT: [7, 7]
// RUN: not %{cuda} --entry extent --input '[1, 2]' --input '[[3]]' --input false 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: cannot cast rank 2 to 1
func.func @extent(%x: !v, %y: tensor<?x?xi32>, %first: i1) -> !v {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %a = tensor.cast %x : !v to !u
  %b = tensor.cast %y : tensor<?x?xi32> to !u
  %u = arith.select %first, %a, %b : !u
  %v = tensor.cast %u : !u to !v
  %n = tensor.dim %v, %c0 : !v
  %r = tensor.splat %seven[%n] : !v
  return %r : !v
}

// RUN: %{cuda} --entry loop --input '[0, 0]' --input '[[1, 2, 3]]' | FileCheck %s --check-prefix=LOOP
// LOOP: [1, 3]
func.func @loop(%x: tensor<2xi32>, %y: tensor<?x?xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %u = tensor.cast %y : tensor<?x?xi32> to !u
  %r = scf.for %axis = %c0 to %c2 step %c1 iter_args(%t = %x) -> tensor<2xi32> {
    %extent = tensor.dim %u, %axis : !u
    %narrow = arith.index_cast %extent : index to i32
    %next = iu.set %t[%axis], %narrow : tensor<2xi32>[index], i32
    scf.yield %next : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
