# Finds the CUDA toolkit, which is optional. With it, IU_CUB_LIBRARY is built.

if(CMAKE_CROSSCOMPILING)
  return()
endif()
# scripts/setup.sh installs the first, whose code runs on more drivers.
find_program(IU_NVCC nvcc HINTS ${PROJECT_SOURCE_DIR}/build/cuda12
  ENV CUDA_HOME ENV CUDA_PATH ${PROJECT_SOURCE_DIR}/build/cuda/nvidia/cu13
  /usr/local/cuda PATH_SUFFIXES bin)
if(NOT IU_NVCC)
  message(STATUS "No nvcc: GPU code that sorts or scans will not run")
  return()
endif()

# nvcc may be a script. It knows where its toolkit is.
execute_process(COMMAND ${IU_NVCC} --dryrun -c none.cu ERROR_VARIABLE steps)
string(REGEX MATCH " TOP=([^\n]*)" top "${steps}")
file(REAL_PATH "${CMAKE_MATCH_1}" IU_CUDA_HOME)
set(IU_CUB_LIBRARY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libIndexedUpdateCUB.so)
