iu_add_library(IUWorkarounds
  Canonicalize.cpp
  Deallocation.cpp
  HalfPrecision.cpp
  Lowering.cpp
  MemRefs.cpp
  ParserLimits.cpp
  UpstreamOps.cpp
  WidenIntegers.cpp

  LINK_LIBS IUBuilders)
