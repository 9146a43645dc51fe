# The peers are opened at run time, so this builds without them.
add_compile_options(-O2)

find_package(Threads REQUIRED)
add_executable(stepwell-bench-worker
  worker/Buffer.cpp
  worker/Limits.cpp
  worker/Main.cpp
  worker/OneDnn.cpp
  worker/OneDnnLayers.cpp
  worker/OneDnnMatmul.cpp
  worker/OpenBlas.cpp
  worker/Setup.cpp
  worker/Stepwell.cpp
)
target_link_libraries(stepwell-bench-worker PRIVATE stepwell_probes stepwell_runtime Threads::Threads
                      ${CMAKE_DL_LIBS})
