#include "compiler/Target/NpuChip.h"

#include "compiler/Target/CpuTarget.h"

#include "llvm/Support/ScopedPrinter.h"

namespace stepwell {

ArrayRef<NpuChip> getNpuChips() {
  // No core has an instruction for i32: it takes several of a narrower type. Host bandwidth is what
  // was measured during matmuls, at 1 GHz and at 1.8. For i16 and i32, npu2 is given npu1's rates.
  static constexpr NpuChip kChips[] = {
      {.name = "npu1",
       .description = "Ryzen AI Phoenix and Hawk Point: 16 cores",
       .columns = 4,
       .gigahertz = 1,
       .hostBytesPerCycle = 15,
       .instructions = {{{"i8", 4, 8, 8, 256},
                         {"i16", 4, 2, 8, 64},
                         {"bf16", 4, 8, 4, 128},
                         {"i32", 4, 8, 4, 16}}}},
      {.name = "npu2",
       .description = "Ryzen AI Strix and Krackan: 32 cores",
       .columns = 8,
       .gigahertz = 1.8,
       .hostBytesPerCycle = 50 / 1.8,
       .instructions = {{{"i8", 8, 8, 8, 512},
                         {"i16", 8, 2, 8, 64},
                         {"bf16", 8, 8, 8, 158},
                         {"i32", 4, 8, 4, 16}}}},
  };
  return kChips;
}

const NpuInstruction *NpuChip::findInstruction(Type operand) const {
  const auto *found =
      std::ranges::find(instructions, StringRef(llvm::to_string(operand)), &NpuInstruction::type);
  return found == instructions.end() ? nullptr : found;
}

const NpuChip *findNpuChip(sw::TargetAttr target) {
  for (const NpuChip &chip : getNpuChips())
    if (target && target.getName() == ("npu:" + chip.name).str())
      return &chip;
  return nullptr;
}

llvm::Expected<sw::TargetAttr> resolveNpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> added) {
  llvm::Expected<sw::TargetAttr> host = resolveCpuTarget(context, "cpu", "", {});
  if (!host)
    return host;
  auto target =
      sw::TargetAttr::get(context, ("npu:" + (chip.empty() ? getNpuChips()[0].name : chip)).str(),
                          host->getArchitecture(), host->getChip(), host->getFeatures());
  if (!findNpuChip(target) || !added.empty())
    return makeUnknownTargetError(name);
  return target;
}

} // namespace stepwell
