find_package(Python 3.11 REQUIRED COMPONENTS
  Interpreter Development.Module NumPy ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
# A wheel for Python 3.12 or later uses the stable ABI, and so serves all.
set(nanobind nanobind-static)
if(SKBUILD_SABI_COMPONENT)
  set(nanobind nanobind-static-abi3)
endif()
nanobind_build_library(${nanobind} AS_SYSINCLUDE)
target_compile_options(${nanobind} PRIVATE -w $<$<NOT:$<CONFIG:Debug>>:-O2>)

# `nanobind_add_module` would hide symbols at compile time, under which GCC
# breaks MLIR's type ids.
add_library(IUPython MODULE
  Commands.cpp
  DeviceArray.cpp
  Dispatcher.cpp
  Exit.cpp
  Guard.cpp
  Kernels.cpp
  Module.cpp
  OpenMP.cpp
  Operand.cpp
  Process.cpp
  Program.cpp
  Ranks.cpp
  Trace.cpp
  TraceOps.cpp
  Tree.cpp
  Xla.cpp)
iu_use_mlir(IUPython)
# Every call runs these files, and nanobind's assertions slow it by a tenth.
set_source_files_properties(
  Dispatcher.cpp Guard.cpp Operand.cpp Program.cpp Tree.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O2;-DNDEBUG>")
if(SKBUILD_SABI_COMPONENT)
  target_compile_definitions(${nanobind} PUBLIC Py_LIMITED_API=0x030C0000)
  nanobind_extension_abi3(IUPython)
else()
  nanobind_extension(IUPython)
endif()
iu_export_symbols(IUPython PyInit__native)
target_link_libraries(IUPython PRIVATE
  IUFrontend IUTools ${nanobind} Python::NumPy)
iu_link_mlir_statically(IUPython)
# Exit.cpp defines the wrappers.
target_link_options(IUPython PRIVATE
  LINKER:--wrap=__cxa_atexit,--wrap=__gxx_personality_v0)

# With this folder's parent on PYTHONPATH, the package runs without installing.
set(package ${PROJECT_BINARY_DIR}/python/indexed_update)
set_target_properties(IUPython PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/indexed_update/*)
list(FILTER sources EXCLUDE REGEX "__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
# `torch.compile` finds its back ends among the entry points of packages.
set(metadata ${PROJECT_BINARY_DIR}/python/indexed_update.dist-info)
file(WRITE ${metadata}/METADATA
  "Metadata-Version: 2.1\nName: indexed-update\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]
indexed_update = indexed_update._torch.backend:compile_graph\n")

install(TARGETS IUPython DESTINATION indexed_update
  COMPONENT Python EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/indexed_update DESTINATION .
  COMPONENT Python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)

# `Lowered.save` links libraries with the runtime.
file(CREATE_LINK ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libIURuntime.a
  ${package}/libIURuntime.a SYMBOLIC)
install(FILES $<TARGET_FILE:IURuntime> DESTINATION indexed_update
  COMPONENT Python EXCLUDE_FROM_ALL)

if(IU_NVCC)
  add_dependencies(IUPython IUCUB)
  file(CREATE_LINK ${IU_CUB_LIBRARY} ${package}/libIndexedUpdateCUB.so SYMBOLIC)
  install(FILES ${IU_CUB_LIBRARY} DESTINATION indexed_update
    COMPONENT Python EXCLUDE_FROM_ALL)
  # NVIDIA's licence lets a program carry libdevice, which has the math functions.
  file(REAL_PATH ${IU_CUDA_HOME}/nvvm/libdevice/libdevice.10.bc libdevice)
  install(FILES ${libdevice} DESTINATION indexed_update/cuda/nvvm/libdevice
    COMPONENT Python EXCLUDE_FROM_ALL)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/CUDA-NOTICE.txt
    DESTINATION indexed_update/cuda COMPONENT Python EXCLUDE_FROM_ALL)
endif()
