#include "runtime/Compute/Library.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

namespace stepwell::compute {

static constexpr std::string_view kExamine = "examine a device";

bool isSticky(int result) { return std::ranges::count(kStickyResults, result) > 0; }

Status Library::open() {
  void *handle = nullptr;
  std::string reason;
  for (const char *file : vendor.files) {
    handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle)
      break;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    if (const char *error = dlerror(); reason.empty())
      reason = error ? error : file;
  }
  if (!handle)
    return {SW_NOT_FOUND, "its library is missing or broken (" + reason + ")"};

  const char *missing = nullptr;
  auto find = [&]<typename Function>(Function &function, const char *symbol) {
    function = *symbol ? reinterpret_cast<Function>(dlsym(handle, symbol)) : nullptr;
    if (*symbol && !function && !missing)
      missing = symbol;
  };
#define STEPWELL_FIND(name, cuda, hip, ...) find(api.name, vendor.isCuda ? (cuda) : (hip));
  STEPWELL_COMPUTE_FUNCTIONS(STEPWELL_FIND)
#undef STEPWELL_FIND
  if (missing)
    return {SW_NOT_FOUND, std::string("its library is older than ") + vendor.oldestRelease +
                              ": it lacks " + missing};
  find(api.encodeTensorMap, vendor.isCuda ? "cuTensorMapEncodeTiled" : "");
  return {};
}

Status Library::start() {
  STEPWELL_TRY(open());
  int count = 0;
  int result = api.init(0);
  if (result == kSuccess)
    result = api.countDevices(&count);
  if (result == kStubLibrary)
    return {SW_NOT_FOUND, "the library that was found is the toolkit's stub, not a driver; "
                          "take its folder off LD_LIBRARY_PATH"};
  if (result == kNoDevice || result == kInvalidDevice || (result == kSuccess && count == 0))
    return {SW_NOT_FOUND, "its driver finds no GPU"};
  STEPWELL_TRY(toStatus(result, "start it"));

  std::vector<Adapter> found(count);
  for (int index = 0; index < count; ++index)
    STEPWELL_TRY(vendor.isCuda ? examineCudaDevice(index, found[index])
                               : examineHipDevice(index, found[index]));
  adapters = std::move(found);
  return {};
}

Status Library::examineCudaDevice(int index, Adapter &adapter) {
  STEPWELL_TRY(toStatus(api.driverVersion(&driverVersion), kExamine));
  STEPWELL_TRY(toStatus(api.findDevice(&adapter.handle, index), kExamine));
  char name[256] = {};
  STEPWELL_TRY(toStatus(api.deviceName(name, sizeof name - 1, adapter.handle), kExamine));
  STEPWELL_TRY(toStatus(api.deviceMemory(&adapter.memoryBytes, adapter.handle), kExamine));
  int major = 0;
  int minor = 0;
  int sharedBytes = 0;
  for (auto [value, attribute] : {std::pair(&major, kCapabilityMajor),
                                  {&minor, kCapabilityMinor},
                                  {&sharedBytes, kMostSharedBytesOnRequest}})
    STEPWELL_TRY(toStatus(api.deviceAttribute(value, attribute, adapter.handle), kExamine));
  adapter.name = name;
  adapter.chip = "sm_" + std::to_string(10 * major + minor);
  adapter.sharedBytes = sharedBytes;
  return {};
}

Status Library::examineHipDevice(int index, Adapter &adapter) {
  HipProperties properties{};
  STEPWELL_TRY(toStatus(api.deviceProperties(&properties, index), kExamine));
  // Our code objects run with any setting of what follows the colon.
  adapter = {.handle = index,
             .name = properties.name,
             .chip = {properties.architecture, std::strcspn(properties.architecture, ":")},
             .sharedBytes = properties.sharedBytes,
             .memoryBytes = properties.memoryBytes};
  return {};
}

std::string Library::nameOf(int result) const {
  const char *name = nullptr;
  if (hasForked() || api.errorName(result, &name) != kSuccess || !name)
    return "error " + std::to_string(result);
  return name;
}

Status Library::toLoss(int result, std::string_view action) const {
  if (result == kSuccess) [[likely]]
    return {};
  return {SW_DEVICE_LOST, "cannot " + std::string(action) + ": the " + vendor.title +
                              " device was lost (" + nameOf(result) +
                              "), and only a new process can use it again"};
}

Status Library::toStatus(int result, std::string_view action) const {
  if (result == kSuccess) [[likely]]
    return {};
  std::string title = vendor.title;
  auto error = [&](sw_code code, const std::string &reason) {
    return Status(code, "cannot " + std::string(action) + ": " + reason);
  };
  if (isSticky(result))
    return toLoss(result, action);
  switch (result) {
  case kOutOfMemory:
    return error(SW_OUT_OF_MEMORY, "the " + title + " device is out of memory");
  case kUnsupportedPtxVersion:
    return error(SW_UNSUPPORTED, "the NVIDIA driver, for CUDA " +
                                     std::to_string(driverVersion / 1000) + "." +
                                     std::to_string(driverVersion % 1000 / 10) +
                                     ", is too old for this PTX; install a newer one");
  case kNoBinaryForGpu:
    return error(SW_UNSUPPORTED, "the code is for another chip, or too new for the driver");
  case kInvalidImage:
  case kInvalidPtx:
    return error(SW_INVALID_MODULE, "the " + title + " driver rejects the code");
  case kNotFound:
    return error(SW_INVALID_MODULE, "the code has no such entry point");
  case kLaunchOutOfResources:
    return error(SW_UNSUPPORTED, "its workgroup needs more registers than the device has");
  default:
    return error(SW_SYSTEM_ERROR, "the " + title + " driver gave " + nameOf(result));
  }
}

} // namespace stepwell::compute
