//===- KernelOpInterface.td - What passes know of a kernel op -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef INDEXEDUPDATE_LIB_IR_KERNELOPINTERFACE_TD
#define INDEXEDUPDATE_LIB_IR_KERNELOPINTERFACE_TD

include "mlir/IR/OpBase.td"

def IU_KernelOpInterface : OpInterface<"KernelOpInterface"> {
  let cppNamespace = "::mlir::iu";
  let description = [{
    An op that evaluates its one block at each point of an iteration space. The
    block's arguments are the point's coordinates, and it reads what it needs
    with `tensor.extract` or, once bufferized, `memref.load`. A kernel op that
    writes tensors also implements `DestinationStyleOpInterface`.

    The passes on tensors know kernel ops only through these two interfaces.
    The defaults below are safe together. An op that overrides
    `getWrittenPosition` must also report its index loops.
  }];

  let methods = [
    InterfaceMethod<"Returns the extent of each loop.",
      "::mlir::ValueRange", "getExtents">,
    InterfaceMethod<"Returns the flags of the update that the op comes from.",
      "::mlir::iu::Flags", "getFlags", (ins), "",
      [{ return ::mlir::iu::Flags::None; }]>,
    InterfaceMethod<[{
        Returns whether the result is a new version of an existing tensor,
        rather than the first contents of a `tensor.empty`.
      }], "bool", "updatesDestination", (ins), "", [{ return false; }]>,
    InterfaceMethod<[{
        Returns whether the result is an `index` that is at most the number of
        points.
      }], "bool", "countsPoints", (ins), "", [{ return false; }]>,
    InterfaceMethod<[{
        Returns the one position of the destination that a point may write, if
        the body computes it. Without it, the body cannot read the destination
        unless that is copied first.
      }], "::std::optional<::mlir::ValueRange>", "getWrittenPosition", (ins),
      "", [{ return std::nullopt; }]>,
    InterfaceMethod<[{
        Returns the loops along which that position may repeat, unless the op
        has the flag `unique`.
      }], "::llvm::ArrayRef<int64_t>", "getIndexLoops", (ins), "",
      [{ return {}; }]>,
    InterfaceMethod<[{
        Returns the block that takes the old element at that position and
        yields the new one, or null.
      }], "::mlir::Block *", "getCombiner", (ins), "", [{ return nullptr; }]>,
    InterfaceMethod<[{
        Returns the loop whose iterations run one after another, if any.
      }], "::std::optional<uint64_t>", "getOrderedLoop", (ins), "",
      [{ return std::nullopt; }]>,
    InterfaceMethod<[{
        Makes `loop` the ordered loop. Fails, and changes nothing, unless the
        result would be the same with `loop` reversed.
      }], "::llvm::LogicalResult", "orderLoop", (ins "unsigned":$loop), "",
      [{ return ::mlir::failure(); }]>,
    InterfaceMethod<[{
        Returns the loops along which the op combines terms. A back end may then
        nest the loops in whichever order suits the reads.
      }], "::llvm::ArrayRef<int64_t>", "getReducedLoops", (ins), "",
      [{ return {}; }]>,
    InterfaceMethod<[{
        Returns whether the CPU works in tiles, and computes a value once for
        all points of a tile that share it.
      }], "bool", "isTiled", (ins), "", [{ return false; }]>,
    InterfaceMethod<[{
        Returns a block that runs once for each element of the destination, and
        to which elementwise work may be added, or null. Its first argument is
        the old element, and it yields the new one. The element's position is
        the coordinates of the loops that are not reduced.
      }], "::mlir::Block *", "getEpilogue", (ins), "", [{ return nullptr; }]>
  ];

  let verify = [{ return ::mlir::iu::detail::verifyKernelOp($_op); }];
  let verifyWithRegions = 1;
}

#endif // INDEXEDUPDATE_LIB_IR_KERNELOPINTERFACE_TD
