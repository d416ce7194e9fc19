iu_add_library(IUAnalysis
  BufferTracker.cpp
  InPlaceAnalysis.cpp
  IndexAnalysis.cpp
  IntegerValues.cpp
  LoopCarries.cpp
  Overlap.cpp

  LINK_LIBS IUUtils)
