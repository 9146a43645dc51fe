#include "compiler/Codegen/Common/Evaluator.h"

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Sizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace stepwell {

static bool isArgument(Value tensor) { return tensor.getDefiningOp<bufferization::ToTensorOp>(); }

/// Whether the op's elements are those of its first operand, found by arithmetic on positions.
static bool isView(Operation *op) { return isReshape(op) || isa<tensor::ExtractSliceOp>(op); }

static OpOperand &getDestination(Value result) {
  return *result.getDefiningOp<DestinationStyleOpInterface>().getTiedOpOperand(
      cast<OpResult>(result));
}

Value spread(Emitter &b, Value value, int64_t lanes) {
  return lanes == 1 || isa<VectorType>(value.getType()) ? value : repeat(b, value, lanes);
}

void eraseComputation(sw::KernelOp kernel) {
  auto isTensor = llvm::IsaPred<TensorType>;
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(kernel.front())))
    if (llvm::any_of(op.getOperandTypes(), isTensor) || llvm::any_of(op.getResultTypes(), isTensor))
      op.erase();
  kernel.removeScheduleAttr();
}

Evaluator::Evaluator(Emitter &b, sw::KernelOp kernel) : b(b), math(b), root(getRootOp(kernel)) {
  SmallVector<Value> tensors;
  for (Operation &op : kernel.front())
    for (Value result : op.getResults())
      if (isa<TensorType>(result.getType()))
        tensors.push_back(result);
  for (Value tensor : tensors) {
    sizes[tensor] = deriveSizes(b, tensor);
    if (Value buffer = getBuffer(tensor)) {
      sw::PackedAttr packing = getPacking(buffer.getType());
      memory[tensor] =
          viewFlat(b, buffer, packing ? packing.getStorageSize() : product(sizes[tensor]));
    }
  }
  for (auto op : kernel.getOps<linalg::LinalgOp>())
    loopSizes[op] = stepwell::getLoopSizes(
        op, [&](Value tensor, int64_t dimension) { return getSizes(tensor)[dimension]; });
}

Value Evaluator::read(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  return spread(b, evaluate(tensor, position, lanes), lanes.count);
}

Value Evaluator::load(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  sw::PackedAttr packing = getPacking(tensor.getType());
  Coordinate offset = packing
                          ? math.apply(packing.getAffineMap().getResult(0), position, lanes.count)
                          : math.flatten(position, getSizes(tensor), lanes.count);
  return loadAt(math, b, memory.at(tensor), offset, lanes);
}

void Evaluator::store(Value tensor, ArrayRef<Coordinate> position, Value value, Lanes lanes) {
  streamAt(math, b, value, memory.at(tensor), math.flatten(position, getSizes(tensor), lanes.count),
           lanes, streamsResults);
}

Value Evaluator::lookUp(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  SmallVector<Computed, 0> &known = computed[tensor];
  llvm::erase_if(known, [&](const Computed &old) { return !isInScope(b, old.block); });
  for (const Computed &old : known)
    if (isSame(old.position, position) &&
        (isUniform(position) ||
         (old.lanes.count == lanes.count && (!old.lanes.mask || old.lanes.mask == lanes.mask))))
      return old.value;
  return nullptr;
}

void Evaluator::remember(Value tensor, ArrayRef<Coordinate> position, Lanes lanes, Value value) {
  computed[tensor].push_back({Position(position), lanes, value, b.getInsertionBlock()});
}

Value Evaluator::evaluate(Value tensor, ArrayRef<Coordinate> wanted, Lanes lanes) {
  if (tensor == given.first)
    return given.second;
  Position position(wanted);
  for (auto [coordinate, size] : llvm::zip_equal(position, getSizes(tensor)))
    if (size.is(1))
      coordinate = 0;
    else if (lanes.count == 1 && !coordinate.isUniform())
      coordinate = coordinate.getFirst();
  if (isUniform(position))
    lanes = {};

  Value value = lookUp(tensor, position, lanes);
  if (!value && reducer)
    value = reducer->readKeptRow(tensor, position, lanes);
  if (!value) {
    value = compute(tensor, position, lanes);
    remember(tensor, position, lanes, value);
  }
  return value;
}

