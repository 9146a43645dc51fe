#include "compiler/Target/GpuChip.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace stepwell {

static GpuFeatures ofDesktop(int64_t sharedBytes) {
  return {.int64 = 1,
          .float64 = 1,
          .storage8 = 1,
          .storage16 = 1,
          .dot = 1,
          .floatControls = 1,
          .subgroup = 32,
          .threads = 1024,
          .sharedBytes = sharedBytes,
          .buffers = 32};
}

/// Those of bytes depend on the driver, so they are taken only from a device, or when asked for.
static GpuChip withMatrices(GpuFeatures features) {
  features.memoryModel = features.f16In16x16x16 = 1;
  return {features};
}

static GpuChip ofCompute(int64_t subgroup, int64_t sharedKiB, int64_t cores, int64_t banks = 32,
                         std::array<int64_t, 4> wideReadLanes = {}, int64_t dies = 1) {
  GpuChip chip = {ofDesktop(sharedKiB << 10)};
  chip.subgroup = subgroup;
  chip.cores = cores;
  chip.dies = dies;
  chip.banks = banks;
  chip.wideReadLanes = wideReadLanes;
  return chip;
}

ArrayRef<GpuRow> getGpuRows() {
  static const GpuFeatures kValhall = {.storage8 = 1,
                                       .storage16 = 1,
                                       .subgroup = 16,
                                       .threads = 512,
                                       .sharedBytes = 32768,
                                       .buffers = 16};
  static constexpr std::array<int64_t, 4> kEights = {1, 2, 20};
  static constexpr std::array<int64_t, 4> kSixteens = {1, 2, 12, 20};
  using enum Family;
  static const GpuRow kRows[] = {
      {Vulkan, "baseline", "any Vulkan 1.1 device", {{}, true, 64}},
      // Its shared memory is a part of its cache.
      {Vulkan, "valhall", "Arm Mali of the Valhall generation", {kValhall, false, 64}},
      {Vulkan, "rdna3", "AMD Radeon RX 7000", withMatrices(ofDesktop(65536))},
      {Vulkan, "ampere", "NVIDIA from the RTX 30 and the A100 on", withMatrices(ofDesktop(49152))},
      {Vulkan, "hardware", "", {}},
      {Vulkan, "software", "", {{}, false, 256, true}},
      {Amdgpu, "gfx90a", "AMD Instinct MI200", ofCompute(64, 64, 110, 32, kEights)},
      {Amdgpu, "gfx942", "AMD Instinct MI300", ofCompute(64, 64, 304, 32, kEights, 8)},
      {Amdgpu, "gfx950", "AMD Instinct MI350", ofCompute(64, 160, 256, 64, kSixteens, 8)},
      {Amdgpu, "gfx1100", "AMD Radeon RX 7900", ofCompute(32, 64, 96, 32, kEights)},
      {Amdgpu, "gfx1201", "AMD Radeon RX 9070", ofCompute(32, 64, 64, 32, kEights)},
      {Cuda, "sm_80", "NVIDIA A100", ofCompute(32, 163, 108)},
      {Cuda, "sm_86", "NVIDIA RTX 30 and any later chip", ofCompute(32, 99, 84)},
      {Cuda, "sm_89", "NVIDIA RTX 40 and L40, and any later chip", ofCompute(32, 99, 128)},
      {Cuda, "sm_90", "NVIDIA H100 and H200", ofCompute(32, 227, 132)},
  };
  return kRows;
}

static const GpuRow *findRow(Family family, StringRef name) {
  const auto *row = llvm::find_if(
      getGpuRows(), [&](const GpuRow &x) { return x.family == family && x.name == name; });
  return row == getGpuRows().end() ? nullptr : row;
}

/// Schedules count on what Vulkan guarantees, and f64 is moved as i64.
static bool isUsable(const GpuFeatures &features) {
  return llvm::all_of(kGpuFeatures,
                      [&](GpuFeature each) {
                        return features.*each.field >= GpuFeatures().*each.field &&
                               features.*each.field <= INT32_MAX;
                      }) &&
         llvm::isPowerOf2_64(features.subgroup) && (features.int64 || !features.float64);
}

static sw::TargetAttr makeTarget(MLIRContext *context, StringRef name, StringRef chip,
                                 StringRef features) {
  return sw::TargetAttr::get(
      context, name, llvm::Triple(llvm::sys::getProcessTriple()).getArchName(), chip, features);
}

static llvm::Error makeNoDeviceError(StringRef name, StringRef problem, StringRef example) {
  return llvm::createStringError("--target=" + name + " is read from a device, but " + problem +
                                 "; name a chip, such as --target=" + example);
}

