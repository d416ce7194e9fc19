iu_add_library(IUAutodiff
  Activity.cpp
  Coverage.cpp
  Derivative.cpp
  Expand.cpp
  Loop.cpp
  Passes.cpp
  Prune.cpp
  Residuals.cpp
  Sandbox.cpp
  Sink.cpp
  Sweeps.cpp
  Tape.cpp
  Versions.cpp

  Rules/Func.cpp
  Rules/Indexed.cpp
  Rules/Linalg.cpp
  Rules/Rules.cpp
  Rules/Scalar.cpp
  Rules/SCF.cpp
  Rules/Tensor.cpp

  LINK_LIBS IUTransforms)
