// The `tensor` dialect. `tensor.parallel_insert_slice` is with the loop that holds it.

#include "simulator/Ops/Address.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Slice.h"
#include "simulator/Ops/Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <set>

namespace stepwell::sim {
namespace {

/// A region that gives a tensor's element from its indices.
class ElementRegion {
public:
  ElementRegion(Translator &t, Region &region)
      : point(t.slots(region.getArguments())), body(t.block(region.front())),
        value(t.cells(region.front().getTerminator()->getOperand(0))),
        isUniform(llvm::all_of(region.getArguments(), [](Value v) { return v.use_empty(); }) &&
                  llvm::all_of(region.front(), [](Operation &op) { return isPure(&op); })) {}

  /// A tensor of its elements. It need not be asked for those that `isGiven`.
  Array build(Frame &f, const Element &element, ArrayRef<int64_t> sizes,
              function_ref<bool(ArrayRef<int64_t>)> isGiven = nullptr) const {
    if (isUniform && countElements(sizes) > 0) {
      body(f);
      return Array::splat(element, sizes, f[value]);
    }
    Array result = Array::allocate(element, sizes);
    forEachPoint(sizes, [&](ArrayRef<int64_t> indices) {
      if (isGiven && isGiven(indices))
        return;
      for (auto [slot, index] : llvm::zip(point, indices))
        f.setIndex(slot.cells, index);
      body(f);
      result.store(indices, f[value]);
    });
    return result;
  }

private:
  SmallVector<Slot> point;
  Code body;
  CellSlot value;
  bool isUniform;
};

/// The slices of `whole` that a gather or a scatter names, and the tensor that lists them.
struct IndexedSlices {
  IndexedSlices(ArrayRef<int64_t> wholeSizes, const Array &indices, ArrayRef<int64_t> dimensions)
      : dimensions(dimensions), coordinates(readIntegers(indices, "an address")),
        sliceSizes(wholeSizes), listSizes(ArrayRef(indices.sizes).drop_back()) {
    if (indices.sizes.back() != std::ssize(dimensions))
      illegal("indices of " + formatShape(indices.sizes) + " cannot name " +
              Twine(dimensions.size()) + " dimensions");
    for (int64_t dimension : dimensions)
      sliceSizes[dimension] = 1;
    count = countElements(listSizes);
    listSizes.append(sliceSizes);
  }

  ArrayRef<int64_t> getCoordinates(int64_t number) const {
    return ArrayRef(coordinates).slice(number * dimensions.size(), dimensions.size());
  }
  Array inWhole(const Array &whole, int64_t number) const {
    Sizes offsets(whole.rank());
    for (auto [dimension, coordinate] : llvm::zip(dimensions, getCoordinates(number)))
      offsets[dimension] = coordinate;
    return whole.slice(offsets, sliceSizes);
  }
  /// `list` is dense.
  Array inList(Array list, int64_t number) const {
    list.offset += number * countElements(sliceSizes);
    list.sizes = sliceSizes;
    list.strides = getDenseStrides(sliceSizes);
    return list;
  }
  /// The list's sizes as a type of this rank has them: with the slices' unit sizes, or without.
  Sizes getListSizes(int64_t rank) const {
    Sizes sizes = listSizes;
    if (rank != std::ssize(sizes))
      for (int64_t dimension : llvm::reverse(dimensions))
        sizes.erase(sizes.begin() + (listSizes.size() - sliceSizes.size()) + dimension);
    return sizes;
  }

