cmake_minimum_required(VERSION 3.25)
project(table LANGUAGES C)

find_package(IndexedUpdate REQUIRED)

# This program and libtable.so run on a machine without LLVM.
set(out ${PROJECT_BINARY_DIR})
add_custom_command(OUTPUT libtable.so table.h
  COMMAND IndexedUpdate::iu-compile table.mlir
          -o ${out}/libtable.so --header ${out}/table.h
  DEPENDS table.mlir
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_executable(ahead_of_time ahead_of_time.c table.h)
target_include_directories(ahead_of_time PRIVATE ${out})
target_link_libraries(ahead_of_time PRIVATE ${out}/libtable.so)

add_executable(just_in_time just_in_time.c)
target_link_libraries(just_in_time PRIVATE IndexedUpdate::CAPI)
