// The `linalg` dialect. Structured.cpp runs every op that has indexing maps and a body.

#include "compiler/Input/Iree/AmdAieOps.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Structured.h"

namespace stepwell::sim {

/// Gives a destination-style op's one result: `value` itself on tensors, or a copy in its memref.
static std::function<void(Frame &, Array)> makeDelivery(Translator &t, Operation *op,
                                                        Value destination) {
  if (op->getNumResults() == 0)
    return [to = t.array(destination)](Frame &f, const Array &value) { copy(value, f[to]); };
  return [like = t.array(destination), to = t.array(op->getResult(0))](Frame &f, Array value) {
    if (value.sizes != f[like].sizes)
      illegal("the result has sizes " + formatIndices(value.sizes) + ", but its destination " +
              formatIndices(f[like].sizes));
    f[to] = std::move(value);
  };
}

static void translateFill(Translator &t, linalg::FillOp op) {
  Value destination = op.getOutputs().front();
  if (op.value().getType() != getElementTypeOrSelf(destination))
    return translateStructured(t, op);
  t.emit([value = t.cells(op.value()), like = t.array(destination),
          deliver = makeDelivery(t, op, destination)](Frame &f) {
    deliver(f, Array::splat(f[like].element, f[like].sizes, f[value]));
  });
}

static void normalize(Machine &machine, const Element &element, MutableArrayRef<Cell> row) {
  double largest = -HUGE_VAL;
  bool isUndefined = false;
  std::vector<double> values;
  for (Cell cell : row) {
    largest = std::max(largest, values.emplace_back(element.toDouble(cell.bits)));
    isUndefined |= cell.undefined != 0;
  }
  double sum = 0;
  for (double value : values)
    sum += std::exp(value - largest);
  for (auto [cell, value] : llvm::zip_equal(row, values)) {
    double share = std::exp(value - largest) / sum;
    // Rounding the difference costs the exponential as many epsilons as the difference is large.
    double error = share * (8 + std::sqrt(row.size()) + std::min(largest - value, 1000.0));
    cell = isUndefined         ? element.undefinedCell()
           : machine.isNoisy() ? Cell{machine.roundWithNoise(share, element, error)}
                               : Cell{element.fromDouble(share)};
  }
}

static void translateSoftmax(Translator &t, linalg::SoftmaxOp op) {
  Element element = Element::in(op.getInput().getType());
  if (!element.codec || element.cells != 1 || element.type != getElementTypeOrSelf(op.getOutput()))
    unsupported("its input and its output must be of one float type");
  t.emit([from = t.array(op.getInput()), dimension = op.getDimension(), element,
          deliver = makeDelivery(t, op, op.getOutput())](Frame &f) {
    const Array &input = f[from];
    Array output = Array::allocate(element, input.sizes);
    Sizes rows = input.sizes;
    std::vector<Cell> row(rows[dimension]);
    rows[dimension] = row.empty() ? 0 : 1;
    forEachPoint(rows, [&](ArrayRef<int64_t> point) {
      input.read(input.locate(point), input.strides[dimension], std::ssize(row), row.data());
      normalize(f.machine, element, row);
      output.write(output.locate(point), output.strides[dimension], std::ssize(row), row.data());
    });
    f.machine.points += 4 * input.count();
    deliver(f, std::move(output));
  });
}

namespace {
/// How `pack` and `unpack` relate a plain array to a tiled one.
struct Tiling {
  template <typename Op>
  Tiling(Translator &t, Op op)
      : tiledDimensions(op.getInnerDimsPos()), outerOrder(op.getOuterDimsPerm()),
        tiles(t.indices(op.getMixedTiles())) {}

