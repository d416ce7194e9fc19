iu_add_library(IUCodegen
  CPU/ConvertToLoops.cpp
  CPU/DeferChecks.cpp
  CPU/ExchangesToCalls.cpp
  CPU/ExpandConfine.cpp
  CPU/FollowLayouts.cpp
  CPU/Frame.cpp
  CPU/InlineEntryPoints.cpp
  CPU/OrderToCall.cpp
  CPU/Plans.cpp
  CPU/Prefetch.cpp
  CPU/PrefetchLoops.cpp
  CPU/SaveRows.cpp
  CPU/ShareKernels.cpp
  CPU/SplitLongBlocks.cpp

  CPU/Dense/DenseNest.cpp
  CPU/Dense/FoldToLoops.cpp
  CPU/Dense/MapToTiles.cpp
  CPU/Dense/Packing.cpp
  CPU/Dense/ProductToLoops.cpp
  CPU/Dense/ReductionsToLoops.cpp
  CPU/Dense/ScanToLoops.cpp
  CPU/Dense/States.cpp
  CPU/Dense/Transposition.cpp

  CPU/Scatter/Partitions.cpp
  CPU/Scatter/PrecomputedValues.cpp
  CPU/Scatter/Prefetcher.cpp
  CPU/Scatter/PrivateBins.cpp
  CPU/Scatter/RowEntry.cpp
  CPU/Scatter/ScatterNest.cpp
  CPU/Scatter/ScatterToLoops.cpp

  CPU/Strips/RowGroup.cpp
  CPU/Strips/StripMine.cpp

  CPU/Threads/ConvertToOpenMP.cpp
  CPU/Threads/ConvertToRuntime.cpp
  CPU/Threads/StablePartition.cpp
  CPU/Threads/Tasks.cpp

  CPU/Vector/InvertDivisors.cpp
  CPU/Vector/LaneAnalysis.cpp
  CPU/Vector/MergeLoops.cpp
  CPU/Vector/Narrow.cpp
  CPU/Vector/Packer.cpp
  CPU/Vector/VectorBuilder.cpp
  CPU/Vector/Vectorize.cpp

  CUDA/Atomics.cpp
  CUDA/Chunks.cpp
  CUDA/ConvertToGPU.cpp
  CUDA/DenseOps.cpp
  CUDA/Folds.cpp
  CUDA/Keys.cpp
  CUDA/Launch.cpp
  CUDA/Lines.cpp
  CUDA/OrderToCall.cpp
  CUDA/OutlineKernels.cpp
  CUDA/Placement.cpp
  CUDA/Plans.cpp
  CUDA/Products.cpp
  CUDA/Ptx.cpp
  CUDA/Reductions.cpp
  CUDA/Reuse.cpp
  CUDA/Runs.cpp
  CUDA/Scatters.cpp
  CUDA/SerializeKernels.cpp
  CUDA/Staging.cpp
  CUDA/Team.cpp
  CUDA/TileEngine.cpp

  Common/CallMathLibrary.cpp
  Common/CheckAllocations.cpp
  Common/CheckRecursion.cpp
  Common/EmitEntryPoints.cpp
  Common/EraseBFloat16.cpp
  Common/InsertPolls.cpp
  Common/LegalizeScalars.cpp
  Common/LinalgToScatter.cpp
  Common/LowerChecks.cpp
  Common/Outline.cpp
  Common/PlaceResults.cpp
  Common/Plan.cpp
  Common/Prepare.cpp
  Common/RuntimeCalls.cpp

  LINK_LIBS IUAnalysis IUWorkarounds)
set_property(SOURCE CUDA/Ptx.cpp
  PROPERTY COMPILE_DEFINITIONS IU_CUDA_HOME="${IU_CUDA_HOME}")
