iu_add_library(IUBuilders
  IndexBuilder.cpp
  KernelBody.cpp
  LinalgBody.cpp
  ReductionBody.cpp
  SerialReduction.cpp
  TensorBuilder.cpp

  LINK_LIBS IUDialect)
