#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

/// The stride of each dimension of a buffer. Of a packed one: of the dimensions outside its
/// matrices, and of the wide and deep ones as far as they have one.
static SmallVector<Index> getStrides(Type type, ArrayRef<Index> sizes) {
  SmallVector<Index> strides(sizes.size());
  auto assign = [&](ArrayRef<int64_t> dimensions, Index stride) {
    for (int64_t dimension : llvm::reverse(dimensions)) {
      strides[dimension] = stride;
      stride = stride * sizes[dimension];
    }
  };
  if (sw::PackedAttr packing = getPacking(type)) {
    assign(packing.getOuter(), packing.getMatrixSize());
    assign(packing.getWide(), packing.getPanelSize() / packing.getTile());
    assign(packing.getDepth(), packing.getTile());
  } else {
    assign(llvm::to_vector(llvm::seq<int64_t>(sizes.size())), 1);
  }
  return strides;
}

static Address flatten(Emitter &b, Value buffer, ArrayRef<Index> sizes) {
  sw::PackedAttr packing = getPacking(buffer.getType());
  Index count = packing ? packing.getStorageSize() : product(sizes);
  auto type = MemRefType::get({ShapedType::kDynamic}, getElementTypeOrSelf(buffer));
  return {sw::ViewOp::create(b, type, buffer, 0, count.get(b)), 0};
}

Matmul::Matmul(Emitter &b, const Contraction &contraction, sw::MatmulScheduleAttr schedule,
               Value initial)
    : b(b) {
  std::array<unsigned, 3> operands = {0, 1, Contraction::kOutput};
  if (schedule.getSwapped())
    std::swap(operands[0], operands[1]);

  SmallVector<Index> loopSizes(contraction.getOp().getNumLoops());
  for (unsigned operand : operands)
    for (auto [dimension, loop] : llvm::enumerate(contraction.getLoops(operand)))
      loopSizes[loop] = ShapedType::isStatic(contraction.getStaticSize(loop))
                            ? contraction.getStaticSize(loop)
                            : sizeOf(b, getBuffer(contraction.getOperand(operand)), dimension);
  auto getSizes = [&](ArrayRef<int64_t> loops) {
    return llvm::map_to_vector(loops, [&](int64_t loop) { return loopSizes[loop]; });
  };

  std::array<Address, 3> origins;
  SmallVector<std::array<Index, 3>> loopStrides(loopSizes.size());
  for (auto [role, operand] : llvm::enumerate(operands)) {
    Value buffer = getBuffer(contraction.getOperand(operand));
    SmallVector<Index> sizes = getSizes(contraction.getLoops(operand));
    origins[role] = flatten(b, buffer, sizes);
    for (auto [loop, stride] :
         llvm::zip_equal(contraction.getLoops(operand), getStrides(buffer.getType(), sizes)))
      loopStrides[loop][role] = stride;
  }

  for (const Loops &group : contraction.getGroups())
    if (!llvm::is_contained({schedule.getM(), schedule.getN(), schedule.getK()}, ArrayRef(group)))
      (contraction.isReduction(group.front()) ? reductionLoops : batchLoops)
          .push_back({product(getSizes(group)), loopStrides[group.back()]});
  auto countIterations = [](ArrayRef<OuterLoop> loops) {
    return product(llvm::map_to_vector(loops, [](const OuterLoop &loop) { return loop.size; }));
  };
  m = product(getSizes(schedule.getM()));
  n = product(getSizes(schedule.getN()));
  batches = countIterations(batchLoops);
  // An empty reduction is one block of no depth, which still sets the result to its start.
  outerDepth = countIterations(reductionLoops);
  k = select(equal(outerDepth, 0), 0, product(getSizes(schedule.getK())));
  outerDepth = max(outerDepth, 1);

  // A dimension of size 1 has no group, and any stride will do.
  auto getStride = [&](ArrayRef<int64_t> group, unsigned role, Index otherwise) {
    return group.empty() ? otherwise : loopStrides[group.back()][role];
  };
  lhs = {origins[0], getStride(schedule.getM(), 0, 0), getStride(schedule.getK(), 0, 1),
         contraction.isUnsigned(operands[0])};
  rhs = {origins[1], getStride(schedule.getN(), 1, 0), getStride(schedule.getK(), 1, 1),
         contraction.isUnsigned(operands[1])};
  rhsPacking = getPacking(contraction.getOperand(operands[1]).getType());
  output = {origins[2], getStride(schedule.getM(), 2, 0), getStride(schedule.getN(), 2, 1), false,
            initial};

  auto facts = sw::MachineOp::create(b);
  machine = {{b, facts.getWorkers()}, {b, facts.getL1()}, {b, facts.getL2()}, {b, facts.getL3()}};
}

