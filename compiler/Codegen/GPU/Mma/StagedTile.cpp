#include "compiler/Codegen/GPU/Mma/StagedTile.h"

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Dialect/Gpu.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {

constexpr int64_t kChunkWords = 4;

/// In `operand`, each word is a block of 8 rows. Four blocks are loaded at once, each of their rows
/// from the address that one lane gives.
static TileLayout nameRowsOfBlocks(const TileLayout &operand, int64_t perWord, int64_t major) {
  TileLayout bits = operand.inBits();
  ArrayRef<TileLayout::Digit> blocks = ArrayRef(bits.registers).drop_front(llvm::Log2_64(perWord));
  TileLayout rows = {{{8, 1 - major, 1}, blocks[0], blocks[1]},
                     {{kChunkWords * perWord, major, 1}}};
  llvm::append_range(rows.threads, ArrayRef(bits.threads).drop_front(5));
  llvm::append_range(rows.registers, blocks.drop_front(2));
  return rows;
}

StagedTile::StagedTile(const MatrixCore &core, size_t side, Shape shape)
    : shape(shape), workgroup(core.workgroup), perWord(32 / getBits(core.instruction.factor)),
      opaque(core.isOpaque() ? core.getMatrixType(side) : nullptr),
      readsBlocks(workgroup.chip.family == Family::Cuda),
      // Matrices, and blocks of 16-bit values, can be transposed as they are read.
      major(opaque || (readsBlocks && perWord == 2) ? shape.fastest : 1),
      reading(readsBlocks ? nameRowsOfBlocks(core.operands[side], perWord, major)
                          : core.operands[side]),
      rowWords(shape.extents[major] / perWord + (opaque ? kChunkWords : 0)),
      stageWords(shape.extents[1 - major] * rowWords),
      shared(workgroup.allocate(workgroup.b.getI32Type(), shape.stages * stageWords)) {
  loading = chooseLoading();
  if (!opaque)
    swizzle = Swizzle(workgroup.chip.banks, {describe(loading, false), describe(reading, true)});
  sketchBanks(
      workgroup.b, Twine(side == 0 ? "The lhs" : "The rhs") + (opaque ? ", padded" : ", swizzled"),
      shape.extents[1 - major], shape.extents[major] / perWord,
      [&](int64_t row, int64_t word) { return *swizzle.apply(row * rowWords + word).known(); });
  loadingStart = findStart(loading);
  readingStart = findStart(reading);
}

/// Neighbouring threads load neighbouring runs. If the tile turns round on its way, each thread has
/// a block, which it transposes in its registers.
TileLayout StagedTile::chooseLoading() const {
  int64_t chunk = kChunkWords * perWord;
  int64_t fastest = shape.fastest;
  int64_t share = shape.extents[0] * shape.extents[1] / workgroup.threads;
  std::array<int64_t, 2> runs = {1, 1};
  runs[major] = shape.isCopied ? chunk : perWord;
  while (2 * runs[0] * runs[1] <= share) {
    int64_t shorter = runs[fastest] <= runs[major] ? fastest : major;
    if (runs[shorter] == chunk)
      break;
    runs[shorter] *= 2;
  }

  TileLayout layout = {{}, {{runs[0], 0, 1}, {runs[1], 1, 1}}};
  auto addThreads = [&](int64_t dimension, int64_t most) {
    layout = layout.repeatOnThreads(
        std::min({most, shape.extents[dimension] / layout.getExtent(dimension),
                  workgroup.threads / layout.countThreads()}),
        dimension);
  };
  // The swizzle moves whole chunks, so lanes that are served together must fill theirs.
  addThreads(fastest, 8);
  addThreads(major, std::max<int64_t>(chunk / layout.getExtent(major), 1));
  addThreads(fastest, INT64_MAX);
  addThreads(1 - fastest, INT64_MAX);
  for (int64_t dimension : {0, 1})
    layout =
        layout.repeatInRegisters(shape.extents[dimension] / layout.getExtent(dimension), dimension);
  return layout;
}

int64_t StagedTile::toOffset(std::array<int64_t, 2> position) const {
  return position[1 - major] * rowWords + position[major] / perWord;
}

Index StagedTile::findStart(const TileLayout &layout) const {
  return swizzle.apply(layout.getStart(workgroup.thread, 1 - major) * rowWords +
                       layout.getStart(workgroup.thread, major) / perWord);
}

Swizzle::Access StagedTile::describe(const TileLayout &layout, bool reads) const {
  const GpuChip &chip = workgroup.chip;
  int64_t words = std::min(layout.getRun(major) / perWord, kChunkWords);
  SmallVector<int64_t> lanes;
  if (reads && chip.wideReadLanes.front() != 0)
    llvm::append_range(lanes, chip.wideReadLanes);
  else
    for (int64_t lane = 1; lane < std::min(chip.banks / words, workgroup.lanes); lane *= 2)
      lanes.push_back(lane);

  Swizzle::Access access;
  for (int64_t word = 1; word < words; word *= 2)
    access.served.push_back(word);
  for (int64_t lane : lanes)
    access.served.push_back(
        toOffset({*layout.getStart(lane, 0).known(), *layout.getStart(lane, 1).known()}));
  for (int64_t number = 1; number < layout.countRegisters(); number *= 2)
    if (int64_t offset = toOffset({layout.getOffset(number, 0), layout.getOffset(number, 1)});
        offset >= words)
      access.repeats.push_back(offset);
  return access;
}

void StagedTile::forEachRun(Index stage,
                            function_ref<void(Index, std::array<size_t, 2>)> visit) const {
  std::array offsets = {loading.getOffsets(0), loading.getOffsets(1)};
  int64_t loaders = loading.countThreads();
  emitIf(workgroup.b, loaders == workgroup.threads ? true : workgroup.thread < loaders, [&] {
    int64_t run = std::min(loading.getRun(major), kChunkWords * perWord);
    std::array<size_t, 2> at = {};
    for (at[1 - major] = 0; at[1 - major] < offsets[1 - major].size(); ++at[1 - major])
      for (at[major] = 0; at[major] < offsets[major].size(); at[major] += run)
        visit(swizzle.add(loadingStart, toOffset({offsets[0][at[0]], offsets[1][at[1]]}),
                          stage * stageWords),
              at);
  });
}

void StagedTile::store(Index stage, function_ref<Value(size_t, size_t)> getElement) const {
  forEachRun(stage, [&](Index offset, std::array<size_t, 2> at) {
    Values run(std::min(loading.getRun(major), kChunkWords * perWord));
    for (Value &element : run) {
      element = getElement(at[0], at[1]);
      ++at[major];
    }
    shared.storeWords(offset, toWords(workgroup.b, run));
  });
}

void StagedTile::copy(Index stage,
                      function_ref<std::pair<Value, Condition>(size_t, size_t)> getLoad) const {
  Emitter &b = workgroup.b;
  forEachRun(stage, [&](Index offset, std::array<size_t, 2> at) {
    auto [element, isInside] = getLoad(at[0], at[1]);
    auto load = cast<memref::LoadOp>(element.getDefiningOp());
    sw::CopyAsyncOp::create(b, load.getMemref(), load.getIndices().front(), shared.buffer,
                            offset.get(b), isInside.get(b));
  });
}

Values StagedTile::read(Index stage, int64_t k, int64_t part, int64_t parts) const {
  Emitter &b = workgroup.b;
  Values words;
  int64_t length = opaque ? llvm::product_of(opaque.getShape()) : kChunkWords * perWord;
  int64_t share = reading.countRegisters() / parts;
  for (int64_t i = part * share; i < (part + 1) * share; i += length) {
    Index offset =
        swizzle.add(readingStart, toOffset({reading.getOffset(i, 0), k + reading.getOffset(i, 1)}),
                    stage * stageWords);
    if (opaque) {
      bool isByColumns = (opaque.getOperand() == "BOp") == (major == 1);
      words.push_back(gpu::SubgroupMmaLoadMatrixOp::create(
          b, opaque, shared.buffer, offset.get(b), b.getIndexAttr(rowWords),
          isByColumns ? b.getUnitAttr() : nullptr));
    } else if (readsBlocks) {
      auto type = VectorType::get({kChunkWords}, b.getI32Type());
      words.append(splitVector(
          b, sw::LoadBlocksOp::create(b, type, shared.buffer, offset.get(b), major == 0)));
    } else {
      words.append(shared.loadWords(offset, kChunkWords));
    }
  }
  return words;
}

} // namespace stepwell
