find_package(GTest REQUIRED)
find_library(IU_OPENMP_LIBRARY omp HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
# `make` keeps NumPy and pytest in a virtual environment in the build folder.
find_program(IU_PYTHON python3 HINTS ${PROJECT_BINARY_DIR}/venv/bin REQUIRED)
find_program(IU_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

iu_add_executable(iu-unit-tests
  unit/BuilderTest.cpp
  unit/ExecutableTest.cpp
  unit/RuntimeTest.cpp

  LINK_LIBS IUExecution GTest::gtest_main)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-iu
  COMMAND iu-unit-tests --gtest_brief=1
  COMMAND ${IU_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
  COMMAND ${CMAKE_COMMAND} -E env IU_BIN_DIR=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
          ${IU_PYTHON} -m pytest --quiet --numprocesses=auto
  DEPENDS iu-opt iu-run
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  USES_TERMINAL)
