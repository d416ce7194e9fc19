// Computes pool.mlir two columns at a time: the read, the zeros and the update
// are all fused into the loop over the tiles of the last op.
//
//   iu-opt pool.mlir --transform-preload-library=transform-library-paths=schedule.mlir \
//     --transform-interpreter --resolve-shaped-type-result-dims -o tiled.mlir
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %last = transform.structured.match ops{["linalg.map"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.fuse %last tile_sizes [0, 2]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
