#include "compiler/Target/MatrixInstructions.h"

#include "llvm/Support/FormatVariadic.h"

namespace stepwell {

using llvm::formatv;
using enum Factor;

constexpr int64_t kRow = 0;
constexpr int64_t kColumn = 1;

Type getType(MLIRContext *context, Factor factor) {
  Builder b(context);
  return std::to_array<Type>({b.getI8Type(), b.getType<Float8E4M3FNType>(),
                              b.getType<Float8E4M3FNUZType>(), b.getF16Type(), b.getBF16Type(),
                              b.getF32Type(), b.getF32Type()})
      .at(static_cast<size_t>(factor));
}

Type getSumType(MLIRContext *context, Factor factor) {
  Builder b(context);
  return factor == I8 ? Type(b.getI32Type()) : b.getF32Type();
}

int64_t getBits(Factor factor) { return factor < F16 ? 8 : factor < TF32 ? 16 : 32; }

/// A lane has one row, and its share of k in one run.
static TileLayout inRuns(int64_t rows, int64_t k, int64_t groups) {
  return {{{rows, kRow, 1}, {groups, kColumn, k / groups}}, {{k / groups, kColumn, 1}}};
}

static std::string nameForAmd(StringRef kind, Factor factor, int64_t side, int64_t k) {
  static constexpr std::array kNames = {"i8", "fp8_fp8", "fp8_fp8", "f16", "bf16", "", "f32"};
  return formatv("{0}_{1}_{2}x{2}x{3}_{4}", kind, factor == I8 ? "i32" : "f32", side, k,
                 factor == I8 && kind == "wmma" ? "iu8" : kNames.at(static_cast<size_t>(factor)));
}

/// `suffix` follows the shape in the intrinsic's name.
static MatrixInstruction mfma(int generation, StringRef chips, Factor factor, int64_t side,
                              int64_t k, StringRef suffix) {
  int64_t groups = 64 / side;
  TileLayout operand = inRuns(side, k, groups);
  return {formatv("cdna{0}_{1}", generation, nameForAmd("mfma", factor, side, k)),
          chips,
          factor,
          k,
          operand,
          operand,
          {{{side, kColumn, 1}, {groups, kRow, 4}},
           {{4, kRow, 1}, {side / (4 * groups), kRow, 4 * groups}}},
          formatv("mfma.{0}.{1}x{1}x{2}{3}", factor == I8 ? "i32" : "f32", side, k, suffix)};
}

static MatrixInstruction wmma(int generation, StringRef chips, Factor factor) {
  std::string name = nameForAmd("wmma", factor, 16, 16);
  MatrixInstruction row = {formatv("rdna{0}_{1}", generation, name), chips, factor, 16};
  if (generation == 3) {
    row.a = row.b = inRuns(16, 16, 1).repeatOnThreads(2, TileLayout::kCopies);
    row.c = {{{16, kColumn, 1}, {2, kRow, 1}}, {{8, kRow, 2}}};
  } else {
    row.a = row.b = inRuns(16, 16, 2);
    row.c = inRuns(16, 16, 2).transpose();
  }
  llvm::replace(row.code = name, '_', '.');
  return row;
}

static StringRef nameForNvidia(Factor factor) {
  static constexpr std::array kNames = {"s8", "e4m3", "", "f16", "bf16", "tf32", ""};
  return kNames.at(static_cast<size_t>(factor));
}

/// 8 rows of 4 lanes, each with `run` neighbours.
static TileLayout inBlock(int64_t run) {
  return {{{4, kColumn, run}, {8, kRow, 1}}, {{run, kColumn, 1}}};
}

static MatrixInstruction mmaSync(int generation, StringRef chips, Factor factor) {
  int64_t k = 256 / getBits(factor);
  TileLayout block = inBlock(k / 8);
  return {formatv("sm{0}_mma_m16n8k{1}_{2}", generation, k, nameForNvidia(factor)),
          chips,
          factor,
          k,
          block.repeatInRegisters(2, kRow).repeatInRegisters(2, kColumn),
          block.repeatInRegisters(2, kColumn),
          inBlock(2).repeatInRegisters(2, kRow),
          formatv("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{2}.{1}", k,
                  factor == I8 ? "s32" : "f32", nameForNvidia(factor))};
}

static MatrixInstruction wgmma(Factor factor, int64_t n) {
  int64_t k = 256 / getBits(factor);
  TileLayout warp = inBlock(2).repeatInRegisters(2, kRow).repeatInRegisters(n / 8, kColumn);
  return {formatv("sm90_wgmma_m64n{0}k{1}_{2}", n, k, nameForNvidia(factor)),
          "sm_90",
          factor,
          k,
          mmaSync(0, "", factor).a.repeatOnThreads(4, kRow),
          {},
          warp.repeatOnThreads(4, kRow),
          formatv("wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{3}", n, k,
                  factor == I8 ? "s32" : "f32", nameForNvidia(factor)),
          MatrixInstruction::Operands::Shared};
}

static MatrixInstruction cooperative(const CooperativeShape &shape) {
  TileLayout whole = {{{shape.lanes, TileLayout::kCopies, 1}},
                      {{shape.k, kColumn, 1}, {shape.side, kRow, 1}}};
  int64_t across = shape.side / 4;
  return {
      formatv("vulkan_{0}_{1}x{1}x{2}", shape.ofIntegers ? "i8" : "f16", shape.side, shape.k),
      "",
      shape.ofIntegers ? I8 : F16,
      shape.k,
      whole,
      whole,
      TileLayout::spread({shape.side, shape.side}, {shape.lanes / across, across}, {1, 4}, kColumn),
      "",
      MatrixInstruction::Operands::Opaque,
      shape.field};
}

static std::vector<MatrixInstruction> makeRows() {
  std::vector<MatrixInstruction> rows;
  // The smaller square draws less power, so that these chips keep a higher clock.
  for (int64_t side : {16, 32}) {
    int64_t k = 256 / side;
    rows.insert(
        rows.end(),
        {mfma(4, "gfx950", I8, side, 4 * k, ".i8"), mfma(4, "gfx950", F16, side, 2 * k, ".f16"),
         mfma(4, "gfx950", BF16, side, 2 * k, ".bf16"),
         mfma(3, "gfx942 gfx950", I8, side, 2 * k, ".i8"),
         mfma(3, "gfx942", E4M3Fnuz, side, 2 * k, ".fp8.fp8"),
         mfma(3, "gfx942 gfx950", F16, side, k, "f16"),
         mfma(3, "gfx942 gfx950", BF16, side, k, "bf16.1k"),
         mfma(3, "gfx942 gfx950", F32, side, k / 4, "f32"), mfma(2, "gfx90a", I8, side, k, "i8"),
         mfma(2, "gfx90a", F16, side, k, "f16"), mfma(2, "gfx90a", BF16, side, k, "bf16.1k")});
  }
  rows.push_back(mfma(2, "gfx90a", F32, 16, 4, "f32"));
  rows.push_back(mfma(4, "gfx950", E4M3, 16, 32, ".fp8.fp8"));
  for (Factor factor : {I8, F16, BF16})
    rows.push_back(wmma(3, "gfx1100", factor));
  for (Factor factor : {I8, E4M3, F16, BF16})
    rows.push_back(wmma(4, "gfx1201", factor));
  for (Factor factor : {I8, F16, BF16, TF32})
    rows.push_back(mmaSync(80, "sm_80 sm_86 sm_89 sm_90", factor));
  rows.push_back(mmaSync(89, "sm_89 sm_90", E4M3));
  for (Factor factor : {I8, E4M3, F16, BF16, TF32})
    for (int64_t n : {256, 128, 64})
      rows.push_back(wgmma(factor, n));
  llvm::append_range(rows, llvm::map_range(kCooperativeShapes, cooperative));
  return rows;
}

ArrayRef<MatrixInstruction> getMatrixInstructions() {
  static const std::vector<MatrixInstruction> kRows = makeRows();
  return kRows;
}

SmallVector<const MatrixInstruction *> getMatrixInstructions(const GpuChip &chip) {
  auto isOffered = [&](const MatrixInstruction *row) {
    if (!row->feature)
      return llvm::is_contained(llvm::split(row->chips, ' '), chip.name);
    // A CPU is quicker with plain products.
    return chip.*row->feature && chip.memoryModel && chip.subgroup == row->countLanes() &&
           !chip.isSoftware;
  };
  return llvm::filter_to_vector(llvm::make_pointer_range(getMatrixInstructions()), isOffered);
}

const MatrixInstruction *findWarpgroupInstruction(const GpuChip &chip, Factor factor, int64_t n) {
  for (const MatrixInstruction *row : getMatrixInstructions(chip))
    if (row->operands == MatrixInstruction::Operands::Shared && row->factor == factor &&
        row->getN() == n)
      return row;
  return nullptr;
}

const MatrixInstruction *findMatrixInstruction(const GpuChip &chip, StringRef name) {
  for (const MatrixInstruction *row : getMatrixInstructions(chip))
    if (row->name == name)
      return row;
  return nullptr;
}

} // namespace stepwell
