find_package(GTest REQUIRED)
add_subdirectory(runtime)
add_subdirectory(tools)