Value Evaluator::compute(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  Operation *op = tensor.getDefiningOp();
  if (isArgument(tensor))
    return load(tensor, position, lanes);
  if (isView(op))
    return evaluate(op->getOperand(0), getSourcePosition(op, position, lanes.count), lanes);
  if (auto fill = dyn_cast<linalg::FillOp>(op))
    return fill.value();
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return computePad(pad, position, lanes);
  if (isa<tensor::EmptyOp>(op))
    return zeroOf(b, getElementTypeOrSelf(tensor));
  return computeGeneric(cast<OpResult>(tensor), position, lanes);
}

Position Evaluator::getLoops(OpOperand &operand, ArrayRef<Coordinate> position) const {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  Position loops(op.getNumLoops(), Coordinate::unknown());
  for (auto [index, coordinate] :
       llvm::zip_equal(op.getMatchingIndexingMap(&operand).getResults(), position))
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      loops[loop.getPosition()] = coordinate;
  for (auto [loop, size] : llvm::zip_equal(loops, getLoopSizes(op)))
    if (size.is(1))
      loop = 0;
  return loops;
}

Position Evaluator::getPosition(OpOperand &operand, ArrayRef<Coordinate> loops, int64_t lanes) {
  AffineMap map = cast<linalg::LinalgOp>(operand.getOwner()).getMatchingIndexingMap(&operand);
  return Position(llvm::map_range(
      map.getResults(), [&](AffineExpr index) { return math.apply(index, loops, lanes); }));
}

Values Evaluator::evaluateInputs(linalg::GenericOp op, ArrayRef<Coordinate> loops, Lanes lanes) {
  Values inputs;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!op.payloadUsesValueFromOperand(input))
      inputs.push_back(nullptr);
    else if (op.isScalar(input))
      inputs.push_back(input->get());
    else
      inputs.push_back(evaluate(input->get(), getPosition(*input, loops, lanes.count), lanes));
  }
  return inputs;
}

Values Evaluator::evaluateDestinations(linalg::GenericOp op, ArrayRef<Coordinate> loops,
                                       Lanes lanes) {
  Values values;
  for (OpOperand &init : op.getDpsInitsMutable())
    values.push_back(readsDestination(init)
                         ? evaluate(init.get(), getPosition(init, loops, lanes.count), lanes)
                         : nullptr);
  return values;
}

Value Evaluator::computeGeneric(OpResult result, ArrayRef<Coordinate> position, Lanes lanes) {
  auto op = cast<linalg::GenericOp>(result.getOwner());
  Position loops = getLoops(getDestination(result), position);
  Values values = evaluateDestinations(op, loops, lanes);
  if (isKnown(loops)) {
    Values arguments = evaluateInputs(op, loops, lanes);
    arguments.append(values);
    values = runBody(*this, op, loops, arguments, lanes);
  } else {
    values = reducer->reduce(op, loops, values, lanes);
  }
  for (auto [other, value] : llvm::zip_equal(op.getResults(), values))
    if (other != result)
      remember(other, getPosition(getDestination(other), loops, lanes.count), lanes, value);
  return values[result.getResultNumber()];
}

Value Evaluator::computePad(tensor::PadOp pad, ArrayRef<Coordinate> position, Lanes lanes) {
  Value source = pad.getSource();
  Position inside(position);
  Condition isKept = true;
  Condition isReadable = true;
  Value mask;
  for (auto [coordinate, size, before, after] :
       llvm::zip_equal(inside, getSizes(source), pad.getMixedLowPad(), pad.getMixedHighPad())) {
    Index low(b, before);
    if (low.is(0) && Index(b, after).is(0))
      continue;
    coordinate = math.add(coordinate, math.multiply(low, -1, 1), lanes.count);
    if (coordinate.isUniform()) {
      Index at = coordinate.getFirst();
      Condition isInside = isBelow(b, at, size);
      if (clampsPads && (size > 0).is(true)) {
        coordinate = select(isInside, at, 0);
        isKept = isKept & isInside;
      } else {
        isReadable = isReadable & isInside;
      }
    } else if (Value own = maskBelow(math, b, coordinate, size, lanes.count)) {
      mask = intersect(b, mask, own);
    }
  }

  Value padding = spread(b, pad.getConstantPaddingValue(), lanes.count);
  Lanes innerLanes = {lanes.count, intersect(b, lanes.mask, mask)};
  // A masked load needs no lane to be inside, unless all read one element.
  bool isMaskedLoad = isArgument(source) &&
                      !llvm::any_of(getSizes(source), [](Index size) { return size.is(0); }) &&
                      !math.flatten(inside, getSizes(source), lanes.count).isUniform();
  if (mask && !isMaskedLoad)
    isReadable = isReadable & isAnySet(b, innerLanes.mask);
  auto readInside = [&] {
    Value value = read(source, inside, innerLanes);
    return Values{mask ? b.createOrFold<arith::SelectOp>(mask, value, padding) : value};
  };
  Value value = emitIf(b, isReadable, readInside, padding).front();
  return isKept.is(true) ? value : b.createOrFold<arith::SelectOp>(isKept.get(b), value, padding);
}

