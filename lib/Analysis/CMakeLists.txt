iu_add_library(IUAnalysis
  Combiner.cpp
  ExtentAnalysis.cpp
  IndexAnalysis.cpp
  IntegerValues.cpp
  LoopInvariance.cpp
  Positions.cpp
  VectorMath.cpp

  InPlace/BufferTracker.cpp
  InPlace/CopyReport.cpp
  InPlace/InPlaceAnalysis.cpp
  InPlace/LoopCarries.cpp
  InPlace/Overlap.cpp

  LINK_LIBS IUBuilders)
