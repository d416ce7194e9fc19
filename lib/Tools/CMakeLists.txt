iu_add_library(IUTools INTERNAL
  Benchmark.cpp
  CommandLine.cpp
  Compile.cpp
  Print.cpp
  Run.cpp

  LINK_LIBS IUExecution IUReference)
