// RUN: iu-opt %s --iu-emit-entry-points --verify-diagnostics

// A function must be bufferized first.
// expected-error @+1 {{expected a signature of memrefs and scalars}}
func.func @on_tensors(%x: tensor<4xf32>) {
  return
}
