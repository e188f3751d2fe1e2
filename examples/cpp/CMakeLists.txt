cmake_minimum_required(VERSION 3.24)
project(gatekeeper LANGUAGES CXX)

find_package(firkin REQUIRED)
add_executable(gatekeeper gatekeeper.cpp)
target_link_libraries(gatekeeper PRIVATE firkin::firkin)
