# The runtime must not depend on LLVM or MLIR.
add_library(IURuntime STATIC
  Allocator.cpp
  Call.cpp
  Cgroups.cpp
  FloatMode.cpp
  Stack.cpp
  Threads.cpp

  ABI/CInterface.cpp
  ABI/DLPack.cpp
  ABI/Function.cpp
  ABI/ResultBuffers.cpp
  ABI/Signature.cpp
  ABI/StridedArray.cpp

  CUDA/Algorithms.cpp
  CUDA/Device.cpp
  CUDA/Driver.cpp
  CUDA/KernelLibrary.cpp
  CUDA/Packing.cpp
  CUDA/Pool.cpp
  CUDA/Session.cpp
  CUDA/Timeline.cpp

  MPI/Collective.cpp
  MPI/Communicator.cpp
  MPI/Journal.cpp
  MPI/Library.cpp
  MPI/Tables.cpp

  Sort/Sort.cpp
  Sort/SortWords.cpp)
# Only Highway's headers are used.
find_path(IU_HIGHWAY_INCLUDE_DIR hwy/contrib/sort/vqsort-inl.h REQUIRED)
target_include_directories(IURuntime SYSTEM PRIVATE ${IU_HIGHWAY_INCLUDE_DIR})
set_source_files_properties(Sort/SortWords.cpp PROPERTIES COMPILE_OPTIONS -DNDEBUG)
target_link_libraries(IURuntime PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
# Optimize the runtime, since every call runs it.
target_compile_options(IURuntime PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
iu_export_library(IURuntime)

# CMake's CUDA support would give nvcc our clang, which nvcc does not support.
if(IU_NVCC)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/CUDA/Algorithms.cu)
  add_custom_command(OUTPUT ${IU_CUB_LIBRARY}
    COMMAND ${IU_NVCC} -std=c++17 -O2 -shared -Xcompiler=-fPIC
            -Xlinker=--exclude-libs=ALL -L${IU_CUDA_HOME}/lib
            -gencode=arch=compute_80,code=sm_80
            "-gencode=arch=compute_90,code=[sm_90,compute_90]"
            ${source} -o ${IU_CUB_LIBRARY}
    DEPENDS ${source} ${IU_NVCC} VERBATIM)
  add_custom_target(IUCUB ALL DEPENDS ${IU_CUB_LIBRARY})
  install(FILES ${IU_CUB_LIBRARY} TYPE LIB)
endif()
