iu_add_library(IUTools INTERNAL
  Benchmark.cpp
  CommandLine.cpp
  Compile.cpp
  CompileMain.cpp
  OptMain.cpp
  Print.cpp
  Ranks.cpp
  Run.cpp
  RunMain.cpp

  LINK_LIBS IUExecution IUReference)
