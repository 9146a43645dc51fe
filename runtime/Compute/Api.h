// The part of CUDA's driver API and of HIP that the runtime uses, so that it builds without their
// headers. The two mostly differ in names alone. Handles and device addresses are `void *` here.

#ifndef STEPWELL_RUNTIME_COMPUTE_API_H
#define STEPWELL_RUNTIME_COMPUTE_API_H

#include <cstddef>
#include <cstdint>

namespace stepwell::compute {

/// Both vendors use these numbers, where they have the error at all.
enum Result : int {
  kSuccess = 0,
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kNotFound = 500,
  kLaunchOutOfResources = 701,
};

/// The errors that leave a device unusable until the process ends: memory faults, a watchdog's
/// timeout, and the traps of a shader.
inline constexpr int kStickyResults[] = {214, 226, 700, 702, 710, 714, 715,
                                         716, 717, 718, 719, 721, 810};

// `CUdevice_attribute`.
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kMostSharedBytesOnRequest = 97;
// `CUfunction_attribute`.
inline constexpr int kMostDynamicSharedBytes = 8;
// `CUjit_option`.
inline constexpr int kErrorLog = 5;
inline constexpr int kErrorLogBytes = 6;
// The enums of `cuTensorMapEncodeTiled`. The types are the unsigned ones, by log2 of their size.
inline constexpr int kTensorMapTypes[] = {0, 1, 2, 4};
inline constexpr int kNoInterleave = 0;
inline constexpr int kSwizzle128Bytes = 3;
inline constexpr int kFetch128BytesToL2 = 2;
inline constexpr int kZerosOutside = 0;
// Of both vendors.
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr int kCaptureOnThisThread = 1;

/// `CUtensorMap`.
struct alignas(128) EncodedTensorMap {
  uint64_t opaque[16];
};

/// `hipDeviceProp_tR0600`.
struct HipProperties {
  char name[256];
  char unused0[32];
  size_t memoryBytes;
  size_t sharedBytes;
  char unused1[856];
  /// Such as "gfx942:sramecc+:xnack-".
  char architecture[256];
  char unused2[56];
};
static_assert(sizeof(HipProperties) == 1472 && offsetof(HipProperties, architecture) == 1160);

/// Each row is our name, CUDA's symbol, HIP's symbol and the parameters; "" where one has no need
/// of it. CUDA's header adds the suffixes by macros: without them, a name means an older function.
// clang-format off
#define STEPWELL_COMPUTE_FUNCTIONS(F)                                                              \
  F(init, "cuInit", "hipInit", unsigned flags)                                                     \
  F(errorName, "cuGetErrorName", "hipDrvGetErrorName", int result, const char **name)              \
  F(driverVersion, "cuDriverGetVersion", "", int *version)                                         \
  F(countDevices, "cuDeviceGetCount", "hipGetDeviceCount", int *count)                             \
  F(findDevice, "cuDeviceGet", "", int *device, int index)                                         \
  F(deviceName, "cuDeviceGetName", "", char *name, int bytes, int device)                          \
  F(deviceAttribute, "cuDeviceGetAttribute", "", int *value, int attribute, int device)            \
  F(deviceMemory, "cuDeviceTotalMem_v2", "", size_t *bytes, int device)                            \
  F(deviceProperties, "", "hipGetDevicePropertiesR0600", void *properties, int device)             \
  F(retainContext, "cuDevicePrimaryCtxRetain", "", void **context, int device)                     \
  F(releaseContext, "cuDevicePrimaryCtxRelease_v2", "", int device)                                \
  F(pushContext, "cuCtxPushCurrent_v2", "", void *context)                                         \
  F(popContext, "cuCtxPopCurrent_v2", "", void **context)                                          \
  F(currentDevice, "", "hipGetDevice", int *device)                                                \
  F(setDevice, "", "hipSetDevice", int device)                                                     \
  F(allocate, "cuMemAlloc_v2", "hipMalloc", void **address, size_t bytes)                          \
  F(free, "cuMemFree_v2", "hipFree", void *address)                                                \
  F(allocatePinned, "cuMemHostAlloc", "hipHostMalloc",                                             \
    void **address, size_t bytes, unsigned flags)                                                  \
  F(freePinned, "cuMemFreeHost", "hipHostFree", void *address)                                     \
  F(copyToDevice, "cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync",                                    \
    void *target, const void *source, size_t bytes, void *stream)                                  \
  F(copyToHost, "cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync",                                      \
    void *target, const void *source, size_t bytes, void *stream)                                  \
  F(copyOnDevice, "cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync",                                    \
    void *target, const void *source, size_t bytes, void *stream)                                  \
  F(compileModule, "cuModuleLoadDataEx", "",                                                       \
    void **module, const void *code, unsigned count, int *options, void **values)                  \
  F(loadModule, "", "hipModuleLoadData", void **module, const void *code)                          \
  F(unloadModule, "cuModuleUnload", "hipModuleUnload", void *module)                               \
  F(findFunction, "cuModuleGetFunction", "hipModuleGetFunction",                                   \
    void **function, void *module, const char *name)                                               \
  F(setFunctionAttribute, "cuFuncSetAttribute", "", void *function, int attribute, int value)      \
  F(launch, "cuLaunchKernel", "hipModuleLaunchKernel",                                             \
    void *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned threadsX,             \
    unsigned threadsY, unsigned threadsZ, unsigned sharedBytes, void *stream, void **parameters,   \
    void **extra)                                                                                  \
  F(createStream, "cuStreamCreate", "hipStreamCreateWithFlags", void **stream, unsigned flags)     \
  F(waitForStream, "cuStreamSynchronize", "hipStreamSynchronize", void *stream)                    \
  F(destroyStream, "cuStreamDestroy_v2", "hipStreamDestroy", void *stream)                         \
  F(createEvent, "cuEventCreate", "hipEventCreateWithFlags", void **event, unsigned flags)         \
  F(recordEvent, "cuEventRecord", "hipEventRecord", void *event, void *stream)                     \
  F(elapsedTime, "cuEventElapsedTime", "hipEventElapsedTime",                                      \
    float *milliseconds, void *start, void *end)                                                   \
  F(destroyEvent, "cuEventDestroy_v2", "hipEventDestroy", void *event)                             \
  F(beginCapture, "cuStreamBeginCapture_v2", "hipStreamBeginCapture", void *stream, int mode)      \
  F(endCapture, "cuStreamEndCapture", "hipStreamEndCapture", void *stream, void **graph)           \
  F(destroyGraph, "cuGraphDestroy", "hipGraphDestroy", void *graph)                                \
  F(instantiateGraph, "cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags",               \
    void **instance, void *graph, unsigned long long flags)                                        \
  F(launchInstance, "cuGraphLaunch", "hipGraphLaunch", void *instance, void *stream)               \
  F(destroyInstance, "cuGraphExecDestroy", "hipGraphExecDestroy", void *instance)
// clang-format on

using Release = int (*)(void *handle);

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define STEPWELL_DECLARE(name, cuda, hip, ...) int (*name)(__VA_ARGS__) = nullptr;
  STEPWELL_COMPUTE_FUNCTIONS(STEPWELL_DECLARE)
#undef STEPWELL_DECLARE

  /// `cuTensorMapEncodeTiled`. Null on HIP, and before CUDA 12.
  int (*encodeTensorMap)(void *map, int type, uint32_t rank, void *address, const uint64_t *sizes,
                         const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                         int interleave, int swizzle, int promotion, int fill) = nullptr;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_API_H
