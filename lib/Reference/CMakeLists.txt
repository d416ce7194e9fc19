iu_add_library(IUReference INTERNAL
  Batches.cpp
  ControlFlow.cpp
  DenseOps.cpp
  Evaluator.cpp
  IndexedOps.cpp
  Orderings.cpp
  ScalarOps.cpp
  Scans.cpp
  WideSums.cpp

  LINK_LIBS IUDialect IUHost)
