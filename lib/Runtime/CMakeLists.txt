# The runtime must not depend on LLVM or MLIR.
add_library(IURuntime STATIC Allocator.cpp Call.cpp)
target_link_libraries(IURuntime PUBLIC ${IU_OPENMP_LIBRARY})
