iu_add_library(IUTransforms
  Batching/Batch.cpp
  Batching/Batcher.cpp
  Batching/Calls.cpp
  Batching/ControlFlow.cpp
  Batching/Decompose.cpp
  Batching/Dense.cpp
  Batching/Indexed.cpp
  Batching/Kernels.cpp
  Batching/Points.cpp
  Batching/Positions.cpp
  Batching/Ragged.cpp
  Batching/Rows.cpp
  Batching/Variation.cpp

  Bufferization/AliasClasses.cpp
  Bufferization/ApplyLayouts.cpp
  Bufferization/BufferizableOpInterfaceImpl.cpp
  Bufferization/Deallocate.cpp
  Bufferization/ForwardedResults.cpp
  Bufferization/HoistAllocations.cpp
  Bufferization/HoistChecks.cpp
  Bufferization/LayoutUses.cpp
  Bufferization/Lifetimes.cpp
  Bufferization/OneShotBufferize.cpp

  Common/Access.cpp
  Common/Bitmap.cpp
  Common/Callees.cpp
  Common/Composites.cpp
  Common/Cumulate.cpp
  Common/ReductionKernel.cpp
  Common/Repeats.cpp
  Common/Selection.cpp

  Fusion/Epilogue.cpp
  Fusion/Footprint.cpp
  Fusion/Fuse.cpp
  Fusion/FusionCost.cpp
  Fusion/MapCopies.cpp
  Fusion/Producer.cpp
  Fusion/ReuseInputs.cpp
  Fusion/SaveSources.cpp

  Generalize/FoldedConstants.cpp
  Generalize/Generalize.cpp
  Generalize/Sample.cpp
  Generalize/Scheme.cpp
  Generalize/Variables.cpp

  Interfaces/Extents.cpp
  Interfaces/ShapeInterfacesImpl.cpp
  Interfaces/TilingInterfaceImpl.cpp

  Legalize/BoxScalars.cpp
  Legalize/CheckDenseOps.cpp
  Legalize/CheckDivisions.cpp
  Legalize/ExpandComplex.cpp
  Legalize/ExpandDenseOps.cpp
  Legalize/VerifyLimits.cpp
  Legalize/WidenIntegers.cpp

  Normalize/CancelTransposes.cpp
  Normalize/ExpandOrdering.cpp
  Normalize/FormFolds.cpp
  Normalize/Groups.cpp
  Normalize/Normalize.cpp
  Normalize/Promises.cpp
  Normalize/Scans.cpp
  Normalize/Sorts.cpp

  Numerics/Reduction.cpp
  Numerics/SplitReductions.cpp
  Numerics/WidenSums.cpp

  Sharding/Dense.cpp
  Sharding/Indexed.cpp
  Sharding/MergeExchanges.cpp
  Sharding/Partition.cpp
  Sharding/PlanExchanges.cpp
  Sharding/Ranks.cpp
  Sharding/Reductions.cpp
  Sharding/Routes.cpp
  Sharding/ShardingAnalysis.cpp

  Simplify/Algebra.cpp
  Simplify/Canonicalize.cpp
  Simplify/Choices.cpp
  Simplify/HoistReads.cpp
  Simplify/Inline.cpp
  Simplify/MergeReshapes.cpp
  Simplify/Simplify.cpp
  Simplify/UnifyExtents.cpp

  Sparse/Accumulation.cpp
  Sparse/Background.cpp
  Sparse/Formula.cpp
  Sparse/Keys.cpp
  Sparse/Rewrites.cpp
  Sparse/RowSparsity.cpp
  Sparse/SparseSteps.cpp
  Sparse/Terms.cpp
  Sparse/Unflatten.cpp

  LINK_LIBS IUAnalysis IUWorkarounds)
