iu_add_library(IUFrontend
  Calls.cpp
  ControlFlow.cpp
  DenseOps.cpp
  FunctionBuilder.cpp
  Lines.cpp
  Subscripts.cpp

  LINK_LIBS IUDialect)
