#include "compiler/Codegen/CPU/Matmul.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace stepwell {

int64_t countPerLine(Address address) {
  return 8 * kCacheLineBytes / getStoredBits(address.getElementType());
}

/// The stride of a whole axis. One of size 1 has no loops, and any stride will do.
static Index getStride(const Contraction &contraction, unsigned operand, const Layout &layout,
                       const Axis &axis, Index ofNoLoops) {
  if (axis.loops.empty())
    return ofNoLoops;
  bool isFlat = getPacking(contraction.getOperand(operand).getType()) ||
                contraction.isFlat(axis.loops, operand);
  return isFlat ? layout.strides[axis.loops.back()] : 0;
}

Matmul::Matmul(Evaluator &evaluator, const Contraction &contraction,
               sw::MatmulScheduleAttr schedule)
    : b(evaluator.b), sumType(contraction.getElementType(Contraction::kOutput)),
      evaluator(evaluator), op(contraction.getOp()),
      resultLanes(std::max<int64_t>(findCpuInstruction(schedule.getInstruction())->getWidth(), 4)) {
  ArrayRef<Index> sizes = evaluator.getLoopSizes(op);
  Loops batchLoops;
  Loops outerLoops;
  for (int64_t loop : llvm::seq<int64_t>(sizes.size()))
    if (!llvm::is_contained(
            llvm::concat<const int64_t>(schedule.getM(), schedule.getN(), schedule.getK()), loop))
      (contraction.isReduction(loop) ? outerLoops : batchLoops).push_back(loop);
  batchAxis = Axis(batchLoops, sizes);
  rowAxis = Axis(schedule.getM(), sizes);
  columnAxis = Axis(schedule.getN(), sizes, [&](int64_t slow, int64_t fast) {
    return contraction.isFlat({slow, fast}, Contraction::kOutput);
  });
  outer = Axis(outerLoops, sizes);
  Axis depthAxis(schedule.getK(), sizes);

  m = rowAxis.size;
  n = columnAxis.size;
  // An empty reduction is one block of no depth, which still sets the result to its start.
  k = select(equal(outer.size, 0), 0, depthAxis.size);
  outer.size = max(outer.size, 1);
  slices = countSlices();
  batches = batchAxis.size * slices;

  auto facts = sw::MachineOp::create(b);
  machine = {{b, facts.getWorkers()}, {b, facts.getL1()}, {b, facts.getL2()}, {b, facts.getL3()}};

  unsigned rhsInput = schedule.getSwapped() ? 0 : 1;
  lhs = makeFactor(contraction, 1 - rhsInput, rowAxis, depthAxis, lhsLayout);
  rhs = makeFactor(contraction, rhsInput, columnAxis, depthAxis, rhsLayout);
  rhsPacking = getPacking(contraction.getOperand(rhsInput).getType());

  resultLayout = Layout(evaluator, contraction.getSource(Contraction::kOutput), sizes.size());
  output.rowStride = getStride(contraction, Contraction::kOutput, resultLayout, rowAxis, 0);
  output.columnStride = getStride(contraction, Contraction::kOutput, resultLayout, columnAxis, 1);
  setUpResult(contraction);
}

static Value findAnyArgument(Operation *op) {
  return *op->getBlock()->getOps<bufferization::ToTensorOp>().begin();
}

Factor Matmul::makeFactor(const Contraction &contraction, unsigned input, const Axis &wide,
                          const Axis &depth, Layout &layout) {
  const Source &source = contraction.getSource(input);
  layout = Layout(evaluator, source, op.getNumLoops());
  // With nothing to prefetch, any address will do.
  Factor factor = {source.isInMemory ? viewAll(evaluator, source.tensor)
                                     : viewAll(evaluator, findAnyArgument(op)),
                   0, 0, contraction.isUnsigned(input)};
  bool isStrided = getPacking(source.tensor.getType()) || (contraction.isFlat(wide.loops, input) &&
                                                           contraction.isFlat(depth.loops, input));
  if (isStrided && source.isInMemory) {
    factor.wideStride = getStride(contraction, input, layout, wide, 0);
    factor.depthStride = getStride(contraction, input, layout, depth, 1);
  }
  if (!isStrided || !source.isPlain)
    factor.gather = {
        std::make_shared<GatheredInput>(evaluator, contraction, input, wide.loops, depth.loops)};
  return factor;
}

