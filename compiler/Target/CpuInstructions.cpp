#include "compiler/Target/CpuInstructions.h"

#include "compiler/Target/Target.h"
#include "runtime/CpuFeatures.h"

namespace stepwell {

// A tile needs rows * vectors accumulators, `vectors` registers for the rhs and one for the lhs.
// Where the multiplication and the addition are two instructions, it needs one more, and LLVM
// spills unless a further one is free.
constexpr RegisterTile kFused16[] = {{6, 2}, {4, 3}, {8, 1}};
constexpr RegisterTile kUnfused16[] = {{5, 2}, {4, 2}, {8, 1}};
constexpr RegisterTile kAny32[] = {{8, 3}, {6, 4}, {12, 2}, {12, 1}};
// Each instruction covers two rows and two columns.
constexpr RegisterTile kPairs32[] = {{8, 6}, {8, 4}};

constexpr RegisterTiles kFusedIn16 = {kFused16, {4, 3}};
constexpr RegisterTiles kUnfusedIn16 = {kUnfused16, {2, 4}};
constexpr RegisterTiles kIn32 = {kAny32, {4, 4}};
constexpr RegisterTiles kPairsIn32 = {kPairs32, {4, 4}};

using enum Scalar;

/// One product to a lane, which LLVM finds the instructions for.
static constexpr CpuInstruction plain(StringRef name, StringRef architecture, StringRef feature,
                                      Scalar type, int64_t lanes, const RegisterTiles &tiles) {
  return {.name = name,
          .architecture = architecture,
          .feature = feature,
          .operand = type,
          .accumulator = type,
          .lanes = lanes,
          .tiles = &tiles};
}

// From Intel's Software Developer's Manual and Arm's A64 instruction set reference.
// clang-format off
constexpr CpuInstruction kInstructions[] = {
    {.name = "avx512.vpdpbusd", .architecture = kArchX86, .feature = "avx512vnni",
     .operand = I8, .accumulator = I32, .lanes = 16, .k = 4, .unsignedRhs = true,
     .intrinsic = "llvm.x86.avx512.vpdpbusd.512", .tiles = &kIn32},
    {.name = "avx512.vpmaddwd", .architecture = kArchX86, .feature = "avx512bw",
     .operand = I16, .accumulator = I32, .lanes = 16, .k = 2,
     .intrinsic = "llvm.x86.avx512.pmaddw.d.512", .addsSeparately = true, .tiles = &kIn32},
    {.name = "avx512.vdpbf16ps", .architecture = kArchX86, .feature = "avx512bf16",
     .operand = BF16, .accumulator = F32, .lanes = 16, .k = 2,
     .intrinsic = "llvm.x86.avx512bf16.dpbf16ps.512", .tiles = &kIn32},
    plain("avx512.f32", kArchX86, "avx512f", F32, 16, kIn32),
    plain("avx512.f64", kArchX86, "avx512f", F64, 8, kIn32),
    plain("avx512.i32", kArchX86, "avx512f", I32, 16, kIn32),
    plain("avx512.i64", kArchX86, "avx512dq", I64, 8, kIn32),

    {.name = "avx.vpdpbusd", .architecture = kArchX86, .feature = "avxvnni",
     .operand = I8, .accumulator = I32, .lanes = 8, .k = 4, .unsignedRhs = true,
     .intrinsic = "llvm.x86.avx512.vpdpbusd.256", .tiles = &kFusedIn16},
    {.name = "avx2.vpmaddwd", .architecture = kArchX86, .feature = "avx2",
     .operand = I16, .accumulator = I32, .lanes = 8, .k = 2,
     .intrinsic = "llvm.x86.avx2.pmadd.wd", .addsSeparately = true, .tiles = &kUnfusedIn16},
    plain("fma.f32", kArchX86, "fma", F32, 8, kFusedIn16),
    plain("fma.f64", kArchX86, "fma", F64, 4, kFusedIn16),
    plain("avx.f32", kArchX86, "avx", F32, 8, kUnfusedIn16),
    plain("avx.f64", kArchX86, "avx", F64, 4, kUnfusedIn16),
    plain("avx2.i32", kArchX86, "avx2", I32, 8, kUnfusedIn16),

    {.name = "sse2.pmaddwd", .architecture = kArchX86,
     .operand = I16, .accumulator = I32, .lanes = 4, .k = 2,
     .intrinsic = "llvm.x86.sse2.pmadd.wd", .addsSeparately = true, .tiles = &kUnfusedIn16},
    plain("sse2.f32", kArchX86, "", F32, 4, kUnfusedIn16),
    plain("sse2.f64", kArchX86, "", F64, 2, kUnfusedIn16),
    plain("sse2.i32", kArchX86, "", I32, 4, kUnfusedIn16),

    {.name = "neon.smmla", .architecture = kArchArm, .feature = "i8mm",
     .operand = I8, .accumulator = I32, .lanes = 1, .m = 2, .n = 2, .k = 8,
     .intrinsic = "llvm.aarch64.neon.smmla", .tiles = &kPairsIn32},
    {.name = "neon.sdot", .architecture = kArchArm, .feature = "dotprod",
     .operand = I8, .accumulator = I32, .lanes = 4, .k = 4,
     .intrinsic = "llvm.aarch64.neon.sdot", .tiles = &kIn32},
    {.name = "neon.smlal", .architecture = kArchArm,
     .operand = I16, .accumulator = I32, .lanes = 4, .tiles = &kIn32},
    plain("neon.f32", kArchArm, "", F32, 4, kIn32),
    plain("neon.f64", kArchArm, "", F64, 2, kIn32),
    plain("neon.i32", kArchArm, "", I32, 4, kIn32),
};

const CpuInstruction kSmallBytesInstruction =
    {.name = "avx2.vpmaddubsw", .architecture = kArchX86, .feature = "avx2",
     .operand = I8, .accumulator = I32, .lanes = 8, .k = 4, .unsignedRhs = true,
     .intrinsic = "llvm.x86.avx2.pmadd.ub.sw", .addsSeparately = true, .tiles = nullptr};
// clang-format on

ArrayRef<CpuInstruction> getCpuInstructions() { return kInstructions; }

const CpuInstruction *findCpuInstruction(StringRef name) {
  const auto *found =
      llvm::find_if(kInstructions, [&](const CpuInstruction &row) { return row.name == name; });
  return found == std::end(kInstructions) ? nullptr : found;
}

Type getScalarType(MLIRContext *context, Scalar scalar) {
  Builder builder(context);
  switch (scalar) {
  case F32:
    return builder.getF32Type();
  case F64:
    return builder.getF64Type();
  case BF16:
    return builder.getBF16Type();
  case I8:
    return builder.getI8Type();
  case I16:
    return builder.getI16Type();
  case I32:
    return builder.getI32Type();
  case I64:
    return builder.getI64Type();
  }
  llvm_unreachable("not a scalar");
}

bool CpuInstruction::isAvailableOn(sw::TargetAttr target) const {
  return architecture == target.getArchitecture() &&
         (feature.empty() || llvm::is_contained(getFeatures(target), feature));
}

bool CpuInstruction::holds(Type element, bool isUnsigned) const {
  Type type = getScalarType(element.getContext(), operand);
  // A vector of i1 is packed in bits, and a buffer of it is not.
  if (!element.isIntOrFloat() || element.isInteger(1))
    return false;
  if (element == type)
    return !isUnsigned;
  if (auto floatType = dyn_cast<FloatType>(type); floatType && element.isInteger())
    return element.getIntOrFloatBitWidth() <= floatType.getFPMantissaWidth();
  return element.isInteger() == type.isInteger() &&
         element.getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth();
}

} // namespace stepwell
