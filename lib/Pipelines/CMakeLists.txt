iu_add_library(IUPipelines
  Copies.cpp
  Kernels.cpp
  Pipelines.cpp
  Registration.cpp

  LINK_LIBS IUAutodiff IUConversion IUTransforms)
