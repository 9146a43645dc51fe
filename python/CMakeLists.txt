find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Our warnings are not for nanobind's sources.
add_compile_options(-O2 -Wno-error)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS Native.cpp)
target_compile_options(_native PRIVATE -Werror)
target_link_libraries(_native PRIVATE stepwell_runtime)

if(SKBUILD)
  install(TARGETS _native DESTINATION stepwell COMPONENT wheel)
  if(STEPWELL_BUILD_COMPILER)
    install(TARGETS stepwell DESTINATION stepwell/bin COMPONENT wheel)
  else()
    install(PROGRAMS ${STEPWELL_COMMAND} DESTINATION stepwell/bin COMPONENT wheel)
  endif()
  return()
endif()

# With build/python on PYTHONPATH, the package works from the checkout.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stepwell)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stepwell stepwell/*.py)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stepwell/${source} ${package}/${source} SYMBOLIC)
endforeach()
