iu_add_library(IUExecution
  Benchmark.cpp
  Executable.cpp
  Run.cpp

  LINK_LIBS IUHost IUPipelines IUReference)
