# The core is compiled once, into objects that the library, the extension and the tests share.
#
#   trbm_settings  how everything that sees the core's private headers is compiled
#   trbm_objects   link it to get the whole core inside a binary
#   trbm           the static or shared library
#   trbm_c         the same library for C programs, which need not be compiled as C++20

set(source_root ${PROJECT_SOURCE_DIR}/cpp/src)

add_library(trbm_warnings INTERFACE)
target_compile_options(trbm_warnings INTERFACE -Wall -Wextra -Wno-missing-field-initializers)

add_library(trbm_settings INTERFACE)
target_include_directories(trbm_settings INTERFACE ${PROJECT_SOURCE_DIR}/cpp/include ${source_root})
target_include_directories(trbm_settings SYSTEM
  INTERFACE ${PROJECT_SOURCE_DIR}/cpp/third_party/eigen)
target_compile_definitions(trbm_settings INTERFACE
  EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MAX_STATIC_ALIGN_BYTES=16)
if(WIN32)
  target_compile_definitions(trbm_settings INTERFACE
    $<IF:$<BOOL:${BUILD_SHARED_LIBS}>,TRBM_BUILDING,TRBM_STATIC>)
endif()
# A parent project's flags must not optimise away the checks for NaN, which means missing, and one
# that names no build type still gets a fast library.
target_compile_options(trbm_settings INTERFACE
  "$<$<CONFIG:>:-O3;-DNDEBUG>" -fno-fast-math -ffp-contract=off)
target_link_libraries(trbm_settings INTERFACE trbm_warnings)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_root}/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS ${source_root}/kernels/isa/*.cpp)
set(rounded_source ${source_root}/kernels/rounded/table.cpp)
list(REMOVE_ITEM sources ${kernel_sources} ${rounded_source})

find_package(Threads REQUIRED)
set(thread_libraries Threads::Threads)
if(TRBM_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(TRBM_OPENMP AND OpenMP_CXX_FOUND)
  list(APPEND thread_libraries OpenMP::OpenMP_CXX)
  list(REMOVE_ITEM sources ${source_root}/support/threads_plain.cpp)
else()
  list(REMOVE_ITEM sources ${source_root}/support/threads_openmp.cpp)
endif()

add_library(trbm_core OBJECT ${sources})
target_link_libraries(trbm_core PRIVATE trbm_settings ${thread_libraries})
# Renaming Eigen keeps its inline functions apart from those of a program's own Eigen.
target_compile_definitions(trbm_core PRIVATE Eigen=trbm_eigen)
# Each folder is one unit, so its files' private names must differ.
set_target_properties(trbm_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  string(REGEX MATCH "([^/]+)/[^/]+$" _ ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
endforeach()
set_source_files_properties(${source_root}/c_api/library.cpp PROPERTIES
  COMPILE_DEFINITIONS TRBM_VERSION="${PROJECT_VERSION}")
set(objects $<TARGET_OBJECTS:trbm_core>)

# A kernel set is a name in `kernel_sets`, its NAME_flags, and a test in kernels/dispatch.cpp. GCC,
# Clang and Zig take the same flags: name each feature, since Zig spells -march differently.
set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC's own AVX-512 headers set these off.
  list(APPEND avx512_flags -Wno-uninitialized -Wno-maybe-uninitialized)
  # GCC would move each step next to its use, which undoes the interleaving of kernels/isa/bundle.hpp.
  list(APPEND avx2_flags -fno-tree-ter)
endif()
set(avx2vnni_flags ${avx2_flags} -mavxvnni)
set(avx512vnni_flags ${avx512_flags} -mavx512vnni)
set(amx_flags ${avx512vnni_flags} -DTRBM_AMX)

set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
if(processor MATCHES "^(x86_64|AMD64|amd64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(kernel_sets baseline avx2 avx512)
  set(rounded_only_sets avx2vnni avx512vnni)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    list(APPEND rounded_only_sets amx)
  endif()
elseif(processor MATCHES "^(aarch64|arm64|ARM64)$")
  set(kernel_sets neon)
else()
  set(kernel_sets baseline)
endif()

set(TRBM_WITHOUT_KERNELS "" CACHE STRING "A regular expression for kernel sets not to compile")
mark_as_advanced(TRBM_WITHOUT_KERNELS)
list(FILTER kernel_sets EXCLUDE REGEX "^(${TRBM_WITHOUT_KERNELS})$")
list(FILTER rounded_only_sets EXCLUDE REGEX "^(${TRBM_WITHOUT_KERNELS})$")

foreach(isa IN LISTS kernel_sets rounded_only_sets)
  string(TOUPPER ${isa} upper)
  target_compile_definitions(trbm_core PRIVATE TRBM_HAS_${upper})
  add_library(trbm_kernels_${isa} OBJECT ${rounded_source})
  if(isa IN_LIST kernel_sets)
    target_sources(trbm_kernels_${isa} PRIVATE ${kernel_sources})
  endif()
  target_link_libraries(trbm_kernels_${isa} PRIVATE trbm_settings)
  # Eigen's unrolled AVX-512 products and solvers take four times as long to compile, for little gain.
  target_compile_definitions(trbm_kernels_${isa} PRIVATE TRBM_ISA=${isa} Eigen=trbm_eigen_${isa}
    EIGEN_USE_AVX512_GEMM_KERNELS=0 EIGEN_USE_AVX512_TRSM_KERNELS=0)
  # Always optimised: an inline function left out of line could be picked for an older processor.
  target_compile_options(trbm_kernels_${isa} PRIVATE -O3 -fno-lto ${${isa}_flags})
  list(APPEND objects $<TARGET_OBJECTS:trbm_kernels_${isa}>)
endforeach()

add_library(trbm_objects INTERFACE)
target_sources(trbm_objects INTERFACE ${objects})
target_include_directories(trbm_objects INTERFACE ${PROJECT_SOURCE_DIR}/cpp/include)
target_compile_definitions(trbm_objects INTERFACE TRBM_STATIC)
foreach(library IN LISTS thread_libraries)
  target_link_libraries(trbm_objects INTERFACE $<LINK_ONLY:${library}>)
endforeach()

# Leaves `target` with only the symbols that match the patterns, where the linker can do that.
function(trbm_export_only target)
  if(NOT APPLE AND NOT WIN32)
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script})
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

add_library(trbm ${objects})
add_library(trbm::trbm ALIAS trbm)
target_compile_features(trbm PUBLIC cxx_std_20)
target_include_directories(trbm PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_link_libraries(trbm PRIVATE ${thread_libraries})

add_library(trbm_c INTERFACE)
add_library(trbm::c ALIAS trbm_c)
target_include_directories(trbm_c INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)
target_link_libraries(trbm_c INTERFACE $<LINK_ONLY:trbm::trbm>)

if(BUILD_SHARED_LIBS)
  # Hidden visibility alone would still export the standard library's templates.
  trbm_export_only(trbm _ZN4trbm* _ZNK4trbm* _ZT?N4trbm* trbm_*)
else()
  target_compile_definitions(trbm INTERFACE TRBM_STATIC)
  target_compile_definitions(trbm_c INTERFACE TRBM_STATIC)
endif()
