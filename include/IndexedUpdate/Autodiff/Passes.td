//===- Passes.td - Differentiation passes ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_AUTODIFF_PASSES_TD
#define INDEXEDUPDATE_AUTODIFF_PASSES_TD

include "mlir/Pass/PassBase.td"

class DifferentiationPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect", "::mlir::func::FuncDialect",
    "::mlir::iu::IUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"];
}

def AutodiffPass : DifferentiationPass<"iu-autodiff"> {
  let summary = "Expand iu.vjp and iu.jvp into ordinary ops on tensors";
  let description = [{
    Replaces each `iu.vjp` and `iu.jvp` with the body of its function and the
    derivative of that body, leaving out whatever no used result needs. Erases
    the private functions that only these ops used. `iu.stop_gradient` stays, so
    that the output can be differentiated again.

    It is an error if a derivative has to pass through an op that does not
    implement `DifferentiableOpInterface`.

    For example,

    ```mlir
    func.func private @sine(%x: f32) -> f32 {
      %y = math.sin %x : f32
      return %y : f32
    }
    func.func @f(%x: f32, %seed: f32) -> f32 {
      %y, %dx = iu.vjp @sine(%x) seed(%seed) wrt [0] : (f32) -> (f32, f32)
      return %dx : f32
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: f32, %arg1: f32) -> f32 {
      %0 = math.cos %arg0 : f32
      %1 = arith.mulf %arg1, %0 : f32
      return %1 : f32
    }
    ```
  }];
}

def GradPass : DifferentiationPass<"iu-grad"> {
  let summary = "Add a function that computes another's gradient";
  let description = [{
    For `func=loss`, adds the public function `@loss_grad`. It takes the
    arguments of `@loss`, whose first result must be a real scalar, and returns
    the gradient for each argument that `wrt` lists. For each argument that
    `into` lists, it takes one more argument, which is donated, and adds the
    gradient to that.

    For example,

    ```mlir
    // --iu-grad="func=loss into=0"
    func.func @loss(%x: tensor<9xf32>) -> f32 {
      %y = iu.at %x[2] : tensor<9xf32> -> f32
      return %y : f32
    }
    ```

    becomes that function, followed by its gradient:

    ```mlir
    ...
    func.func @loss_grad(%arg0: tensor<9xf32>, %arg1: tensor<9xf32> {iu.donate})
        -> tensor<9xf32> {
      %cst = arith.constant 1.000000e+00 : f32
      %0 = iu.add %arg1[2], %cst adjoint : tensor<9xf32>, f32
      return %0 : tensor<9xf32>
    }
    ```
  }];
  let options = [
    Option<"function", "func", "std::string", "",
           "The function to differentiate">,
    ListOption<"wrt", "wrt", "int64_t",
               "The arguments to differentiate by; the first by default">,
    ListOption<"into", "into", "int64_t",
               "Those of 'wrt' whose gradient is added to a given tensor">,
    Option<"withValue", "with-value", "bool", "false",
           "Return the function's own results before the gradients">
  ];
}

def SplitBackwardPass : DifferentiationPass<"iu-split-backward"> {
  let summary = "Move what depends on the seeds into a function of its own";
  let description = [{
    Serves a caller that learns the seeds of a gradient only after it has the
    outputs, as PyTorch's autograd does. `func=f` names a function whose
    derivatives have been expanded, and which returns `outputs` results that do
    not depend on the arguments that `seeds` lists.

    `@f` loses those arguments and its other results, and instead returns the
    *saved* values. The new `@f_backward` takes all the old arguments and then
    the saved values, and returns those other results.

    The results of reductions, updates, sorts, loops, branches and calls are
    saved. Reads and elementwise ops are computed again, since they fuse into
    their users. A saved `index` becomes an `i64`, and a tensor of rank 0 a
    scalar. Neither function is donated an argument.

    For example,

    ```mlir
    // --iu-split-backward="func=f seeds=1 outputs=1"
    !x = tensor<9xf32>
    func.func @f(%x: !x, %seed: !x) -> (!x, !x) {
      %sums = iu.cumsum %x axis 0 : !x
      %y = math.exp %sums : !x
      %dy = arith.mulf %seed, %y : !x
      return %y, %dy : !x, !x
    }
    ```

    becomes

    ```mlir
    func.func @f(%arg0: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
      %0 = iu.cumsum %arg0 axis 0 : tensor<9xf32>
      %1 = math.exp %0 : tensor<9xf32>
      return %1, %0 : tensor<9xf32>, tensor<9xf32>
    }
    func.func @f_backward(%arg0: tensor<9xf32>, %arg1: tensor<9xf32>,
                          %arg2: tensor<9xf32>) -> tensor<9xf32> {
      %0 = math.exp %arg2 : tensor<9xf32>
      %1 = arith.mulf %arg1, %0 : tensor<9xf32>
      return %1 : tensor<9xf32>
    }
    ```
  }];
  let options = [
    Option<"function", "func", "std::string", "", "The function to split">,
    ListOption<"seeds", "seeds", "unsigned",
               "The arguments that only the backward function takes">,
    Option<"numOutputs", "outputs", "unsigned", "1",
           "How many of the first results the function keeps">
  ];
}

#endif // INDEXEDUPDATE_AUTODIFF_PASSES_TD
