# The runtime must not depend on LLVM or MLIR.
add_library(IURuntime STATIC
  Allocator.cpp
  Call.cpp
  CInterface.cpp
  DLPack.cpp
  Function.cpp
  Signature.cpp
  Threads.cpp)
target_link_libraries(IURuntime PUBLIC Threads::Threads)
# It is on the path of every call, and quick to compile.
target_compile_options(IURuntime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
iu_export_library(IURuntime)
