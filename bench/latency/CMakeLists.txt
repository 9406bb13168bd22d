cmake_minimum_required(VERSION 3.22)
project(trbm_latency LANGUAGES CXX)

find_package(trbm REQUIRED)
add_executable(latency latency.cpp)
target_link_libraries(latency PRIVATE trbm::trbm)
