iu_add_library(IUExecution
  BuildId.cpp
  CodeCache.cpp
  Executable.cpp
  JitModule.cpp

  LINK_LIBS IUCompiler ${CMAKE_DL_LIBS})
# The disk cache tells builds apart by this id.
target_link_options(IUExecution INTERFACE LINKER:--build-id=sha1)
