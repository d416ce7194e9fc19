if(NOT IU_BUILD_PYTHON)
  message(FATAL_ERROR "The tests need IU_BUILD_PYTHON. Turn that on, or "
    "IU_INCLUDE_TESTS off.")
endif()

find_package(GTest REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)
find_library(IU_OPENMP_LIBRARY omp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_program(IU_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

iu_add_executable(iu-unit-tests
  unit/BuilderTest.cpp
  unit/CgroupsTest.cpp
  unit/DerivativeRuleTest.cpp
  unit/ExecutableTest.cpp
  unit/FunctionBuilderTest.cpp
  unit/KernelOpTest.cpp
  unit/PlanTest.cpp
  unit/RuntimeTest.cpp
  unit/ValueBoundsTest.cpp

  LINK_LIBS IUExecution IUFrontend GTest::gtest_main)

if(IU_NVCC)
  target_sources(iu-unit-tests PRIVATE unit/DriverTest.cpp)
  target_include_directories(iu-unit-tests SYSTEM PRIVATE
    ${IU_CUDA_HOME}/include)
  add_dependencies(iu-unit-tests IUCUB)
endif()

add_subdirectory(Simulator)

set(python ${Python_EXECUTABLE})
set(environment IU_BUILD_DIR=${PROJECT_BINARY_DIR} IU_CACHE_DIR=)
if(IU_SANITIZE)
  add_subdirectory(Sanitize)
  add_subdirectory(Fuzz)
else()
  # This is never built, but tells clang-tidy how to read those sources.
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  file(GLOB sources Fuzz/*.cpp Sanitize/*.cpp)
  add_library(IUSanitizedSources OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(IUSanitizedSources PRIVATE Python::Module)
endif()
set(run ${CMAKE_COMMAND} -E env ${environment})

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-iu
  COMMAND ${run} $<TARGET_FILE:iu-unit-tests> --gtest_brief=1
  COMMAND ${run} ${IU_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${run} PYTHONPATH=${PROJECT_BINARY_DIR}/python
          ${python} -m pytest --quiet --numprocesses=auto
  DEPENDS iu-compile iu-docs iu-lsp-server iu-opt iu-run
          IUCAPI IUPlugin IUPython IUSimulatorCUB
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  USES_TERMINAL VERBATIM)
