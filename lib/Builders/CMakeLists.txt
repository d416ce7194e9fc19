iu_add_library(IUBuilders
  IndexBuilder.cpp
  LinalgBody.cpp
  TensorBuilder.cpp

  LINK_LIBS IUDialect)
