iu_add_library(IUTransforms
  Algebra.cpp
  BufferizableOpInterfaceImpl.cpp
  CheckDenseOps.cpp
  CopyReport.cpp
  Deallocate.cpp
  ExpandDenseOps.cpp
  ForwardedResults.cpp
  Fuse.cpp
  FusionCost.cpp
  GuardUpdates.cpp
  HoistChecks.cpp
  HoistReads.cpp
  Inline.cpp
  Lifetimes.cpp
  Normalize.cpp
  OneShotBufferize.cpp
  Producer.cpp
  Promises.cpp
  Selection.cpp
  Simplify.cpp
  WidenSums.cpp

  LINK_LIBS IUAnalysis)
