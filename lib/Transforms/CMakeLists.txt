iu_add_library(IUTransforms
  BufferizableOpInterfaceImpl.cpp
  CheckDenseOps.cpp
  Deallocate.cpp
  HoistChecks.cpp
  Normalize.cpp
  OneShotBufferize.cpp
  Promises.cpp
  Selection.cpp
  WidenSums.cpp

  LINK_LIBS IUUtils)