static llvm::Error makeUnknownFeatureError(StringRef name, StringRef feature, StringRef known) {
  return llvm::createStringError("unknown feature '" + feature + "' in target '" + name + "'; " +
                                 (known.empty() ? "it takes none" : "the known ones are ") + known);
}

static llvm::Expected<sw::TargetAttr> resolveVulkan(MLIRContext *context, StringRef name,
                                                    StringRef chip, ArrayRef<StringRef> wanted) {
  GpuFeatures features;
  if (size_t index = 0; chip.empty() || !chip.getAsInteger(10, index)) {
    GpuDescription device;
    if (std::string problem = describeVulkanDevice(index, device); !problem.empty())
      return makeNoDeviceError(name, problem, "vulkan:baseline");
    chip = device.isSoftware ? "software" : "hardware";
    features = device.features;
    features.float64 &= features.int64;
    features.buffers = std::min<int64_t>(features.buffers, 32);
  } else if (const GpuRow *row = findRow(Family::Vulkan, chip); row && !row->description.empty()) {
    features = row->chip;
  } else {
    return makeUnknownTargetError(name);
  }

  for (StringRef feature : wanted)
    if (!parseFeature(feature, features))
      return makeUnknownFeatureError(
          name, feature,
          llvm::join(llvm::map_range(kGpuFeatures, [](GpuFeature x) { return StringRef(x.name); }),
                     ", "));
  if (!isUsable(features))
    return llvm::createStringError("the target '" + name +
                                   "' has a limit below Vulkan's least, a subgroup that is no "
                                   "power of 2, or float64 without int64");
  return makeTarget(context, name, chip, llvm::join(spellFeatures(features), ","));
}

/// A CUDA driver compiles the PTX of an earlier chip, if that asks for no more shared memory.
static StringRef findNearestRow(StringRef chip) {
  StringRef digits = chip;
  int number = 0;
  if (findRow(Family::Cuda, chip) || !digits.consume_front("sm_") ||
      digits.getAsInteger(10, number) || number < 80)
    return chip;
  return number < 89 ? "sm_86" : "sm_89";
}

static constexpr StringLiteral kTf32 = "tf32";

llvm::Expected<sw::TargetAttr> resolveGpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> wanted) {
  Family family = getFamily(name);
  if (family == Family::Vulkan)
    return resolveVulkan(context, name, chip, wanted);
  bool isCuda = family == Family::Cuda;
  std::string found;
  if (size_t index = 0; chip.empty() || !chip.getAsInteger(10, index)) {
    StringRef example = isCuda ? "cuda:sm_80" : "amdgpu:gfx942";
    if (std::string problem = findComputeChip(getDriverName(family), index, found);
        !problem.empty())
      return makeNoDeviceError(name, problem, example);
    chip = findNearestRow(found);
    if (!findRow(family, chip))
      return llvm::createStringError("this machine's GPU is a " + chip +
                                     ", which has no target; try --device=vulkan");
  } else if (!findRow(family, chip)) {
    return makeUnknownTargetError(name);
  }
  for (StringRef feature : wanted)
    if (!isCuda || feature != kTf32)
      return makeUnknownFeatureError(name, feature, isCuda ? kTf32 : "");
  return makeTarget(context, name, chip, wanted.empty() ? "" : kTf32);
}

static std::optional<GpuChip> readChip(sw::TargetAttr target) {
  const GpuRow *row = findRow(getFamily(target), target.getChip());
  if (!row)
    return std::nullopt;
  GpuChip chip = row->chip;
  chip.name = row->name;
  chip.family = row->family;
  chip.allowsTf32 = target.getFeatures() == kTf32;
  if (isLlvmGpu(chip.family))
    return chip;
  GpuFeatures features;
  if (!llvm::all_of(getFeatures(target), [&](StringRef x) { return parseFeature(x, features); }) ||
      !isUsable(features))
    return std::nullopt;
  static_cast<GpuFeatures &>(chip) = features;
  return chip;
}

void addNeeds(StringRef list, GpuFeatures &needs) {
  GpuFeatures more;
  for (StringRef feature : llvm::split(list, ','))
    parseFeature(feature, more);
  for (GpuFeature each : kGpuFeatures)
    needs.*each.field = std::max(needs.*each.field, more.*each.field);
}

bool isKnownGpu(sw::TargetAttr target) { return readChip(target).has_value(); }

GpuChip getGpuChip(sw::TargetAttr target) { return readChip(target).value_or(GpuChip()); }

} // namespace stepwell
