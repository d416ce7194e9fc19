// RUN: iu-opt %s --iu-generalize --split-input-file --verify-diagnostics

// expected-error @+1 {{expected a module that holds only modules}}
module {
  func.func private @f()
}

// -----

module {
  func.func @f(%x: tensor<2xf32>) { return }
}
// expected-error @+1 {{differs from the first in more than numbers}}
module {
  func.func @f(%x: tensor<1xf32>) { return }
}

// -----

module {
  // expected-error @+1 {{expected one public function}}
  module {
  }
}