  /// The sizes of the plain array with all its padding.
  Sizes getPaddedSizes(Frame &frame, const Array &tiled, ArrayRef<int64_t> plain) const {
    Sizes padded(plain.size());
    for (size_t i = 0; i < plain.size(); ++i)
      padded[outerOrder.empty() ? i : outerOrder[i]] = tiled.sizes[i];
    Sizes given = frame[tiles];
    Sizes expected(plain);
    for (auto [dimension, tile] : llvm::zip_equal(tiledDimensions, given)) {
      padded[dimension] = countElements({padded[dimension], tile});
      expected[dimension] =
          static_cast<int64_t>(llvm::alignTo(plain[dimension], std::max<int64_t>(tile, 1)));
    }
    if (padded != expected || ArrayRef(tiled.sizes).drop_front(plain.size()) != ArrayRef(given) ||
        llvm::is_contained(given, 0))
      illegal("tiles of " + formatIndices(given) + " do not relate sizes " + formatIndices(plain) +
              " to " + formatIndices(tiled.sizes));
    return padded;
  }

  /// The padded plain array, seen with the tiled one's dimensions.
  Array viewAsTiled(const Array &padded, ArrayRef<int64_t> tiledSizes) const {
    Array view = padded;
    for (auto [i, dimension] : llvm::enumerate(tiledDimensions)) {
      view.strides.push_back(padded.strides[dimension]);
      view.strides[dimension] *= tiledSizes[padded.rank() + i];
    }
    Sizes outer = view.strides;
    for (auto [i, dimension] : llvm::enumerate(outerOrder))
      view.strides[i] = outer[dimension];
    view.sizes.assign(tiledSizes);
    return view;
  }

  ArrayRef<int64_t> tiledDimensions;
  ArrayRef<int64_t> outerOrder;
  IndexSlots tiles;
};
} // namespace

template <typename Op>
static void translatePack(Translator &t, Op op) {
  Value padding = op.getPaddingValue();
  t.emit([from = t.array(op.getSource()), like = t.array(op.getDest()), tiling = Tiling(t, op),
          filler = padding ? t.cells(padding) : CellSlot(),
          deliver = makeDelivery(t, op, op.getDest())](Frame &f) {
    Array plain = f[from];
    Sizes sizes = tiling.getPaddedSizes(f, f[like], plain.sizes);
    if (sizes != plain.sizes) {
      if (!filler.count)
        illegal("with no padding value, sizes " + formatIndices(plain.sizes) +
                " must be whole tiles, as " + formatIndices(sizes) + " are");
      plain = Array::splat(plain.element, sizes, f[filler]).clone();
      copy(f[from], plain.slice(Sizes(sizes.size()), f[from].sizes));
    }
    deliver(f, tiling.viewAsTiled(plain, f[like].sizes).clone());
  });
}

template <typename Op>
static void translateUnpack(Translator &t, Op op) {
  t.emit([from = t.array(op.getSource()), like = t.array(op.getDest()), tiling = Tiling(t, op),
          deliver = makeDelivery(t, op, op.getDest())](Frame &f) {
    Sizes sizes = f[like].sizes;
    Array padded = Array::allocate(f[from].element, tiling.getPaddedSizes(f, f[from], sizes));
    copy(f[from], tiling.viewAsTiled(padded, f[from].sizes));
    deliver(f, padded.slice(Sizes(sizes.size()), sizes));
  });
}

void addLinalgRules(Rules &rules) {
  // Every structured op without a rule of its own takes this one.
  rules.addByName(linalg::GenericOp::getOperationName(), [](Translator &t, Operation *op) {
    translateStructured(t, cast<linalg::LinalgOp>(op));
  });
  // The op that holds it sets it.
  rules.add([](Translator &, linalg::IndexOp) {});
  rules.add(translateFill);
  rules.add(translateSoftmax);
  rules.add(translatePack<linalg::PackOp>);
  rules.add(translateUnpack<linalg::UnPackOp>);
  rules.add(translatePack<amdaie::PackOp>);
  rules.add(translateUnpack<amdaie::UnpackOp>);
}

} // namespace stepwell::sim
