iu_add_library(IUConversion
  CheckAllocations.cpp
  CheckDivisions.cpp
  CheckRecursion.cpp
  ConvertToUpstream.cpp
  EmitEntryPoints.cpp
  EraseBFloat16.cpp
  InsertPolls.cpp
  KernelBody.cpp
  LegalizeScalars.cpp
  LinalgToScatter.cpp
  LowerChecks.cpp
  Prepare.cpp
  RuntimeCalls.cpp

  CPU/ConvertToLoops.cpp
  CPU/ConvertToOpenMP.cpp
  CPU/ConvertToRuntime.cpp
  CPU/DeferChecks.cpp
  CPU/ExpandConfine.cpp
  CPU/MergeLoops.cpp
  CPU/Narrow.cpp
  CPU/Packer.cpp
  CPU/PrefetchLoops.cpp
  CPU/Prefetcher.cpp
  CPU/PrivateBins.cpp
  CPU/ReductionsToLoops.cpp
  CPU/ScatterNest.cpp
  CPU/ScatterToLoops.cpp
  CPU/ShareKernels.cpp
  CPU/SplitLongBlocks.cpp
  CPU/Stage.cpp
  CPU/Streams.cpp
  CPU/Tasks.cpp
  CPU/Vectorize.cpp

  CUDA/Atomics.cpp
  CUDA/Chunks.cpp
  CUDA/ConvertToGPU.cpp
  CUDA/OutlineKernels.cpp
  CUDA/Placement.cpp
  CUDA/Ptx.cpp
  CUDA/Reductions.cpp
  CUDA/Scatters.cpp
  CUDA/SerializeKernels.cpp
  CUDA/Structured.cpp
  CUDA/Team.cpp

  Import/TensorToIU.cpp
  Import/TosaToIU.cpp

  LINK_LIBS IUAnalysis)
set_property(SOURCE CUDA/Ptx.cpp
  PROPERTY COMPILE_DEFINITIONS IU_CUDA_HOME="${IU_CUDA_HOME}")