Index Matmul::countSlices() const {
  // A result with a longer side than this gives threads enough to share.
  constexpr int64_t kLongestSide = 128;
  constexpr int64_t kShortestSlice = 4096;
  constexpr int64_t kMostSlices = 64;
  Index sums = batchAxis.size * m * n;
  Condition isSmall = (m <= kLongestSide) & (n <= kLongestSide) &
                      (sums <= kLongestSide * kLongestSide) & (k >= 2 * kShortestSlice);
  return select(isSmall, min(k / kShortestSlice, kMostSlices), 1);
}

Position Matmul::locateBatch(Index batch) const {
  Position loops(linalg::LinalgOp(op).getNumLoops());
  batchAxis.place(evaluator.math, batch, 1, loops);
  return loops;
}

Matmul::Block Matmul::getBlock(Index batch, const Split &depth, Index block,
                               const Kept &kept) const {
  Position loops = locateBatch(batch / slices);
  SmallVector<Index> position =
      delinearize(batch % slices * countBlocks(depth) + block, {outer.size, depth.parts});
  outer.place(evaluator.math, position[0], 1, loops);

  Index begin = depth.begin(position[1]);
  Block result = {lhs.from(0, begin), rhs.from(0, begin), output, depth.end(position[1]) - begin};
  for (auto [factor, layout] : {std::pair(&result.lhs, &lhsLayout), {&result.rhs, &rhsLayout}}) {
    factor->origin = factor->origin + layout->getOffset(loops);
    if (factor->gather) {
      factor->gather->outer = loops;
      factor->gather->depthUnit = *depth.unit.known();
    }
  }

  Output &sums = result.output;
  if (keepsSums && !kept.origin.buffer)
    return result;
  if (keepsSums)
    sums = {kept.origin, kept.rowStride, 1, false, zeroOf(b, sumType)};
  else
    sums.origin = sums.origin + resultLayout.getOffset(loops);
  if (sums.initial)
    sums.starts = equal(block, 0);
  if (slices.is(1))
    return result;

  Condition isSliced = slices > 1;
  Value zero = zeroOf(b, sumType);
  sums = {select(b, isSliced, partial + batch * m * n, sums.origin),
          select(isSliced, n, sums.rowStride), select(isSliced, 1, sums.columnStride),
          sums.starts | (isSliced & equal(block, 0)),
          sums.initial ? b.createOrFold<arith::SelectOp>(isSliced.get(b), zero, sums.initial)
                       : zero};
  return result;
}

Split Matmul::splitDepth(Index longest, int64_t least, int64_t unit) const {
  if ((k <= least).is(true))
    return {k, 1, unit};
  Index parts = ceilDiv(k, roundDown(max(longest, std::max(least, unit)), unit));
  return {k, roundUp(max(parts, 1), slices), unit};
}

Split Matmul::splitColumns(Index workers, Index leastParts, int64_t unit) const {
  Index parts = ceilDiv(roundUp(batches * leastParts, workers), batches);
  return {n, min(parts, ceilDiv(n, unit)), unit};
}

void Matmul::forEachPart(Index workers, const Split &columns, function_ref<void()> setUp,
                         function_ref<void(Index, Index, Index, const Kept &)> body) const {
  Index keptStride = getKeptStride(columns);
  Index keptSize = keepsSums ? m * keptStride : 0;
  emitGrid(b, batches * columns.parts, workers, [&](Index begin, Index end) {
    setUp();
    Address kept = keepsSums ? allocateScratch(b, sumType, keptSize) : Address();
    emitFor(b, begin, end, 1, [&](Index item) {
      SmallVector<Index> at = delinearize(item, {batches, columns.parts});
      Index first = columns.begin(at[1]);
      Index last = columns.end(at[1]);
      body(at[0], first, last, {kept + (0 - first), keptStride});
      finish(at[0], 0, m, first, last - first, *columns.unit.known(), {kept, keptStride});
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
  Index work = capped(batches * (m + kRowsPerRead) * n) * capped(k / slices * outer.size);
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
