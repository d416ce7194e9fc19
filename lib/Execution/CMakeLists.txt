iu_add_library(IUExecution
  CodeGenerator.cpp
  Executable.cpp
  JitModule.cpp
  SourceProgram.cpp

  LINK_LIBS IUHost IUPipelines ${CMAKE_DL_LIBS})
