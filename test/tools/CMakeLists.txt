add_executable(tools_test
  CommandLineTest.cpp
  ComparisonTest.cpp
  ElementTest.cpp
  LoadingTest.cpp
  NpyTest.cpp
  OutputFileTest.cpp
  PrintingTest.cpp
  ValueListTest.cpp
  ValueReaderTest.cpp)
target_link_libraries(tools_test PRIVATE stepwell_tools GTest::gtest_main)
target_precompile_headers(tools_test PRIVATE <gtest/gtest.h>)
target_compile_options(tools_test PRIVATE "SHELL:-Xclang -fno-pch-timestamp")

include(GoogleTest)
gtest_discover_tests(tools_test DISCOVERY_MODE PRE_TEST)
