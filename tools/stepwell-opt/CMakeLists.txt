add_executable(stepwell-opt Main.cpp)
target_link_libraries(stepwell-opt PRIVATE stepwell_compiler)