  ArrayRef<int64_t> dimensions;
  SmallVector<int64_t> coordinates;
  Sizes sliceSizes;
  Sizes listSizes;
  int64_t count;
};

} // namespace

static void translatePad(Translator &t, tensor::PadOp op) {
  emitArrayFrom(t, op.getSourceMutable(),
                [type = op.getResultType(), lowSlots = t.indices(op.getMixedLowPad()),
                 highSlots = t.indices(op.getMixedHighPad()),
                 padding = ElementRegion(t, op.getRegion())](Frame &f, const Array &source) {
                  Sizes low = f[lowSlots], high = f[highSlots], sizes = source.sizes;
                  for (auto [size, before, after] : llvm::zip(sizes, low, high))
                    if (before < 0 || after < 0 || llvm::AddOverflow(size, before, size) ||
                        llvm::AddOverflow(size, after, size))
                      illegal("cannot pad " + formatShape(source.sizes) + " by " +
                              formatIndices(low) + " and " + formatIndices(high));
                  auto isInside = [&](ArrayRef<int64_t> point) {
                    for (auto [index, first, size] : llvm::zip(point, low, source.sizes))
                      if (index < first || index >= first + size)
                        return false;
                    return true;
                  };
                  Array result = padding.build(f, source.element, sizes, isInside);
                  result.checkShape(type);
                  result.makeWritable();
                  copy(source, result.slice(low, source.sizes));
                  return result;
                });
}

static void translateConcat(Translator &t, tensor::ConcatOp op) {
  t.emit([inputs = t.slots(op.getInputs()), dimension = op.getDim(), type = op.getResultType(),
          to = t.array(op.getResult())](Frame &f) {
    const Array &first = f[inputs.front().array];
    Sizes sizes = first.sizes, offsets(sizes.size());
    for (const Slot &input : llvm::drop_begin(inputs)) {
      Sizes next = f[input.array].sizes;
      bool overflows = llvm::AddOverflow(sizes[dimension], next[dimension], sizes[dimension]);
      next[dimension] = sizes[dimension];
      if (overflows || next != sizes)
        illegal("cannot join " + formatShape(first.sizes) + " and " +
                formatShape(f[input.array].sizes) + " along dimension " + Twine(dimension));
    }
    Array result = Array::allocate(first.element, sizes);
    result.checkShape(type);
    for (const Slot &input : inputs) {
      const Array &part = f[input.array];
      copy(part, result.slice(offsets, part.sizes));
      offsets[dimension] += part.sizes[dimension];
    }
    f[to] = std::move(result);
  });
}

static void translateTensorGather(Translator &t, tensor::GatherOp op) {
  emitArrayFrom(t, op.getSourceMutable(),
                [indices = t.array(op.getIndices()), dimensions = op.getGatherDims(),
                 rank = op.getType().getRank()](Frame &f, const Array &source) {
                  IndexedSlices slices(source.sizes, f[indices], dimensions);
                  Array list = Array::allocate(source.element, slices.getListSizes(rank));
                  for (int64_t number : llvm::seq(slices.count))
                    copy(slices.inWhole(source, number), slices.inList(list, number));
                  return list;
                });
}

static void translateTensorScatter(Translator &t, tensor::ScatterOp op) {
  emitArrayFrom(t, op.getDestMutable(),
                [source = t.array(op.getSource()), indices = t.array(op.getIndices()),
                 dimensions = op.getScatterDims()](Frame &f, Array whole) {
                  IndexedSlices slices(whole.sizes, f[indices], dimensions);
                  Array list = f[source].dense();
                  if (Sizes sizes = slices.getListSizes(list.rank()); sizes != list.sizes)
                    illegal("the source is " + formatShape(list.sizes) + ", but the indices name " +
                            formatShape(sizes));
                  whole.makeWritable();
                  std::set<std::vector<int64_t>> seen;
                  for (int64_t number : llvm::seq(slices.count)) {
                    if (!seen.insert(slices.getCoordinates(number)).second)
                      illegal("the indices " + formatIndices(slices.getCoordinates(number)) +
                              " are not unique");
                    copy(slices.inList(list, number), slices.inWhole(whole, number));
                  }
                  return whole;
                });
}

static void addTensorViewRules(Rules &rules) {
  rules.add([](Translator &t, tensor::CastOp op) {
    emitArrayFrom(t, op.getSourceMutable(), [type = op.getType()](Frame &, Array array) {
      if (type.hasRank())
        array.checkShape(cast<ShapedType>(type));
      return array;
    });
  });
  rules.add([](Translator &t, tensor::BitcastOp op) {
    auto type = cast<ShapedType>(op.getType());
    emitArrayFrom(t, op.getSourceMutable(),
                  [type, element = Element::in(type)](Frame &, Array array) {
                    if (type.hasRank())
                      array.checkShape(type);
                    if (array.element.storedBits != element.storedBits)
                      return Array::fromCells(element, array.sizes, array.readAll().data());
                    array.element = element;
                    return array;
                  });
  });
  rules.add([](Translator &t, tensor::ExtractSliceOp op) {
    emitArrayFrom(t, op.getSourceMutable(),
                  [slice = Slice(t, op, op.getDroppedDims())](Frame &f, const Array &whole) {
                    return slice.of(f, whole);
                  });
  });
  rules.add([](Translator &t, tensor::ExpandShapeOp op) {
    emitExpansion(t, op.getSrcMutable(), op.getReassociationIndices(),
                  t.indices(op.getMixedOutputShape()));
  });
  rules.add([](Translator &t, tensor::CollapseShapeOp op) {
    emitArrayFrom(t, op.getSrcMutable(),
                  [groups = op.getReassociationIndices()](Frame &, const Array &array) {
                    return array.reshape(collapseSizes(array.sizes, groups));
                  });
  });
  rules.add([](Translator &t, tensor::ReshapeOp op) {
    auto type = cast<ShapedType>(op.getType());
    emitArrayFrom(t, op.getSourceMutable(),
                  [type, shape = t.array(op.getShape())](Frame &f, const Array &array) {
                    Array result = array.reshape(readIntegers(f[shape], "a size"));
                    if (type.hasRank())
                      result.checkShape(type);
                    return result;
                  });
  });
  rules.add([](Translator &t, tensor::DimOp op) {
    emitDimension(t, op.getSource(), op.getIndex(), op.getResult());
  });
  rules.add([](Translator &t, tensor::RankOp op) { emitRank(t, op.getTensor(), op.getResult()); });
}

static void addNewTensorRules(Rules &rules) {
  rules.add([](Translator &t, tensor::EmptyOp op) {
    t.emit([element = Element::in(op.getType()), to = t.array(op.getResult()),
            sizes = t.sizes(op.getType(), op.getDynamicSizes())](Frame &f) {
      f[to] = Array::empty(element, f[sizes]);
    });
  });
  rules.add([](Translator &t, tensor::SplatOp op) {
    t.emit([element = Element::in(op.getType()), value = t.cells(op.getInput()),
            sizes = t.sizes(op.getType(), op.getDynamicSizes()), to = t.array(op.getResult())](
               Frame &f) { f[to] = Array::splat(element, f[sizes], f[value]); });
  });
  rules.add([](Translator &t, tensor::FromElementsOp op) {
    t.emit([element = Element::in(op.getType()), parts = t.slots(op.getElements()),
            sizes = op.getType().getShape(), to = t.array(op.getResult())](Frame &f) {
      Array result = Array::allocate(element, sizes);
      for (auto [position, part] : llvm::enumerate(parts))
        result.write(position, 1, 1, f[part.cells]);
      f[to] = std::move(result);
    });
  });
  rules.add([](Translator &t, tensor::GenerateOp op) {
    t.emit([element = Element::in(op.getType()), body = ElementRegion(t, op.getBody()),
            sizes = t.sizes(op.getType(), op.getDynamicExtents()),
            to = t.array(op.getResult())](Frame &f) { f[to] = body.build(f, element, f[sizes]); });
  });
  rules.add(translatePad);
  rules.add(translateConcat);
  rules.add(translateTensorGather);
}

void addTensorRules(Rules &rules) {
  addTensorViewRules(rules);
  addNewTensorRules(rules);
  rules.add([](Translator &t, tensor::ExtractOp op) {
    emitLoad(t, Address(t, op.getTensor(), op.getIndices()), op.getResult());
  });
  rules.add([](Translator &t, tensor::InsertOp op) {
    emitArrayFrom(
        t, op.getDestMutable(),
        [value = t.cells(op.getScalar()), at = t.indices(op.getIndices())](Frame &f, Array whole) {
          whole.makeWritable();
          whole.store(f[at], f[value]);
          return whole;
        });
  });
  rules.add([](Translator &t, tensor::InsertSliceOp op) {
    emitArrayFrom(t, op.getDestMutable(),
                  [part = t.array(op.getSource()),
                   slice = Slice(t, op, op.getDroppedDims())](Frame &f, Array whole) {
                    whole.makeWritable();
                    copy(f[part], slice.of(f, whole));
                    return whole;
                  });
  });
  rules.add(translateTensorScatter);
}

} // namespace stepwell::sim
