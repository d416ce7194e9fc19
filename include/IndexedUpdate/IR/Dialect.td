//===- Dialect.td - The iu dialect ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_IR_DIALECT_TD
#define INDEXEDUPDATE_IR_DIALECT_TD

include "mlir/IR/OpBase.td"

def IU_Dialect : Dialect {
  let name = "iu";
  let cppNamespace = "::mlir::iu";
  let summary = "Indexed reads and updates of tensors, with NumPy's meaning";
  let description = [{
    `iu.at` reads the elements that a NumPy subscript selects. The update ops
    return a tensor in which those elements have changed; their operand keeps
    its value. An update means the plain loop over its selection in row-major
    order, so repeated positions have one well-defined result.

    A tensor argument of a public function is never written unless it carries
    the unit attribute `iu.donate`. With `iu.layout = strided<[1, ?]>`, it is
    used where it lies, with those strides. With `iu.sharded`, its rows are
    dealt out to the MPI ranks that call the function together.

    On a memref result of a function, the unit attribute `iu.not_borrowed` says
    that the buffer is either newly allocated or a donated argument.
    `iu-one-shot-bufferize` sets it where it has proved that. `iu-deallocate`
    then returns the buffer without a clone, and removes the attribute.
  }];

  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;

  let extraClassDeclaration = [{
    /// Marks a function argument whose buffer the function may overwrite.
    static constexpr ::llvm::StringLiteral kDonateAttrName = "iu.donate";
    /// Marks a function argument of which each rank has only some rows.
    static constexpr ::llvm::StringLiteral kShardedAttrName = "iu.sharded";
    /// Marks a function result whose buffer is newly allocated or donated.
    static constexpr ::llvm::StringLiteral kNotBorrowedAttrName =
        "iu.not_borrowed";

  private:
    void registerAttributes();
    void registerBytecodeInterface();
    void registerCoreOps();
  }];
}

class IU_Op<string mnemonic, list<Trait> traits = []>
    : Op<IU_Dialect, mnemonic, traits>;

#endif // INDEXEDUPDATE_IR_DIALECT_TD
