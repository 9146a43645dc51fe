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

ArrayRef<GpuRow> getGpuRows() {
  static const GpuFeatures kValhall = {.storage8 = 1,
                                       .storage16 = 1,
                                       .subgroup = 16,
                                       .threads = 512,
                                       .sharedBytes = 32768,
                                       .buffers = 16};
  static const GpuRow kRows[] = {
      {"baseline", "any Vulkan 1.1 device", {{}, true, 64}},
      // Its shared memory is a part of its cache.
      {"valhall", "Arm Mali of the Valhall generation", {kValhall, false, 64}},
      {"rdna3", "AMD Radeon RX 7000", {ofDesktop(65536)}},
      {"ampere", "NVIDIA from the RTX 30 and the A100 on", {ofDesktop(49152)}},
      {"hardware", "", {}},
      {"software", "", {{}, false, 256, true}},
  };
  return kRows;
}

static const GpuRow *findRow(StringRef name) {
  const auto *row = llvm::find_if(getGpuRows(), [&](const GpuRow &x) { return x.name == name; });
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

llvm::Expected<sw::TargetAttr> resolveVulkanTarget(MLIRContext *context, StringRef name,
                                                   StringRef chip, ArrayRef<StringRef> wanted) {
  GpuFeatures features;
  if (size_t index = 0; chip.empty() || !chip.getAsInteger(10, index)) {
    GpuDescription device;
    if (std::string problem = describeVulkanDevice(index, device); !problem.empty())
      return llvm::createStringError("--target=" + name + " is read from a device, but " + problem +
                                     "; name a chip, such as --target=vulkan:baseline");
    chip = device.isSoftware ? "software" : "hardware";
    features = device.features;
    features.float64 &= features.int64;
    features.buffers = std::min<int64_t>(features.buffers, 32);
  } else if (const GpuRow *row = findRow(chip); row && !row->description.empty()) {
    features = row->chip;
  } else {
    return makeUnknownTargetError(name);
  }

  for (StringRef feature : wanted)
    if (!parseFeature(feature, features))
      return llvm::createStringError(
          "unknown feature '" + feature + "' in target '" + name + "'; the known ones are " +
          llvm::join(llvm::map_range(kGpuFeatures, [](GpuFeature x) { return StringRef(x.name); }),
                     ", "));
  if (!isUsable(features))
    return llvm::createStringError("the target '" + name +
                                   "' has a limit below Vulkan's least, a subgroup that is no "
                                   "power of 2, or float64 without int64");
  return sw::TargetAttr::get(context, name,
                             llvm::Triple(llvm::sys::getProcessTriple()).getArchName(), chip,
                             llvm::join(spellFeatures(features), ","));
}

static std::optional<GpuChip> readChip(sw::TargetAttr target) {
  const GpuRow *row = findRow(target.getChip());
  GpuFeatures features;
  if (!row ||
      !llvm::all_of(getFeatures(target), [&](StringRef x) { return parseFeature(x, features); }) ||
      !isUsable(features))
    return std::nullopt;
  GpuChip chip = row->chip;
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
