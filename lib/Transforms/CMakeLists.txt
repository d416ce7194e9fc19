iu_add_library(IUTransforms
  Bufferization/BufferizableOpInterfaceImpl.cpp
  Bufferization/Deallocate.cpp
  Bufferization/ForwardedResults.cpp
  Bufferization/HoistAllocations.cpp
  Bufferization/HoistChecks.cpp
  Bufferization/Lifetimes.cpp
  Bufferization/OneShotBufferize.cpp

  Common/Access.cpp
  Common/Repeats.cpp
  Common/Selection.cpp

  Fusion/Footprint.cpp
  Fusion/Fuse.cpp
  Fusion/FusionCost.cpp
  Fusion/MapCopies.cpp
  Fusion/Producer.cpp
  Fusion/ReuseInputs.cpp

  Legalize/CheckDenseOps.cpp
  Legalize/CheckDivisions.cpp
  Legalize/ExpandComplex.cpp
  Legalize/ExpandDenseOps.cpp
  Legalize/VerifyLimits.cpp
  Legalize/WidenIntegers.cpp

  Normalize/Normalize.cpp
  Normalize/Promises.cpp

  Numerics/SplitReductions.cpp
  Numerics/WidenSums.cpp

  Simplify/Accumulation.cpp
  Simplify/Algebra.cpp
  Simplify/GuardUpdates.cpp
  Simplify/HoistReads.cpp
  Simplify/Inline.cpp
  Simplify/MergeReshapes.cpp
  Simplify/Simplify.cpp
  Simplify/SparseSteps.cpp
  Simplify/Terms.cpp

  LINK_LIBS IUAnalysis IUWorkarounds)
