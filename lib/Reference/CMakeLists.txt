iu_add_library(IUReference
  ControlFlow.cpp
  DenseOps.cpp
  Evaluator.cpp
  IndexedOps.cpp
  ScalarOps.cpp

  LINK_LIBS IUDialect IUHost)
