#include "compiler/Target/CpuTarget.h"
#include "compiler/Target/MachineCode.h"

#include "runtime/CpuFeatures.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

namespace stepwell {
namespace {

struct Architecture {
  StringRef name;
  StringRef triple;
  /// What users call its baseline, and what LLVM does.
  StringRef baseline;
  StringRef llvmBaseline;
  /// A feature of every chip that can run `triple`.
  StringRef marker;
};

constexpr Architecture kArchitectures[] = {
    {kArchX86, "x86_64-unknown-linux-gnu", "x86-64", "x86-64", "+64bit"},
    {kArchArm, "aarch64-unknown-linux-gnu", "aarch64", "generic", "+neon"},
};

} // namespace

static const Architecture *findArchitecture(StringRef name) {
  const auto *found =
      llvm::find_if(kArchitectures, [&](const Architecture &row) { return row.name == name; });
  return found == std::end(kArchitectures) ? nullptr : found;
}

static std::unique_ptr<llvm::MCSubtargetInfo> describeChip(const Architecture &architecture,
                                                           StringRef chip, StringRef flags = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      getBackend(architecture.triple)
          .createMCSubtargetInfo(llvm::Triple(architecture.triple), chip, flags));
}

static bool hasChip(const Architecture &architecture, StringRef chip) {
  return describeChip(architecture, architecture.llvmBaseline)->isCPUStringValid(chip) &&
         describeChip(architecture, chip)->checkFeatures(architecture.marker);
}

static SmallVector<StringRef> getKnownFeatures(const Architecture &architecture) {
  SmallVector<StringRef> names;
  for (const CpuFeature &feature : kCpuFeatures)
    if (StringRef(feature.architecture) == architecture.name)
      names.push_back(feature.name);
  return names;
}

llvm::Expected<sw::TargetAttr> resolveCpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> added) {
  const Architecture *architecture = nullptr;
  SmallVector<StringRef> wanted(added);
  bool isHost = chip.empty() || chip == "host" || chip == "native";
  if (isHost) {
    architecture = findArchitecture(llvm::Triple(llvm::sys::getProcessTriple()).getArchName());
    chip = llvm::sys::getHostCPUName();
  } else {
    for (const Architecture &row : llvm::reverse(kArchitectures))
      if (chip == row.baseline || hasChip(row, chip))
        architecture = &row;
    if (architecture && chip == architecture->baseline)
      chip = architecture->llvmBaseline;
  }
  if (!architecture)
    return makeUnknownTargetError(name);

  SmallVector<StringRef> known = getKnownFeatures(*architecture);
  for (StringRef feature : wanted)
    if (!llvm::is_contained(known, feature))
      return llvm::createStringError("unknown feature '" + feature + "' in target '" + name +
                                     "'; the known ones are " + llvm::join(known, ", "));
  // A virtual machine may hide features of the chip that it names, so ask for each.
  if (isHost) {
    llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
    llvm::copy_if(known, std::back_inserter(wanted),
                  [&](StringRef feature) { return present.lookup(feature); });
  }

  std::unique_ptr<llvm::MCSubtargetInfo> described =
      describeChip(*architecture, isHost ? architecture->llvmBaseline : chip,
                   wanted.empty() ? "" : "+" + llvm::join(wanted, ",+"));
  llvm::erase_if(known,
                 [&](StringRef feature) { return !described->checkFeatures("+" + feature.str()); });
  std::string fullName = isHost ? ("cpu:" + chip).str() : name.str();
  return sw::TargetAttr::get(context, fullName, architecture->name, chip, llvm::join(known, ","));
}

bool isKnownCpu(StringRef architecture, ArrayRef<StringRef> features) {
  return findArchitecture(architecture) && llvm::all_of(features, [&](StringRef feature) {
           return findCpuFeature(architecture, feature);
         });
}

std::unique_ptr<llvm::TargetMachine> createTargetMachine(sw::TargetAttr target) {
  const Architecture &architecture = *findArchitecture(target.getArchitecture());
  return std::unique_ptr<llvm::TargetMachine>(
      getBackend(architecture.triple)
          .createTargetMachine(llvm::Triple(architecture.triple), architecture.llvmBaseline, "",
                               llvm::TargetOptions(), llvm::Reloc::PIC_));
}

} // namespace stepwell
