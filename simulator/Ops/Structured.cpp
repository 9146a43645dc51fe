// Runs any structured op from its indexing maps and its body. The body computes many points of one
// loop at once, where that changes the order in which no element of a result is updated.

#include "simulator/Ops/Structured.h"

namespace stepwell::sim {

LoopOperand::LoopOperand(Array operand, const AffineFunction &map, ArrayRef<int64_t> loops)
    : array(std::move(operand)), start(array.offset), steps(loops.size()) {
  for (auto [dimension, index] : llvm::enumerate(map.results)) {
    if (!index.isLinear)
      continue;
    __int128 least = index.constant;
    __int128 most = index.constant;
    for (size_t loop = 0; loop < loops.size(); ++loop)
      (index.factors[loop] < 0 ? least : most) += __int128{index.factors[loop]} * (loops[loop] - 1);
    if (least < 0 || most >= array.sizes[dimension])
      illegal("index " + Twine(static_cast<int64_t>(least < 0 ? least : most)) +
              " is out of bounds for dimension " + Twine(dimension) + " of an operand of sizes " +
              formatIndices(array.sizes));
    start += index.constant * array.strides[dimension];
    for (size_t loop = 0; loop < loops.size(); ++loop)
      steps[loop] += loops[loop] == 1 ? 0 : index.factors[loop] * array.strides[dimension];
  }
}

Sizes findLoopSizes(ArrayRef<AffineMap> maps, ArrayRef<const Array *> operands) {
  Sizes loops(maps.empty() ? 0 : maps.front().getNumDims(), -1);
  for (auto [number, map, operand] : llvm::enumerate(maps, operands)) {
    if (map.getNumResults() != operand->rank())
      illegal("operand " + Twine(number) + " has rank " + Twine(operand->rank()));
    for (auto [index, size] : llvm::zip_equal(map.getResults(), operand->sizes)) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      int64_t &known = loops[loop.getPosition()];
      if (known >= 0 && known != size)
        illegal("loop " + Twine(loop.getPosition()) + " has size " + Twine(known) +
                ", but operand " + Twine(number) + " of sizes " + formatIndices(operand->sizes) +
                " gives it " + Twine(size));
      known = size;
    }
  }
  if (llvm::is_contained(loops, -1))
    unsupported("no operand gives the size of one of the loops");
  return loops;
}

namespace {

class StructuredOp {
public:
  StructuredOp(Translator &t, linalg::LinalgOp op)
      : maps(op.getIndexingMapsArray()), inputCount(op.getNumDpsInputs()),
        contraction(matchContraction(op)) {
    Block &block = *op.getBlock();
    bool isWide = Translator::canRunInLanes(block);
    for (OpOperand &use : op->getOpOperands()) {
      Operand &operand = operands.emplace_back(maps[use.getOperandNumber()]);
      operand.source = op.isDpsInit(&use) ? t.consumed(use) : t.slot(use.get());
      operand.element = Element::of(op.getMatchingBlockArgument(&use).getType());
      operand.isRead = op.payloadUsesValueFromOperand(&use);
      operand.isTensor = isa<TensorType>(use.get().getType());
      if (isa<VectorType>(use.get().getType()) && op.getMatchingIndexingMap(&use).getNumResults())
        unsupported("its operands must be tensors, memrefs or scalars");
    }
    isCopy = op.hasPureBufferSemantics() && inputCount == 1 && operands.size() == 2 &&
             maps[0] == maps[1] && llvm::hasSingleElement(block) &&
             block.front().getOperand(0) == block.getArgument(0);
    results = t.slots(op->getResults());
    body = isWide ? t.lanewise(block, prologue) : t.block(block);

    auto find = [&](Value value) { return isWide ? t.inLanes(value) : t.cells(value); };
    for (auto [operand, argument] : llvm::zip_equal(operands, block.getArguments()))
      operand.argument = find(argument);
    for (auto [operand, value] : llvm::zip_equal(llvm::drop_begin(operands, inputCount),
                                                 block.getTerminator()->getOperands()))
      operand.yielded = find(value);
    block.walk([&](linalg::IndexOp index) {
      if (index->getParentOfType<linalg::LinalgOp>() == op)
        indices.emplace_back(index.getDim(), find(index));
    });
    for (unsigned loop = 0; isWide && loop < op.getNumLoops(); ++loop)
      if (llvm::all_of(ArrayRef(maps).drop_front(inputCount), [&](AffineMap map) {
            return llvm::is_contained(map.getResults(), getAffineDimExpr(loop, op.getContext()));
          }))
        freeLoops.push_back(loop);
  }

