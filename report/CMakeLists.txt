# The page is one file, so its style and its scripts go into the command as text.
function(stepwell_read_all variable)
  set(all "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(APPEND all "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

stepwell_read_all(STYLE page/style.css)
stepwell_read_all(SCRIPT page/elements.js page/graph.js page/kernel.js page/gpu.js page/npu.js
                         page/diff.js page/passes.js page/main.js)
stepwell_read_all(PAGE page/page.html)
string(CONFIGURE "${PAGE}" PAGE @ONLY)
file(CONFIGURE OUTPUT Page.h.inc CONTENT [[constexpr char kPage[] = R"page(@PAGE@)page";]] @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(stepwell_report STATIC ${sources})
target_compile_options(stepwell_report PRIVATE -O0 "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(stepwell_report REUSE_FROM stepwell_compiler)
target_include_directories(stepwell_report SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(stepwell_report PUBLIC stepwell_simulator)
