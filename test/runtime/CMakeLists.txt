include(GoogleTest)
add_compile_options(-O0)

add_library(runtime_fixture MODULE Fixture.cpp CpuFixture.cpp)
add_library(runtime_vulkan_fixture MODULE Fixture.cpp GpuFixture.cpp VulkanFixture.cpp)
find_program(GLSLANG glslangValidator REQUIRED)
foreach(shader add fail matmul)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader}.comp)
  add_custom_command(OUTPUT ${shader}.inc DEPENDS ${source}
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.1 -e ${shader} --source-entrypoint main
            -x -o ${shader}.inc ${source})
  target_sources(runtime_vulkan_fixture PRIVATE ${shader}.inc)
endforeach()
target_include_directories(runtime_vulkan_fixture PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The test double for the libraries of CUDA and HIP. With stand-in/cuda or stand-in/hip on
# LD_LIBRARY_PATH, it passes for the system's.
add_library(runtime_vendor SHARED vendor/Code.cpp vendor/Functions.cpp vendor/Machine.cpp)
# As with a vendor's, its parameters agree with the runtime's in layout, but not in C++ type.
target_compile_options(runtime_vendor PRIVATE -fno-sanitize=function)
set(drivers cuda hip)
set(files libcuda.so.1 libamdhip64.so)
foreach(driver file IN ZIP_LISTS drivers files)
  add_library(runtime_${driver}_fixture MODULE Fixture.cpp GpuFixture.cpp ComputeFixture.cpp)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand-in/${driver})
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ../../libruntime_vendor.so ${folder}/${file} SYMBOLIC)
endforeach()
target_compile_definitions(runtime_cuda_fixture PRIVATE STEPWELL_FOR_CUDA)

add_library(runtime_test_support STATIC Support.cpp)
target_compile_definitions(runtime_test_support PUBLIC
  STEPWELL_CPU_FIXTURE="$<TARGET_FILE:runtime_fixture>"
  STEPWELL_VULKAN_FIXTURE="$<TARGET_FILE:runtime_vulkan_fixture>"
  STEPWELL_CUDA_FIXTURE="$<TARGET_FILE:runtime_cuda_fixture>"
  STEPWELL_HIP_FIXTURE="$<TARGET_FILE:runtime_hip_fixture>"
  STEPWELL_EXAMPLE="$<TARGET_FILE:call_matmul>")
target_link_libraries(runtime_test_support PUBLIC stepwell_runtime GTest::gtest_main)
add_dependencies(runtime_test_support
  runtime_fixture runtime_vulkan_fixture runtime_cuda_fixture runtime_hip_fixture call_matmul)

add_executable(runtime_test
  AbiTest.cpp
  AllocatorTest.cpp
  ArenaPlanTest.cpp
  ArgumentTest.cpp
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

# On its own, since a process that has started Vulkan has the driver's threads for good.
add_executable(runtime_driver_test
  ComputeStandIn.cpp ComputeTest.cpp DriverTest.cpp StandIn.cpp VulkanTest.cpp)
target_compile_definitions(runtime_driver_test PRIVATE
  STEPWELL_VENDOR_LIBRARY="$<TARGET_FILE:runtime_vendor>")
target_link_libraries(runtime_driver_test PRIVATE runtime_test_support runtime_vendor)
set(without_vulkan "*/cpu:*/cuda:*/hip:Cuda.*:WithoutVulkan.*")
gtest_discover_tests(runtime_driver_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_FILTER ${without_vulkan} PROPERTIES TIMEOUT 300)
foreach(driver cuda hip)
  add_test(NAME Installed.${driver} COMMAND runtime_driver_test --gtest_filter=Installed.*)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand-in/${driver})
  set_tests_properties(Installed.${driver} PROPERTIES
    ENVIRONMENT "STEPWELL_STAND_IN=${driver};LD_LIBRARY_PATH=${folder}")
endforeach()
# A sanitizer sees only half of what a library does that was built without it. The validation layer
# then seems to leak and race, lavapipe to leak, and SwiftShader to race.
if(NOT STEPWELL_SANITIZE)
  set(drivers lavapipe lavapipe-new swiftshader)
else()
  set(no_layer --no-layer)
  if(STEPWELL_SANITIZE MATCHES thread)
    set(drivers lavapipe)
  else()
    set(drivers swiftshader)
  endif()
endif()
foreach(driver ${drivers})
  add_test(NAME Vulkan.${driver}
    COMMAND python3 ${PROJECT_SOURCE_DIR}/test/vulkan_drivers.py ${no_layer} ${driver}
            $<TARGET_FILE:runtime_driver_test> "--gtest_filter=-${without_vulkan}:Installed.*")
  set_tests_properties(Vulkan.${driver} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lavapipe.supp)
endforeach()

if(NOT STEPWELL_SANITIZE)
  add_test(NAME SharedRuntime.IsSmallAndSelfContained
    COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:stepwell_runtime_shared> -DNM=${CMAKE_NM}
            -DREADELF=${CMAKE_READELF} -P ${CMAKE_CURRENT_SOURCE_DIR}/CheckLibrary.cmake)
endif()
