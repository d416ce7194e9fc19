iu_add_library(IUUtils
  IndexBuilder.cpp
  Limits.cpp
  TensorBuilder.cpp
  UpstreamOps.cpp
  Values.cpp

  LINK_LIBS IUDialect)
