iu_add_library(IUPipelines
  Pipelines.cpp
  Registration.cpp

  LINK_LIBS IUConversion IUTransforms)
