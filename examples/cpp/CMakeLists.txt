cmake_minimum_required(VERSION 3.25)
project(examples LANGUAGES CXX)

find_package(IndexedUpdate REQUIRED)

add_executable(builder builder.cpp)
target_link_libraries(builder PRIVATE
  IndexedUpdate::Execution IndexedUpdate::Frontend)

add_executable(decoder decoder.cpp)
target_link_libraries(decoder PRIVATE IndexedUpdate::Execution)