Position Evaluator::reshape(Value from, Value to, Operation *view, ArrayRef<Coordinate> position,
                            int64_t lanes) {
  if (isa<tensor::CastOp>(view))
    return Position(position);
  auto expand = dyn_cast<tensor::ExpandShapeOp>(view);
  auto groups = expand ? expand.getReassociationIndices()
                       : cast<tensor::CollapseShapeOp>(view).getReassociationIndices();
  bool splits = (to == view->getResult(0)) == static_cast<bool>(expand);
  Position result;
  for (auto [i, group] : llvm::enumerate(groups)) {
    ArrayRef<Index> parts = getSizes(splits ? to : from).slice(group.front(), group.size());
    if (splits)
      result.append(math.split(position[i], parts, lanes));
    else
      result.push_back(math.flatten(position.slice(group.front(), group.size()), parts, lanes));
  }
  // A tensor of rank 0 has no groups.
  result.resize(getSizes(to).size());
  return result;
}

Position Evaluator::getPositionInWhole(OffsetSizeAndStrideOpInterface slice,
                                       const llvm::SmallBitVector &dropped, Value whole,
                                       ArrayRef<Coordinate> position, int64_t lanes) {
  Position result;
  for (auto [i, givenOffset, count, givenStride] :
       llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(), slice.getMixedStrides())) {
    Coordinate coordinate = dropped[i] ? Coordinate(0) : position.consume_front();
    Index offset(b, givenOffset);
    Index stride(b, givenStride);
    if (!offset.is(0) || !stride.is(1) || !Index(b, count).isSameAs(getSizes(whole)[i]))
      coordinate = math.add(math.multiply(coordinate, stride, lanes), offset, lanes);
    result.push_back(coordinate);
  }
  return result;
}

Position Evaluator::getSourcePosition(Operation *view, ArrayRef<Coordinate> position,
                                      int64_t lanes) {
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view))
    return getPositionInWhole(slice, slice.getDroppedDims(), slice.getSource(), position, lanes);
  return reshape(view->getResult(0), view->getOperand(0), view, position, lanes);
}

void Evaluator::storeResults(ArrayRef<Coordinate> position, Lanes lanes) {
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(root))
    return store(insert,
                 getPositionInWhole(insert, insert.getDroppedDims(), insert, position, lanes.count),
                 evaluate(insert.getSource(), position, lanes), lanes);

  std::vector<Position> positions = {Position(position)};
  for (Value other : root->getResults().drop_front())
    positions.push_back(getPosition(getDestination(other),
                                    getLoops(getDestination(root->getResult(0)), position),
                                    lanes.count));
  // All before any is stored, since they may read their destinations.
  Values values;
  for (auto [result, at] : llvm::zip_equal(root->getResults(), positions))
    values.push_back(evaluate(result, at, lanes));
  for (auto [result, at, value] : llvm::zip_equal(root->getResults(), positions, values))
    store(result, at, value, lanes);
}

void Evaluator::finish(Value tensor, ArrayRef<Coordinate> start, Value value, Lanes lanes) {
  given = {tensor, value};
  Position position(start);
  // Fusion lets each element reach one element of the results, so any path will do.
  while (tensor.getDefiningOp() != root) {
    OpOperand &use = *tensor.use_begin();
    Operation *user = use.getOwner();
    if (isa<tensor::InsertSliceOp>(user))
      break;
    Value next = user->getResult(0);
    if (user != root)
      next = *llvm::find_if(user->getResults(), [](Value result) { return !result.use_empty(); });
    position = isView(user)
                   ? reshape(tensor, next, user, position, lanes.count)
                   : getPosition(getDestination(next), getLoops(use, position), lanes.count);
    tensor = next;
  }
  storeResults(position, lanes);
  given = {};
}

