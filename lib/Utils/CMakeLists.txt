iu_add_library(IUUtils
  IndexBuilder.cpp
  IndexingMaps.cpp
  Limits.cpp
  TensorBuilder.cpp
  Values.cpp

  LINK_LIBS IUDialect)
