// Casts and reshapes are checked even if a rank is unknown.

// RUN: iu-opt %s --iu-bufferize -o /dev/null
// RUN: iu-opt %s --iu-lower-to-upstream | FileCheck %s --check-prefix=UPSTREAM
// UPSTREAM: cf.assert {{.*}}cannot cast rank ? to 2

!u = tensor<*xi32>
!v = tensor<?xi32>
!m = tensor<?x?xi32>

// RUN: iu-run %s --entry size --input '[1, 2, 3]' | FileCheck %s --check-prefix=THIRD
// THIRD: {{^}}3{{$}}
// RUN: not iu-run %s --entry size --input '[1]' 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: cannot cast size 1 on axis 0 to 3
func.func @size(%x: !v) -> i32 {
  %u = tensor.cast %x : !v to !u
  %three = tensor.cast %u : !u to tensor<3xi32>
  %r = iu.at %three[2] : tensor<3xi32> -> i32
  return %r : i32
}

// RUN: not iu-run %s --entry known_rank --input '[1]' 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: cannot cast rank 1 to 2
func.func @known_rank(%x: !v) -> !m {
  %u = tensor.cast %x : !v to !u
  %r = tensor.cast %u : !u to !m
  return %r : !m
}

// RUN: iu-run %s --entry choice --input '[1]' --input '[[2], [3]]' --input false | FileCheck %s --check-prefix=COLUMN
// COLUMN: {{\[}}[2], [3]]
// RUN: not iu-run %s --entry choice --input '[1]' --input '[[2]]' --input true 2>&1 | FileCheck %s --check-prefix=RANK
func.func @choice(%x: !v, %y: !m, %first: i1) -> !m {
  %a = tensor.cast %x : !v to !u
  %b = tensor.cast %y : !m to !u
  %u = arith.select %first, %a, %b : !u
  %r = tensor.cast %u : !u to !m
  return %r : !m
}

// RUN: iu-run %s --entry source --input '[[2, 3]]' --input '[2, 1]' | FileCheck %s --check-prefix=COLUMN
// RUN: not iu-run %s --entry source --input '[[2, 3]]' --input '[2, 2]' 2>&1 | FileCheck %s --check-prefix=SOURCE
// SOURCE: cannot reshape 2 elements into 2x2
func.func @source(%x: !m, %shape: tensor<2xi64>) -> !m {
  %u = tensor.cast %x : !m to !u
  %r = tensor.reshape %u(%shape) : (!u, tensor<2xi64>) -> !m
  return %r : !m
}

// RUN: iu-run %s --entry result --input '[2, 3]' --input '[2, 1]' | FileCheck %s --check-prefix=COLUMN
// RUN: not iu-run %s --entry result --input '[2, 3]' --input '[2]' 2>&1 | FileCheck %s --check-prefix=RANK
// RUN: not iu-run %s --entry result --input '[2, 3]' --input '[2, 2]' 2>&1 | FileCheck %s --check-prefix=COUNT
// COUNT: cannot reshape 2 elements into 4
// RUN: not iu-run %s --entry result --input '[2, 3]' --input '[-1, -2]' 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// NEGATIVE: cannot reshape 2 elements with size -1 on axis 0
// The product wraps around to 2.
// RUN: not iu-run %s --entry result --input '[2, 3]' --input '[3, 6148914691236517206]' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OVERFLOW
// OVERFLOW: cannot reshape 2 elements with size 6148914691236517206 on axis 1
func.func @result(%x: !v, %shape: tensor<?xi64>) -> !m {
  %u = tensor.reshape %x(%shape) : (!v, tensor<?xi64>) -> !u
  %r = tensor.cast %u : !u to !m
  return %r : !m
}

// RUN: iu-run %s --entry static_length --input '[2, 3]' --input '[2, 1]' | FileCheck %s --check-prefix=COLUMN
func.func @static_length(%x: !v, %shape: tensor<2xi32>) -> !m {
  %u = tensor.reshape %x(%shape) : (!v, tensor<2xi32>) -> !u
  %r = tensor.cast %u : !u to !m
  return %r : !m
}

// RUN: iu-run %s --entry many_axes --input '[1]' --input 128 | FileCheck %s --check-prefix=MOST
// MOST: {{^}}128{{$}}
// RUN: not iu-run %s --entry many_axes --input '[1]' --input 129 2>&1 | FileCheck %s --check-prefix=MANY
// MANY: expected a rank of at most 128, but found 129
func.func @many_axes(%x: !v, %n: index) -> index {
  %one = arith.constant 1 : index
  %shape = tensor.splat %one[%n] : tensor<?xindex>
  %u = tensor.reshape %x(%shape) : (!v, tensor<?xindex>) -> !u
  %r = tensor.rank %u : !u
  return %r : index
}

// RUN: iu-run %s --entry strided --input '[2, 9, 3]' | FileCheck %s --check-prefix=COLUMN
func.func @strided(%x: !v) -> !m {
  %shape = arith.constant dense<[2, 1]> : tensor<2xi64>
  %slice = tensor.extract_slice %x[0][2][2] : !v to tensor<2xi32>
  %u = tensor.cast %slice : tensor<2xi32> to !u
  %r = tensor.reshape %u(%shape) : (!u, tensor<2xi64>) -> !m
  return %r : !m
}
