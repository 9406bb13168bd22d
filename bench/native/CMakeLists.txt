cmake_minimum_required(VERSION 3.22)
project(trbm_benchmarks LANGUAGES CXX)

find_package(trbm REQUIRED)
foreach(program latency methods)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE trbm::trbm)
endforeach()
