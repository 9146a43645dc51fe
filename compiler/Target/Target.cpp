#include "compiler/Target/Target.h"

#include "compiler/Compiler.h"
#include "compiler/Target/CpuTarget.h"
#include "compiler/Target/GpuChip.h"

#include "llvm/TargetParser/Host.h"

namespace stepwell {

std::vector<TargetSummary> listTargets() {
  std::vector<TargetSummary> targets = {
      {"cpu", "this machine (" + llvm::sys::getHostCPUName().str() + "); the default"},
      {"cpu:x86-64", "any 64-bit x86 CPU: SSE2"},
      {"cpu:x86-64-v3", "AVX2 and FMA; add +avxvnni where present"},
      {"cpu:x86-64-v4", "AVX-512; add +avx512vnni and +avx512bf16 where present"},
      {"cpu:aarch64", "any 64-bit Arm CPU: NEON; add +dotprod and +i8mm where present"},
      {"cpu:NAME", "any x86-64 or AArch64 CPU that LLVM knows, such as znver4 or neoverse-v1"},
      {"vulkan", "this machine's first Vulkan device; vulkan:N is device N"},
  };
  for (const GpuRow &row : getGpuRows())
    if (!row.description.empty())
      targets.push_back({("vulkan:" + row.name).str(), row.description.str()});
  return targets;
}

llvm::Error makeUnknownTargetError(StringRef name) {
  std::string known;
  for (const TargetSummary &target : listTargets())
    known += (known.empty() ? "" : ", ") + target.name +
             (target.name == "cpu:NAME" ? " (any x86-64 or AArch64 CPU that LLVM knows)" : "");
  return llvm::createStringError("unknown target '" + name + "'; the known ones are " + known);
}

llvm::Expected<sw::TargetAttr> resolveTarget(MLIRContext *context, StringRef name) {
  context->loadDialect<sw::SwDialect>();
  SmallVector<StringRef> parts;
  name.split(parts, '+');
  auto [family, chip] = parts.front().split(':');
  if (family == "cpu")
    return resolveCpuTarget(context, name, chip, ArrayRef(parts).drop_front());
  if (family == "vulkan")
    return resolveVulkanTarget(context, name, chip, ArrayRef(parts).drop_front());
  return makeUnknownTargetError(name);
}

LogicalResult verifyTarget(ModuleOp variant) {
  sw::TargetAttr target = getTarget(variant);
  if (!target)
    return variant.emitError("this module has no target");
  bool isKnown = isGpu(target) ? isKnownCpu(target.getArchitecture(), {}) && isKnownGpu(target)
                               : isKnownCpu(target.getArchitecture(), getFeatures(target));
  return isKnown ? success()
                 : variant.emitError() << "unknown architecture or feature in " << target;
}

SmallVector<StringRef> getFeatures(sw::TargetAttr target) {
  SmallVector<StringRef> features;
  target.getFeatures().split(features, ',', -1, /*KeepEmpty=*/false);
  return features;
}

} // namespace stepwell
