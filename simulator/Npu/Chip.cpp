#include "simulator/Npu/Chip.h"

#include "mlir/IR/BuiltinTypes.h"

namespace stepwell::sim::npu {

// Peaks are from AM020, appendix A, and measurements from Taka et al., arXiv 2512.13282.
constexpr MacRate kNpu1Rates[] = {
    {.isFloat = false, .wideBits = 8, .narrowBits = 4, .peak = 512},
    {.isFloat = false,
     .wideBits = 8,
     .narrowBits = 8,
     .peak = 256,
     .measured = 192,
     .measuredNarrow = 233},
    {.isFloat = false, .wideBits = 16, .narrowBits = 8, .peak = 128},
    {.isFloat = false, .wideBits = 16, .narrowBits = 16, .peak = 64},
    {.isFloat = false, .wideBits = 32, .narrowBits = 32, .peak = 16},
    {.isFloat = true,
     .wideBits = 16,
     .narrowBits = 16,
     .peak = 128,
     .measured = 113,
     .measuredNarrow = 113},
    {.isFloat = true, .wideBits = 32, .narrowBits = 32, .peak = 21},
};

// Only i8 and bf16 have been published, and bf16 only as a measurement. The rest are npu1's.
constexpr MacRate kNpu2Rates[] = {
    {.isFloat = false,
     .wideBits = 8,
     .narrowBits = 8,
     .peak = 512,
     .measured = 384,
     .measuredNarrow = 451},
    {.isFloat = false, .wideBits = 16, .narrowBits = 8, .peak = 128},
    {.isFloat = false, .wideBits = 16, .narrowBits = 16, .peak = 64},
    {.isFloat = false, .wideBits = 32, .narrowBits = 32, .peak = 16},
    {.isFloat = true, .wideBits = 16, .narrowBits = 16, .peak = 158},
    {.isFloat = true, .wideBits = 32, .narrowBits = 32, .peak = 21},
};

constexpr Chip kChips[] = {
    {.family = "npu1",
     .columns = 4,
     .gigahertz = 1.0,
     .hostGigabytesPerSecond = 15,
     .rates = kNpu1Rates},
    {.family = "npu2",
     .columns = 8,
     .gigahertz = 1.8,
     .hostGigabytesPerSecond = 50,
     .rates = kNpu2Rates},
};

std::optional<Chip> Chip::find(llvm::StringRef name) {
  auto [family, part] = name.split('_');
  family = family == "npu" || family == "ipu" ? "npu1" : family == "npu4" ? "npu2" : family;
  for (Chip chip : kChips) {
    int64_t most = chip.columns;
    if (chip.family != family)
      continue;
    if (part.empty() || (part.consume_back("col") && !part.getAsInteger(10, chip.columns) &&
                         chip.columns >= 1 && chip.columns <= most))
      return chip;
  }
  return std::nullopt;
}

MacRate Chip::getRate(mlir::Type lhs, mlir::Type rhs) const {
  auto getBits = [](mlir::Type type) {
    // The only narrow float that the cores multiply is bf16.
    if (!type.isIntOrFloat() || (type.isFloat() && !type.isBF16()))
      return std::max(32U, type.isFloat() ? type.getIntOrFloatBitWidth() : 0);
    return type.getIntOrFloatBitWidth();
  };
  unsigned wide = std::max(getBits(lhs), getBits(rhs));
  unsigned narrow = std::min(getBits(lhs), getBits(rhs));
  for (const MacRate &rate : rates)
    if (rate.isFloat == lhs.isFloat() && wide <= rate.wideBits && narrow <= rate.narrowBits)
      return rate;
  return {.isFloat = lhs.isFloat(), .wideBits = wide, .narrowBits = narrow, .peak = 1};
}

} // namespace stepwell::sim::npu
