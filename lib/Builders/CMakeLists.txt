iu_add_library(IUBuilders
  IndexBuilder.cpp
  TensorBuilder.cpp

  LINK_LIBS IUDialect)
