iu_add_library(IUExecution
  Executable.cpp
  JitModule.cpp

  LINK_LIBS IUCompiler ${CMAKE_DL_LIBS})
