// RUN: iu-opt %s --iu-verify-limits --split-input-file --verify-diagnostics

func.func @largest(%x: tensor<7x1317624576693539401xi8>) {
  return
}

// -----

// expected-error @+1 {{expected static extents whose product is below 2^63}}
func.func @empty_but_too_large(%x: tensor<0x2x4611686018427387904xi8>) {
  return
}

// -----

// The rank may be 128.
func.func @highest_rank(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// One more axis is refused.
// expected-error @+1 {{expected a rank of at most 128, but found 129}}
func.func @rank_too_high(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// The limits hold for results and for memrefs, at any depth.
func.func @nested_result(%c: i1) {
  scf.if %c {
    // expected-error @+1 {{expected static extents whose product is below 2^63}}
    %buffer = memref.alloc() : memref<4294967296x4294967296xi8>
  }
  return
}

// -----

// A `?` extent is checked at run time, and an unranked tensor has no extents.
func.func @unknown_extents(%x: tensor<?x4611686018427387904xi8>, %y: tensor<*xf32>) {
  return
}
