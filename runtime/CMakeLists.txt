add_compile_options(-O2 -fvisibility=hidden -fvisibility-inlines-hidden)
find_package(Threads REQUIRED)

# Only Vulkan's headers are needed: its loader is opened at run time.
include(CheckIncludeFile)
check_include_file(vulkan/vulkan_core.h STEPWELL_HAS_VULKAN_HEADERS)
if(NOT STEPWELL_HAS_VULKAN_HEADERS)
  unset(STEPWELL_HAS_VULKAN_HEADERS CACHE)
  message(FATAL_ERROR "Vulkan's headers, 1.3 or later, are missing (Debian: libvulkan-dev)")
endif()

# The compiler links this alone.
add_library(stepwell_module_file STATIC ArenaPlan.cpp ModuleFile.cpp Packing.cpp)

add_library(stepwell_runtime STATIC
  Allocator.cpp
  Api.cpp
  Call.cpp
  CallFrame.cpp
  CommandStream.cpp
  Compare.cpp
  Compute/Adapter.cpp
  Compute/Batch.cpp
  Compute/ComputeDriver.cpp
  Compute/Context.cpp
  Compute/Functions.cpp
  Compute/GraphCache.cpp
  Compute/Launcher.cpp
  Compute/Library.cpp
  Compute/Steps.cpp
  Compute/TensorMaps.cpp
  Context.cpp
  CpuDriver.cpp
  Driver.cpp
  Fork.cpp
  Gpu/Batch.cpp
  Gpu/BatchQueue.cpp
  Gpu/Launcher.cpp
  Gpu/MemoryPool.cpp
  Gpu/PooledDevice.cpp
  HostCpu.cpp
  Json.cpp
  KernelRunner.cpp
  Machine.cpp
  Mapping.cpp
  Module.cpp
  NpuDriver.cpp
  Parameters.cpp
  Recorder.cpp
  Safetensors.cpp
  Scratch.cpp
  SharedObject.cpp
  Signature.cpp
  Status.cpp
  Text.cpp
  ThreadPool.cpp
  Vulkan/Adapter.cpp
  Vulkan/Batch.cpp
  Vulkan/Gpu.cpp
  Vulkan/Instance.cpp
  Vulkan/Launcher.cpp
  Vulkan/Memory.cpp
  Vulkan/Pipelines.cpp
  Vulkan/Result.cpp
  Vulkan/VulkanDriver.cpp
  Weights.cpp)
set_source_files_properties(Api.cpp PROPERTIES
  COMPILE_DEFINITIONS STEPWELL_RUNTIME_VERSION="${PROJECT_VERSION}")
target_link_libraries(stepwell_runtime PUBLIC stepwell_module_file Threads::Threads ${CMAKE_DL_LIBS})

# The same objects, as libstepwell_runtime.so.
add_library(stepwell_runtime_shared SHARED $<TARGET_OBJECTS:stepwell_runtime>)
target_link_libraries(stepwell_runtime_shared
  PRIVATE stepwell_module_file Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(stepwell_runtime_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-Bsymbolic-functions LINKER:--compress-debug-sections=zlib)
set_target_properties(stepwell_runtime_shared PROPERTIES
  OUTPUT_NAME stepwell_runtime
  SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