  void operator()(Frame &frame) const {
    SmallVector<Array, 4> arrays;
    for (const Operand &operand : operands)
      arrays.push_back(operand.source.isArray
                           ? frame.take(operand.source.array)
                           : Array::fromCells(operand.element, {}, frame[operand.source.cells]));
    Sizes loops =
        findLoopSizes(maps, llvm::to_vector(llvm::make_pointer_range(std::as_const(arrays))));
    if (int64_t points = countElements(loops); points > 0) {
      SmallVector<LoopOperand, 3> views;
      for (auto [i, array] : llvm::enumerate(arrays)) {
        if (i >= inputCount && operands[i].isTensor)
          prepareResult(i, array);
        views.emplace_back(array, operands[i].map, loops);
      }
      frame.machine.points += points;
      if (contraction)
        contraction(frame.machine, loops, views);
      else if (!copiesOntoItself(arrays))
        runBody(frame, loops, views);
    }
    const Slot *result = results.begin();
    for (size_t i = inputCount; i < operands.size(); ++i)
      if (operands[i].isTensor)
        frame[(result++)->array] = std::move(arrays[i]);
  }

private:
  struct Operand {
    explicit Operand(AffineMap map) : map(map), isLinear(this->map.isLinear()) {}

    AffineFunction map;
    bool isLinear;
    bool isRead = false;
    bool isTensor = false;
    Slot source;
    Element element;
    CellSlot argument;
    CellSlot yielded;
  };

  /// Bufferization leaves such copies, which are no writes for parallel iterations to overlap in.
  bool copiesOntoItself(ArrayRef<Array> arrays) const {
    auto place = [](const Array &a) { return std::tie(a.buffer, a.origin, a.offset, a.strides); };
    return isCopy && place(arrays[0]) == place(arrays[1]);
  }

  void prepareResult(size_t i, Array &array) const {
    bool isShared = array.buffer->UseCount() > 1 || !array.isDense();
    if (isShared && !operands[i].isRead && maps[i].isProjectedPermutation())
      array = Array::allocate(array.element, array.sizes);
    array.makeWritable();
  }

  /// The innermost free loop that fills a good many lanes, or else the longest. -1 if none is free.
  int chooseLoop(ArrayRef<int64_t> loops) const {
    constexpr int64_t kEnough = 16;
    int best = -1;
    for (int loop : freeLoops)
      if (best < 0 || loops[loop] >= std::min(loops[best], kEnough))
        best = loop;
    return best;
  }

  /// Reads or writes an operand's elements at `frame.lanes` points, from `point` on along `loop`.
  template <typename Access>
  static void access(const Operand &operand, const LoopOperand &view, Sizes &point, int loop,
                     int64_t lanes, Cell *cells, Access move) {
    if (operand.isLinear) {
      int64_t position = view.start;
      for (size_t i = 0; i < point.size(); ++i)
        position += point[i] * view.steps[i];
      return (view.array.*move)(position, loop < 0 ? 0 : view.steps[loop], lanes, cells);
    }
    Sizes at = point;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      if (loop >= 0)
        at[loop] = point[loop] + lane;
      (view.array.*move)(view.array.locate(operand.map(at)), 1, 1,
                         cells + lane * operand.element.cells);
    }
  }

  void runBody(Frame &frame, ArrayRef<int64_t> loops, ArrayRef<LoopOperand> views) const {
    int loop = chooseLoop(loops);
    Sizes outer(loops);
    int64_t length = loop < 0 ? 1 : std::exchange(outer[loop], 1);
    frame.lanes = std::min<int64_t>(length, Translator::kMostLanes);
    prologue(frame);
    Sizes point(loops.size());
    for (int64_t first = 0; first < length; first += Translator::kMostLanes) {
      int64_t lanes = std::min<int64_t>(length - first, Translator::kMostLanes);
      do {
        if (loop >= 0)
          point[loop] = first;
        for (auto [operand, view] : llvm::zip_equal(operands, views))
          if (operand.isRead)
            access(operand, view, point, loop, lanes, frame[operand.argument], &Array::read);
        for (auto [dimension, slot] : indices)
          for (int64_t lane = 0; lane < lanes; ++lane)
            frame[slot][lane] = {
                static_cast<uint64_t>(point[dimension] + (dimension == loop ? lane : 0))};
        frame.lanes = lanes;
        body(frame);
        for (size_t i = inputCount; i < operands.size(); ++i)
          access(operands[i], views[i], point, loop, lanes, frame[operands[i].yielded],
                 &Array::write);
      } while (advance(point, outer));
    }
  }

  SmallVector<AffineMap> maps;
  size_t inputCount;
  Contraction contraction;
  bool isCopy = false;
  std::vector<Operand> operands;
  SmallVector<Slot> results;
  Code prologue;
  Code body;
  SmallVector<std::pair<int, CellSlot>> indices;
  /// Those that index every result by themselves.
  SmallVector<int> freeLoops;
};

} // namespace

void translateStructured(Translator &t, linalg::LinalgOp op) {
  if (op.getBlock()->getNumArguments() != op->getNumOperands() ||
      llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) { return map.getNumSymbols(); }))
    unsupported("its body must take every operand, and its maps may have no symbols");
  t.emit(StructuredOp(t, op));
}

} // namespace stepwell::sim
