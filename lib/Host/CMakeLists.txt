iu_add_library(IUHost
  Files.cpp
  HostTensor.cpp
  Literal.cpp
  Npy.cpp

  LINK_LIBS IURuntime)
