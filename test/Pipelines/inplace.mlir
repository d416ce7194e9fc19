// RUN: iu-opt %s --split-input-file --verify-diagnostics --iu-bufferize
// RUN: iu-opt %s --split-input-file --verify-diagnostics --iu-lower-to-cpu
// RUN: iu-opt %s --split-input-file --verify-diagnostics --iu-lower-to-upstream

!x = tensor<9xf32>

func.func @old_value_is_returned(%x: !x {iu.donate}, %v: f32) -> (!x, !x) {
  // expected-error @+1 {{this update is marked 'inplace', but copies tensor<9xf32> (36 bytes), since its old value is returned}}
  %y = iu.set %x[0], %v inplace : !x, f32
  // expected-note @+1 {{this forces the copy}}
  return %x, %y : !x, !x
}

// -----

!x = tensor<9xf32>

// expected-note @+1 {{this forces the copy}}
func.func @carry_is_not_donated(%x: !x, %lo: index, %hi: index, %v: f32) -> !x {
  // expected-note @+1 {{the copy is made here}}
  %r = scf.for %i = %lo to %hi step %hi iter_args(%t = %x) -> !x {
    %u = iu.add %t[0], %v : !x, f32
    // expected-error @+1 {{since argument 0 is not donated}}
    %w = iu.set %u[%i], %v inplace : !x[index], f32
    scf.yield %w : !x
  }
  return %r : !x
}

// -----

!x = tensor<9xf32>

func.func private @clear(%x: !x, %v: f32) -> !x attributes {no_inline} {
  // expected-error @+1 {{since its old value is returned}}
  %y = iu.set %x[0], %v inplace : !x, f32
  return %y : !x
}

func.func @caller_copies(%x: !x {iu.donate}, %v: f32) -> (!x, !x) {
  // expected-note @+1 {{the copy is made here}}
  %y = call @clear(%x, %v) : (!x, f32) -> !x
  // expected-note @+1 {{this forces the copy}}
  return %x, %y : !x, !x
}

// -----

!x = tensor<9xf32>

// An earlier update has made the copy, and the value is saved apart.
func.func @allowed(%x: !x, %v: f32) -> !x {
  %y = iu.add %x[0], %v : !x, f32
  %z = iu.set %y[::-1], %y inplace : !x, !x
  return %z : !x
}
