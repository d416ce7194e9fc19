# With this folder's output on LD_LIBRARY_PATH, the runtime takes the simulator
# for the driver and for CUB's library.
set(folder ${CMAKE_CURRENT_BINARY_DIR})
add_library(IUSimulator SHARED
  Algorithms.cpp
  Arithmetic.cpp
  Driver.cpp
  Launch.cpp
  Memory.cpp
  Parser.cpp
  State.cpp
  Streams.cpp)
target_compile_options(IUSimulator PRIVATE -O2 -frounding-math -fno-semantic-interposition)
set_target_properties(IUSimulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})

# This has only the name; its functions are found in the library that it needs.
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(IUSimulatorCUB SHARED ${folder}/Empty.cpp)
target_link_libraries(IUSimulatorCUB PRIVATE IUSimulator)
target_link_options(IUSimulatorCUB PRIVATE LINKER:--no-as-needed)
set_target_properties(IUSimulatorCUB PROPERTIES
  OUTPUT_NAME IndexedUpdateCUB LIBRARY_OUTPUT_DIRECTORY ${folder})
