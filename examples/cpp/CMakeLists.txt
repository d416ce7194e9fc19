cmake_minimum_required(VERSION 3.25)
project(decoder LANGUAGES CXX)

find_package(IndexedUpdate REQUIRED)

add_executable(decoder decoder.cpp)
target_link_libraries(decoder PRIVATE IndexedUpdate::Execution)
