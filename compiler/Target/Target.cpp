#include "compiler/Target/Target.h"

#include "compiler/Compiler.h"
#include "compiler/Target/CpuTarget.h"
#include "compiler/Target/GpuChip.h"
#include "compiler/Target/NpuChip.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"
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
  };
  for (auto [family, kind] : {std::pair<std::string, std::string>{"vulkan", "Vulkan"},
                              {"amdgpu", "HIP"},
                              {"cuda", "CUDA"}}) {
    targets.push_back({family, llvm::formatv("this machine's first {0} device; {1}:N is device N",
                                             kind, family)});
    for (const GpuRow &row : getGpuRows())
      if (row.family == getFamily(family) && !row.description.empty())
        targets.push_back({(family + ":" + row.name).str(), row.description.str()});
  }
  for (const NpuChip &chip : getNpuChips())
    targets.push_back({("npu:" + chip.name).str(), chip.description.str()});
  return targets;
}

Family getFamily(StringRef name) {
  return llvm::StringSwitch<Family>(name.take_until([](char x) { return x == ':' || x == '+'; }))
      .Case("vulkan", Family::Vulkan)
      .Case("amdgpu", Family::Amdgpu)
      .Case("cuda", Family::Cuda)
      .Case("npu", Family::Npu)
      .Default(Family::Cpu);
}

StringRef getDriverName(Family family) {
  static constexpr std::array kNames = {"cpu", "vulkan", "hip", "cuda", "npu"};
  return kNames.at(static_cast<size_t>(family));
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
  if (family == "npu")
    return resolveNpuTarget(context, name, chip, ArrayRef(parts).drop_front());
  if (getFamily(family) != Family::Cpu)
    return resolveGpuTarget(context, name, chip, ArrayRef(parts).drop_front());
  return makeUnknownTargetError(name);
}

LogicalResult verifyTarget(ModuleOp variant) {
  sw::TargetAttr target = getTarget(variant);
  if (!target)
    return variant.emitError("this module has no target");
  bool isKnown = isGpu(target) ? isKnownCpu(target.getArchitecture(), {}) && isKnownGpu(target)
                               : isKnownCpu(target.getArchitecture(), getFeatures(target));
  isKnown &= getFamily(target) != Family::Npu || findNpuChip(target);
  return isKnown ? success()
                 : variant.emitError() << "unknown architecture or feature in " << target;
}

SmallVector<StringRef> getFeatures(sw::TargetAttr target) {
  SmallVector<StringRef> features;
  target.getFeatures().split(features, ',', -1, /*KeepEmpty=*/false);
  return features;
}

} // namespace stepwell
