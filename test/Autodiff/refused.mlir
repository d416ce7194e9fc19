// RUN: iu-opt %s --iu-autodiff --split-input-file --verify-diagnostics

func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{'arith.bitcast' op has no derivative rule}}
  %bits = arith.bitcast %x : f32 to i32
  %y = arith.bitcast %bits : i32 to f32
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: f32) -> f32 {
  %cell = memref.alloca() : memref<f32>
  // expected-error @+1 {{'memref.store' op has no derivative rule}}
  memref.store %x, %cell[] : memref<f32>
  %y = memref.load %cell[] : memref<f32>
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{'scf.execute_region' op has no derivative rule}}
  %y = scf.execute_region -> f32 {
    scf.yield %x : f32
  }
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{cannot be differentiated on values of type 'f128'}}
  %wide = arith.extf %x : f32 to f128
  %y = arith.truncf %wide : f128 to f32
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func private @outside(f32) -> f32
func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{cannot be differentiated, as @outside has no body}}
  %y = call @outside(%x) : (f32) -> f32
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: f32) -> f32 {
  // expected-error @+1 {{is part of the function that it differentiates}}
  %z, %y = iu.jvp @f(%x) tangent(%x) wrt [0] : (f32) -> (f32, f32)
  return %y : f32
}
func.func @main(%x: f32) -> f32 {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: f32) -> f32 {
  cf.br ^next
^next:
  return %x : f32
}
func.func @main(%x: f32) -> f32 {
  // expected-error @+1 {{expected a function with one block, but @f has 2}}
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{cannot be differentiated with a stride of 0}}
  %y = tensor.extract_slice %x[0] [2] [0] : tensor<2xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y, %t = iu.jvp @f(%x) tangent(%x) wrt [0] : (tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %t : tensor<2xf32>
}

// -----

func.func private @f(f32) -> f32
func.func @main(%x: f32) -> f32 {
  // expected-error @+1 {{expected a function with a body, but @f is only declared}}
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (f32) -> (f32, f32)
  return %dx : f32
}

// -----

func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{'tensor.bitcast' op has no derivative rule}}
  %bits = tensor.bitcast %x : tensor<2xf32> to tensor<2xui32>
  %y = tensor.bitcast %bits : tensor<2xui32> to tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y, %dx = iu.vjp @f(%x) seed(%x) wrt [0] : (tensor<2xf32>, tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>)
  return %dx : tensor<2xf32>
}
