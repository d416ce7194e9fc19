iu_add_library(IUTransforms
  BufferizableOpInterfaceImpl.cpp
  CheckDenseOps.cpp
  Deallocate.cpp
  ExpandDenseOps.cpp
  HoistChecks.cpp
  Normalize.cpp
  OneShotBufferize.cpp
  OneShotCorrections.cpp
  Promises.cpp
  Selection.cpp
  WidenSums.cpp

  LINK_LIBS IUUtils)
