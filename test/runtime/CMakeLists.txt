include(GoogleTest)
add_compile_options(-O0)

add_library(runtime_fixture MODULE Fixture.cpp)

add_library(runtime_test_support STATIC Support.cpp)
target_compile_definitions(runtime_test_support PUBLIC
  STEPWELL_FIXTURE="$<TARGET_FILE:runtime_fixture>" STEPWELL_EXAMPLE="$<TARGET_FILE:call_matmul>")
target_link_libraries(runtime_test_support PUBLIC stepwell_runtime GTest::gtest_main)
add_dependencies(runtime_test_support runtime_fixture call_matmul)

add_executable(runtime_test
  AbiTest.cpp
  AllocatorTest.cpp
  ArenaPlanTest.cpp
  ArgumentTest.cpp
  DriverTest.cpp
  MachineTest.cpp
  ModuleTest.cpp
  ServiceTest.cpp
  ThreadPoolTest.cpp
  WeightsTest.cpp)
add_executable(runtime_scarcity_test ScarcityTest.cpp)
target_link_options(runtime_scarcity_test PRIVATE
  LINKER:--wrap=_Znwm,--wrap=pthread_create,--wrap=memfd_create)

foreach(test runtime_test runtime_scarcity_test)
  target_link_libraries(${test} PRIVATE runtime_test_support)
  gtest_discover_tests(${test} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endforeach()

if(NOT STEPWELL_SANITIZE)
  add_test(NAME SharedRuntime.IsSmallAndSelfContained
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:stepwell_runtime_shared> -DNM=${CMAKE_NM}
            -DREADELF=${CMAKE_READELF} -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckLibrary.cmake)
endif()
