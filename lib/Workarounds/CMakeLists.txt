iu_add_library(IUWorkarounds
  Canonicalize.cpp
  ParserLimits.cpp
  UpstreamOps.cpp

  LINK_LIBS IUBuilders)