Matmul::Block Matmul::getBlock(Index batch, const Split &depth, Index block) const {
  std::array<Index, 3> offsets;
  auto advance = [&](Index iteration, ArrayRef<OuterLoop> loops) {
    SmallVector<Index> sizes =
        llvm::map_to_vector(loops, [](const OuterLoop &loop) { return max(loop.size, 1); });
    for (auto [loop, position] : llvm::zip_equal(loops, delinearize(iteration, sizes)))
      for (auto [offset, stride] : llvm::zip_equal(offsets, loop.strides))
        offset = offset + position * stride;
  };
  SmallVector<Index> position = delinearize(block, {outerDepth, depth.parts});
  advance(batch, batchLoops);
  advance(position[0], reductionLoops);

  Index begin = depth.begin(position[1]);
  Block result = {lhs.from(0, begin), rhs.from(0, begin), output, depth.end(position[1]) - begin};
  result.lhs.origin = result.lhs.origin + offsets[0];
  result.rhs.origin = result.rhs.origin + offsets[1];
  result.output.origin = result.output.origin + offsets[2];
  if (output.initial)
    result.output.starts = equal(block, 0);
  return result;
}

Split Matmul::splitDepth(Index longest, int64_t least, int64_t unit) const {
  if ((k <= least).is(true))
    return {k, 1, unit};
  return {k, max(ceilDiv(k, roundDown(max(longest, least), unit)), 1), unit};
}

Split Matmul::splitColumns(Index workers, Index leastParts, int64_t unit) const {
  Index parts = ceilDiv(roundUp(batches * leastParts, workers), batches);
  return {n, min(parts, ceilDiv(n, unit)), unit};
}

void Matmul::forEachPart(Index workers, const Split &columns, function_ref<void()> setUp,
                         function_ref<void(Index batch, Index first, Index last)> body) const {
  emitGrid(b, batches * columns.parts, workers, [&](Index begin, Index end) {
    setUp();
    emitFor(b, begin, end, 1, [&](Index item) {
      SmallVector<Index> at = delinearize(item, {batches, columns.parts});
      Index first = columns.begin(at[1]);
      body(at[0], first, columns.end(at[1]));
    });
  });
}

void Matmul::forEachRowTile(int64_t rows, function_ref<void(Index, int64_t)> body) const {
  Index whole = roundDown(m, rows);
  emitFor(b, 0, whole, rows, [&](Index row) { body(row, rows); });
  SmallVector<int64_t> shorter = getTileHeights(rows);
  llvm::erase(shorter, rows);
  if (!shorter.empty())
    emitIf(b, whole < m, [&] {
      emitSwitch(b, m - whole, shorter, [&](int64_t height) { body(whole, height); });
    });
}

Index Matmul::countUsefulWorkers() const {
  // Reading an element of the rhs takes about as long as using it for this many rows.
  constexpr int64_t kRowsPerRead = 6;
  // A few microseconds: several times what it costs to hand work to a thread that is awake.
  constexpr int64_t kLeastWork = 128 << 10;
  // Capped so that the product cannot overflow.
  auto capped = [](Index size) { return min(size, 1 << 30); };
  Index work = capped(batches * (m + kRowsPerRead) * n) * capped(k * outerDepth);
  return clamp(machine.workers, 1, work / kLeastWork);
}

SmallVector<int64_t> Matmul::getTileHeights(int64_t rows) const {
  if (!m.known())
    return llvm::to_vector(llvm::reverse(llvm::seq_inclusive<int64_t>(1, rows)));
  SmallVector<int64_t> heights;
  if (*m.known() >= rows)
    heights.push_back(rows);
  if (*m.known() % rows != 0)
    heights.push_back(*m.known() % rows);
  return heights;
}

} // namespace stepwell
