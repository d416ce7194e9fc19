iu_add_library(IUAutodiff
  Activity.cpp
  ControlFlow.cpp
  Derivative.cpp
  Differentiator.cpp
  Expand.cpp
  HoistPicks.cpp
  MaskAnalysis.cpp
  Passes.cpp
  Preprocess.cpp
  Prune.cpp
  Residuals.cpp
  Snapshots.cpp
  SplitBackward.cpp
  Sweeps.cpp
  Tape.cpp
  Undo.cpp

  Rules/Func.cpp
  Rules/Indexed.cpp
  Rules/Linalg.cpp
  Rules/Ranks.cpp
  Rules/Rules.cpp
  Rules/Scalar.cpp
  Rules/Scans.cpp
  Rules/SCF.cpp
  Rules/Tensor.cpp

  LINK_LIBS IUTransforms)
