// RUN: iu-opt %s --iu-verify-limits --split-input-file --verify-diagnostics

func.func @largest(%x: tensor<7x1317624576693539401xi8>) {
  return
}

// -----

// expected-error @+1 {{expected static extents whose product is below 2^63}}
func.func @empty_but_too_large(%x: tensor<0x2x4611686018427387904xi8>) {
  return
}
