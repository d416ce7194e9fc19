iu_add_library(IUConversion
  IUToUpstream/IUToUpstream.cpp

  TensorToIU/TensorToIU.cpp

  TosaToIU/TosaToIU.cpp

  LINK_LIBS IUCodegen)
