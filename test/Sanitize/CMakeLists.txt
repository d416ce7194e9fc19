# ASan must be part of the executable, so the tests get a Python of their own.
# It lies in a virtual environment that has the packages of the usual one.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
set(folder ${CMAKE_CURRENT_BINARY_DIR})
add_executable(IUSanitizedPython Python.cpp)
target_link_libraries(IUSanitizedPython PRIVATE Python::Python)
set_target_properties(IUSanitizedPython PROPERTIES
  OUTPUT_NAME python RUNTIME_OUTPUT_DIRECTORY ${folder}/bin)
file(REAL_PATH ${Python_EXECUTABLE} home)
cmake_path(GET home PARENT_PATH home)
file(WRITE ${folder}/pyvenv.cfg "home = ${home}\n")
set(version ${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
file(WRITE ${folder}/lib/python${version}/site-packages/usual.pth
  "${Python_SITEARCH}\n")
set(python $<TARGET_FILE:IUSanitizedPython> PARENT_SCOPE)

# Stock mlir-opt needs this beside the plugin.
execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
  OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
set(IU_ASAN_LIBRARY ${library} PARENT_SCOPE)

# An abort cannot be taken for a diagnostic's exit status. MLIR's headers poison
# memory that its uninstrumented libraries then hand out again.
set(options abort_on_error=1 allocator_may_return_null=1 allow_user_poisoning=0)
list(JOIN options : options)
set(environment ${environment}
  ASAN_OPTIONS=${options}
  UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1
  CFLAGS=${IU_SANITIZERS} CXXFLAGS=${IU_SANITIZERS}
  IU_LINKER=${CMAKE_CURRENT_SOURCE_DIR}/link.sh
  # The leak checker cannot see into Python's own pools.
  PYTHONMALLOC=malloc
  PARENT_SCOPE)
