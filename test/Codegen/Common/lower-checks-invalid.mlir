// RUN: iu-opt %s --iu-lower-checks --split-input-file --verify-diagnostics

// `convert-scf-to-cf` must run first.
func.func @in_a_region(%condition: i1) {
  scf.if %condition {
    // expected-error @+1 {{cannot leave the function from inside 'scf.if'}}
    %ok = iu.check %condition, value "false"
  }
  return
}

// -----

// A function of the program may not hide one that a failure calls.
// expected-error @+1 {{has the name 'abort', which reporting a failure needs}}
func.func @abort(%condition: i1) {
  %ok = iu.check %condition, value "false"
  return
}