void Evaluator::visit(Value tensor, ArrayRef<Coordinate> position, int64_t lanes, Visitor visitor) {
  std::vector<std::pair<Value, Position>> seen;
  std::function<void(Value, Position)> step = [&](Value at, Position where) {
    for (auto [coordinate, size] : llvm::zip_equal(where, getSizes(at)))
      if (size.is(1))
        coordinate = 0;
    if (llvm::any_of(seen, [&](auto &old) { return old.first == at && isSame(old.second, where); }))
      return;
    seen.emplace_back(at, where);
    if (!visitor(at, where))
      return;
    Operation *op = at.getDefiningOp();
    if (isView(op))
      return step(op->getOperand(0), getSourcePosition(op, where, lanes));
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic || (reducer && reducer->isStaged(op)))
      return;
    Position loops = getLoops(getDestination(at), where);
    for (OpOperand &operand : op->getOpOperands())
      if (!generic.isScalar(&operand) && generic.payloadUsesValueFromOperand(&operand))
        step(operand.get(), getPosition(operand, loops, lanes));
  };
  step(tensor, Position(position));
}

void Evaluator::hoist(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  visit(tensor, position, lanes.count, [&](Value at, ArrayRef<Coordinate> where) {
    if (isKnown(where))
      evaluate(at, where, lanes);
    return !isKnown(where);
  });
}

void Evaluator::reduceRows(Value tensor, ArrayRef<Position> rows, Lanes lanes) {
  if (rows.size() < 2)
    return;
  llvm::MapVector<Value, std::vector<Position>> wanted;
  for (const Position &row : rows)
    visit(tensor, row, lanes.count, [&](Value at, ArrayRef<Coordinate> where) {
      Operation *op = at.getDefiningOp();
      if (isReduction(op) && op->getNumResults() == 1 && isKnown(where) && !isUniform(where) &&
          !lookUp(at, where, lanes))
        wanted[at].emplace_back(where);
      return !isReduction(op);
    });
  for (auto &[result, positions] : wanted) {
    auto op = result.getDefiningOp<linalg::GenericOp>();
    std::vector<Position> loops;
    Values initial;
    for (const Position &position : positions) {
      loops.push_back(getLoops(getDestination(result), position));
      initial.append(evaluateDestinations(op, loops.back(), lanes));
    }
    for (auto [position, value] :
         llvm::zip(positions, reducer->reduceTogether(op, loops, initial, lanes)))
      remember(result, position, lanes, value);
  }
}

void Evaluator::preloadSquares(Value tensor, ArrayRef<Position> rows, Lanes lanes,
                               bool prefetches) {
  int64_t side = std::ssize(rows);
  if (lanes.mask || side < 2 || !llvm::isPowerOf2_64(side) || lanes.count % side != 0)
    return;
  std::vector<std::vector<std::pair<Value, Position>>> reads;
  for (const Position &row : rows)
    visit(tensor, row, lanes.count,
          [&, &list = reads.emplace_back()](Value at, ArrayRef<Coordinate> where) {
            if (isArgument(at) && isKnown(where))
              list.emplace_back(at, where);
            return true;
          });
  if (!llvm::all_equal(llvm::map_range(reads, [](auto &list) { return list.size(); })))
    return;

  for (size_t i : llvm::seq(reads.front().size())) {
    Value source = reads.front()[i].first;
    auto getOffset = [&](int64_t row) {
      return math.flatten(reads[row][i].second, getSizes(source), lanes.count);
    };
    Coordinate corner = getOffset(0);
    if (!corner.isLinear() || corner.isUniform() || corner.getStep().is(1) ||
        !llvm::all_of(llvm::seq(side), [&](int64_t row) {
          Coordinate offset = getOffset(row);
          return reads[row][i].first == source && offset.isLinear() &&
                 offset.withStep(corner.getStep()).isSameAs(math.add(corner, row, lanes.count));
        }))
      continue;
    SmallVector<Values> pieces(side);
    Index first = corner.getFirst();
    for (int64_t lane = 0; lane < lanes.count; lane += side) {
      Values square;
      for (int64_t column : llvm::seq(lane, lane + side)) {
        Address from = memory.at(source) + (first + corner.getStep() * column);
        if (prefetches)
          prefetch(b, from + corner.getStep() * lanes.count, Cache::L2);
        square.push_back(loadVector(b, from, side));
      }
      for (auto [row, piece] : llvm::zip_equal(pieces, transpose(b, square)))
        row.push_back(piece);
    }
    for (int64_t row : llvm::seq(side))
      remember(source, reads[row][i].second, lanes, concatenate(b, pieces[row]));
  }
}

} // namespace stepwell
