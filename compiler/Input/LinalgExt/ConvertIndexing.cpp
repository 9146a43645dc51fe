// Gathers and scatters. Both pair a tensor of [batches..., slice...] with slices of a whole one,
// which start where a tensor of [batches..., coordinates] says. A mask may switch some off.

#include "compiler/Input/LinalgExt/Conversion.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace stepwell::linalg_ext {
namespace {

class Slices {
public:
  Slices(Conversion &c, ArrayRef<int64_t> dimensionMap) : c(c), b(c.b), order(dimensionMap) {}

  LogicalResult check(Value pieces, Value whole) {
    indices = c.inputs[1];
    mask = c.inputs.size() > 2 ? c.inputs[2] : Value();
    rank = getType(whole).getRank();
    int64_t depth = std::ssize(order);
    int64_t indicesRank = getType(indices).getRank();
    if (failed(c.expectIndices(indices)))
      return failure();
    if (depth == 0 || depth > rank || !isPermutationVector(order))
      return c.op->emitOpError() << "needs a `dimension_map` that permutes the first dimensions of "
                                 << whole.getType();

    // A single coordinate needs no dimension of its own.
    hasCoordinates = depth > 1 || getType(pieces).getRank() != indicesRank + rank - depth;
    // Unless the ranks say so, slices overlap the dimensions that the coordinates name.
    batches = indicesRank - hasCoordinates;
    sliceRank = getType(pieces).getRank() - batches;
    if (batches < 0 || sliceRank < rank - depth || sliceRank > rank ||
        getElementTypeOrSelf(pieces) != getElementTypeOrSelf(whole))
      return c.op->emitOpError() << "cannot pair " << pieces.getType() << " with slices of "
                                 << whole.getType() << " at " << indices.getType();
    if (mask &&
        (getType(mask).getRank() != batches || !getElementTypeOrSelf(mask).isSignlessInteger()))
      return c.op->emitOpError() << "needs a mask of one integer for each index, not "
                                 << mask.getType();
    if (hasCoordinates)
      c.expectSize(indices, batches, depth);
    for (int64_t i : llvm::seq(batches))
      for (Value operand : ArrayRef(c.inputs).drop_front())
        c.expectSize(operand, i, sizeOf(b, pieces, i));
    return success();
  }

  /// Where the slice of `batch` starts.
  SmallVector<Index> getStart(ArrayRef<Value> batch) {
    SmallVector<Index> start(rank);
    for (auto [i, dimension] : llvm::enumerate(order)) {
      Values position(batch);
      if (hasCoordinates)
        position.push_back(Index(i).get(b));
      Value index = tensor::ExtractOp::create(b, indices, position);
      start[dimension] = {b, c.castIndex(index, b.getIndexType())};
    }
    return start;
  }

  Condition isOn(ArrayRef<Value> batch) {
    if (!mask)
      return true;
    Value element = tensor::ExtractOp::create(b, mask, batch);
    return ~equal({b, c.castIndex(element, b.getIndexType())}, 0);
  }

  int64_t rank = 0;
  int64_t batches = 0;
  int64_t sliceRank = 0;

private:
  Conversion &c;
  Emitter &b;
  ArrayRef<int64_t> order;
  Value indices;
  Value mask;
  bool hasCoordinates = false;
};

} // namespace

FailureOr<Values> convertGather(Conversion &c, ArrayRef<int64_t> dimensionMap) {
  Emitter &b = c.b;
  Slices slices(c, dimensionMap);
  if (failed(c.expectTensors(2, 3, 1)) || failed(slices.check(c.outputs[0], c.inputs[0])))
    return failure();
  Type element = getElementTypeOrSelf(c.outputs[0]);
  if (c.body && failed(c.expectRegion({element, element}, element)))
    return failure();

  return c.map({}, c.outputs, [&](ArrayRef<Value> position, ValueRange old) {
    ArrayRef<Value> batch = position.take_front(slices.batches);
    auto fetch = [&]() -> Values {
      SmallVector<Index> at = slices.getStart(batch);
      for (auto [index, offset] :
           llvm::zip(llvm::reverse(at), llvm::reverse(position.drop_front(slices.batches))))
        index = index + Index(b, offset);
      Value found = tensor::ExtractOp::create(
          b, c.inputs[0], llvm::map_to_vector(at, [&](Index index) { return index.get(b); }));
      return {c.body ? c.call({found, old[0]}) : found};
    };
    return emitIf(b, slices.isOn(batch), fetch, old);
  });
}

/// One slice after another, so that those at one place combine in order.
FailureOr<Values> convertScatter(Conversion &c, ArrayRef<int64_t> dimensionMap) {
  Emitter &b = c.b;
  Slices slices(c, dimensionMap);
  if (failed(c.expectTensors(2, 3, 1)) || failed(slices.check(c.inputs[0], c.outputs[0])))
    return failure();
  Value updates = c.inputs[0];
  Type element = getElementTypeOrSelf(updates);
  if (failed(c.expectRegion({element, element}, element)))
    return failure();

  SmallVector<Index> sizes = sizesOf(b, updates);
  SmallVector<Index> batchSizes(ArrayRef(sizes).take_front(slices.batches));
  SmallVector<Index> extent(slices.rank - slices.sliceRank, 1);
  llvm::append_range(extent, ArrayRef(sizes).drop_front(slices.batches));
  Index count = product(batchSizes);
  return emitFor(b, 0, count, 1, c.outputs, [&](Index number, ValueRange whole) {
    Values batch;
    for (Index coordinate : delinearize(number, batchSizes))
      batch.push_back(coordinate.get(b));
    auto update = [&]() -> Values {
      Window window(b, slices.getStart(batch), extent);
      Values combined =
          c.map({}, window.extract(whole[0]), [&](ArrayRef<Value> position, ValueRange old) {
            Values at = batch;
            llvm::append_range(at, position.take_back(slices.sliceRank));
            return Values{c.call({tensor::ExtractOp::create(b, updates, at), old[0]})};
          });
      return {window.insert(combined[0], whole[0])};
    };
    return emitIf(b, slices.isOn(batch), update, whole);
  });
}

} // namespace stepwell::linalg_ext
