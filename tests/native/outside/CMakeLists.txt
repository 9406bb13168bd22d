# Somebody else's project, which uses trbm from source (-DTRBM_SOURCE=...) or as a package.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)
enable_testing()

if(TRBM_SOURCE)
  add_subdirectory(${TRBM_SOURCE} trbm)
else()
  find_package(trbm 0.2 REQUIRED)
endif()

set(repository ${PROJECT_SOURCE_DIR}/../../..)
add_subdirectory(${repository}/cpp/examples examples)

file(READ ${repository}/README.md readme)
if(NOT readme MATCHES "```cpp\n([^`]*)```")
  message(FATAL_ERROR "README.md has no C++ example")
endif()
file(WRITE ${PROJECT_BINARY_DIR}/readme.cpp "${CMAKE_MATCH_1}")
add_executable(readme ${PROJECT_BINARY_DIR}/readme.cpp)
target_link_libraries(readme PRIVATE trbm::trbm)
add_test(NAME readme COMMAND readme)
set_tests_properties(readme PROPERTIES FAIL_REGULAR_EXPRESSION "nan|inf")

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
add_executable(own_eigen own_eigen.cpp)
target_link_libraries(own_eigen PRIVATE trbm::trbm Eigen3::Eigen)
target_compile_options(own_eigen PRIVATE -O0 -march=native -ffast-math -D_GLIBCXX_ASSERTIONS)
add_test(NAME own_eigen COMMAND own_eigen)
