iu_add_library(IUConversion
  ConvertToUpstream.cpp
  EmitEntryPoints.cpp
  KernelBody.cpp
  LowerChecks.cpp

  CPU/CheckAllocations.cpp
  CPU/ConvertToLoops.cpp
  CPU/ConvertToOpenMP.cpp
  CPU/ConvertToRuntime.cpp
  CPU/EraseBFloat16.cpp
  CPU/LegalizeScalars.cpp
  CPU/LinalgToScatter.cpp
  CPU/Prefetcher.cpp
  CPU/ReductionsToLoops.cpp
  CPU/ScatterNest.cpp
  CPU/ScatterToLoops.cpp
  CPU/ShareKernels.cpp
  CPU/SplitLongBlocks.cpp
  CPU/Tasks.cpp
  CPU/Vectorize.cpp

  Import/TensorToIU.cpp
  Import/TosaToIU.cpp

  LINK_LIBS IUUtils)
