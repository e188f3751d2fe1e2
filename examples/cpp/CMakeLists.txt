cmake_minimum_required(VERSION 3.24)
project(firkin_examples LANGUAGES C CXX)

find_package(firkin REQUIRED)

add_executable(gatekeeper gatekeeper.cpp)
target_link_libraries(gatekeeper PRIVATE firkin::firkin)

add_executable(predict predict.cpp)
target_link_libraries(predict PRIVATE firkin::firkin)

add_executable(predict_c predict.c)
target_link_libraries(predict_c PRIVATE firkin::c)
