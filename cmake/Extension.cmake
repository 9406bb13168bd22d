# A build for another Python has only its headers to go by.
if(NOT PYBIND11_USE_CROSSCOMPILING)
  set(python_interpreter Interpreter)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS ${python_interpreter} Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE trbm_objects trbm_warnings)
# The bindings only pass views along, and compile much faster this way.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O1>)
trbm_export_only(_core PyInit__core)
install(TARGETS _core LIBRARY DESTINATION .)
