// The ops of the `vector` dialect that make vectors and move their lanes. Most become a table of
// the cell that each cell of the result copies.

#include "simulator/Ops/Vector.h"

#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Views.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace stepwell::sim {

std::vector<uint32_t> tabulate(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides) {
  std::vector<uint32_t> table;
  forEachPoint(sizes, [&](ArrayRef<int64_t> point) {
    table.push_back(std::inner_product(point.begin(), point.end(), strides.begin(), int64_t{0}));
  });
  return table;
}

Value getEnclosingMask(Operation *op) {
  auto masking = dyn_cast<vector::MaskOp>(op->getParentOp());
  return masking ? masking.getMask() : nullptr;
}

LaneMask::LaneMask(Translator &t, Operation *op, Value own) {
  for (Value mask : {op ? getEnclosingMask(op) : nullptr, own})
    if (mask)
      masks.push_back(t.cells(mask));
}

namespace {

/// The lanes of a scalar or a vector, by their places in the frame.
struct LaneSource {
  LaneSource(Translator &t, Value value)
      : first(t.cells(value).first), width(Element::in(value.getType()).cells),
        shape(getLaneShape(value.getType())), strides(getDenseStrides(shape)) {}

  uint32_t operator()(ArrayRef<int64_t> point) const {
    return first + width * std::inner_product(point.begin(), point.end(), strides.begin(), 0L);
  }

  uint32_t first;
  uint32_t width;
  ArrayRef<int64_t> shape;
  Sizes strides;
};

/// The part of a vector that `vector.extract` or `vector.insert` names.
class LanePosition {
public:
  LanePosition(Translator &t, Value vector, ArrayRef<OpFoldResult> position) {
    LaneSource lanes(t, vector);
    for (auto [index, size, stride] : llvm::zip(position, lanes.shape, lanes.strides)) {
      std::optional<int64_t> known = getConstantIntValue(index);
      if (known && *known >= 0 && *known < size)
        fixed += *known * stride * lanes.width;
      else
        terms.push_back({{t.index(index).first, 1},
                         static_cast<uint64_t>(size),
                         static_cast<uint64_t>(stride * lanes.width)});
    }
  }

  /// Its first cell, unless an index is undefined or out of bounds.
  std::optional<size_t> operator()(Frame &f, Operation *op) const {
    size_t cell = fixed;
    for (const auto &[slot, size, stride] : terms) {
      const Cell &index = *f[slot];
      if (index.undefined)
        return std::nullopt;
      if (index.bits >= size) {
        f.machine.notePoison(op, "its position is out of bounds");
        return std::nullopt;
      }
      cell += index.bits * stride;
    }
    return cell;
  }

private:
  struct Term {
    CellSlot index;
    uint64_t size;
    uint64_t stride;
  };
  size_t fixed = 0;
  SmallVector<Term, 1> terms;
};

} // namespace

/// Each lane of `result` copies the one that `source` gives for its indices, which it may change.
static void emitLanes(Translator &t, Value result, function_ref<uint32_t(Sizes &)> source) {
  CellSlot to = t.cells(result);
  uint32_t width = Element::in(result.getType()).cells;
  std::vector<uint32_t> table;
  forEachPoint(getLaneShape(result.getType()), [&](ArrayRef<int64_t> indices) {
    Sizes point(indices);
    uint32_t first = source(point);
    llvm::append_range(table, llvm::seq(first, first + width));
  });
  t.emit([to, table = std::move(table)](Frame &f) { gatherLanes(f[to], f[CellSlot{}], table, 1); });
}

static void translateBroadcast(Translator &t, vector::BroadcastOp op) {
  LaneSource from(t, op.getSource());
  if (t.cells(op.getSource()).count == 1)
    return t.emit([from = t.cells(op.getSource()), to = t.cells(op.getResult())](Frame &f) {
      std::fill_n(f[to], to.count, Cell(*f[from]));
    });
  emitLanes(t, op.getResult(), [&](Sizes &point) {
    auto inner = MutableArrayRef(point).take_back(from.shape.size());
    for (auto [index, size] : llvm::zip(inner, from.shape))
      index %= size;
    return from(inner);
  });
}

static void translateShuffle(Translator &t, vector::ShuffleOp op) {
  LaneSource first(t, op.getV1()), second(t, op.getV2());
  CellSlot poison =
      t.temporary(std::vector<Cell>(first.width, Element::in(op.getType()).undefinedCell()));
  int64_t length = first.shape.empty() ? 1 : first.shape.front();
  emitLanes(t, op.getResult(), [&](Sizes &point) {
    int64_t chosen = op.getMask()[point.front()];
    if (chosen < 0)
      return poison.first;
    point.front() = chosen < length ? chosen : chosen - length;
    return (chosen < length ? first : second)(ArrayRef(point).take_front(first.shape.size()));
  });
}

static void translateInsertStridedSlice(Translator &t, vector::InsertStridedSliceOp op) {
  LaneSource part(t, op.getValueToStore()), whole(t, op.getDest());
  SmallVector<int64_t> offsets = getI64SubArray(op.getOffsets());
  Sizes sizes(whole.shape.size() - part.shape.size(), 1);
  llvm::append_range(sizes, part.shape);
  emitLanes(t, op.getResult(), [&](Sizes &point) {
    Sizes inPart = point;
    for (auto [index, offset, size] : llvm::zip(inPart, offsets, sizes))
      if (index -= offset; index < 0 || index >= size)
        return whole(point);
    return part(ArrayRef(inPart).take_back(part.shape.size()));
  });
}

static void addPermutationRules(Rules &rules) {
  rules.add(translateBroadcast);
  rules.add(translateShuffle);
  rules.add(translateInsertStridedSlice);
  rules.add([](Translator &t, vector::ExtractStridedSliceOp op) {
    LaneSource from(t, op.getSource());
    SmallVector<int64_t> offsets = getI64SubArray(op.getOffsets());
    emitLanes(t, op.getResult(), [&](Sizes &point) {
      for (auto [index, offset] : llvm::zip(point, offsets))
        index += offset;
      return from(point);
    });
  });
  rules.add([](Translator &t, vector::TransposeOp op) {
    LaneSource from(t, op.getVector());
    from.strides = Sizes(applyPermutation(ArrayRef(from.strides), op.getPermutation()));
    emitLanes(t, op.getResult(), [&](Sizes &point) { return from(point); });
  });
  rules.add([](Translator &t, vector::InterleaveOp op) {
    LaneSource even(t, op.getLhs()), odd(t, op.getRhs());
    emitLanes(t, op.getResult(), [&](Sizes &point) {
      const LaneSource &from = point.back() % 2 ? odd : even;
      point.back() /= 2;
      return from(ArrayRef(point).take_front(from.shape.size()));
    });
  });
  rules.add([](Translator &t, vector::DeinterleaveOp op) {
    LaneSource from(t, op.getSource());
    for (OpResult result : op->getResults())
      emitLanes(t, result, [&](Sizes &point) {
        point.back() = 2 * point.back() + result.getResultNumber();
        return from(point);
      });
  });
  rules.add([](Translator &t, vector::FromElementsOp op) {
    auto next = op.getElements().begin();
    emitLanes(t, op.getResult(), [&](Sizes &) { return t.cells(*next++).first; });
  });
  rules.add([](Translator &t, vector::ToElementsOp op) {
    t.emit([from = t.cells(op.getSource()), results = t.slots(op->getResults())](Frame &f) {
      for (auto [lane, result] : llvm::enumerate(results))
        std::copy_n(f[from] + lane * result.cells.count, result.cells.count, f[result.cells]);
    });
  });
  rules.add([](Translator &t, vector::ShapeCastOp op) {
    t.emitMoves(op->getOperands(), op->getResults());
  });
}

static void translateVectorExtract(Translator &t, vector::ExtractOp op) {
  t.emit([op, position = LanePosition(t, op.getSource(), op.getMixedPosition()),
          from = t.cells(op.getSource()), to = t.cells(op.getResult()),
          poison = Element::in(op.getType()).undefinedCell()](Frame &f) {
    if (std::optional<size_t> first = position(f, op))
      std::copy_n(f[from] + *first, to.count, f[to]);
    else
      std::fill_n(f[to], to.count, poison);
  });
}

static void translateVectorInsert(Translator &t, vector::InsertOp op) {
  t.emit([op, position = LanePosition(t, op.getDest(), op.getMixedPosition()),
          part = t.cells(op.getValueToStore()), whole = t.cells(op.getDest()),
          to = t.cells(op.getResult()),
          poison = Element::in(op.getType()).undefinedCell()](Frame &f) {
    if (std::optional<size_t> first = position(f, op)) {
      std::copy_n(f[whole], to.count, f[to]);
      std::copy_n(f[part], part.count, f[to] + *first);
    } else {
      std::fill_n(f[to], to.count, poison);
    }
  });
}

/// The lanes' bits lie end to end, lowest first, as on every machine that MLIR serves.
static void translateVectorBitcast(Translator &t, vector::BitCastOp op) {
  for (VectorType type : {op.getSourceVectorType(), op.getResultVectorType()})
    if (Element::in(type).cells > 1 && type.getElementTypeBitWidth() != 128)
      unsupported("a bitcast of " + formatType(type));
  t.emit([from = t.cells(op.getSource()), to = t.cells(op.getResult()),
          fromBits = Element::in(op.getSourceVectorType()).bits,
          toBits = Element::in(op.getResultVectorType()).bits](Frame &f) {
    const Cell *source = f[from];
    int used = 0;
    for (Cell &result : MutableArrayRef(f[to], to.count)) {
      result = {};
      for (int filled = 0; filled < toBits;) {
        int count = std::min(fromBits - used, toBits - filled);
        uint64_t mask = ~uint64_t{0} >> (64 - count);
        result.bits |= (source->bits >> used & mask) << filled;
        result.undefined |= (source->undefined >> used & mask) << filled;
        filled += count;
        if (used += count; used == fromBits) {
          ++source;
          used = 0;
        }
      }
    }
  });
}

/// Sets the lanes whose every index is below its bound. A vector of rank 0 has one bound.
static void fillMask(Cell *lanes, ArrayRef<int64_t> shape, ArrayRef<int64_t> bounds) {
  if (shape.size() <= 1) {
    for (int64_t lane : llvm::seq(shape.empty() ? 1 : shape.front()))
      lanes[lane] = {lane < bounds.front()};
    return;
  }
  int64_t row = countElements(shape.drop_front());
  for (int64_t index : llvm::seq(shape.front()))
    if (index < bounds.front())
      fillMask(lanes + index * row, shape.drop_front(), bounds.drop_front());
    else
      std::fill_n(lanes + index * row, row, Cell{});
}

static void addNewVectorRules(Rules &rules) {
  rules.add([](Translator &t, vector::ConstantMaskOp op) {
    std::vector<Cell> lanes(Element::of(op.getType()).cells);
    fillMask(lanes.data(), op.getType().getShape(), op.getMaskDimSizes());
    t.setConstant(op.getResult(), lanes);
  });
  rules.add([](Translator &t, vector::CreateMaskOp op) {
    t.emit([shape = op.getType().getShape(), bounds = t.indices(op.getOperands()),
            to = t.cells(op.getResult())](Frame &f) {
      if (llvm::any_of(bounds,
                       [&](IndexSlot bound) { return f[CellSlot{bound.first}]->undefined; }))
        std::fill_n(f[to], to.count, Cell{0, 1});
      else
        fillMask(f[to], shape, f[bounds]);
    });
  });
  rules.add([](Translator &t, vector::StepOp op) {
    std::vector<Cell> lanes(Element::of(op.getType()).cells);
    for (auto [number, lane] : llvm::enumerate(lanes))
      lane.bits = number;
    t.setConstant(op.getResult(), lanes);
  });
}

void addVectorRules(Rules &rules) {
  addPermutationRules(rules);
  addNewVectorRules(rules);
  addVectorMemoryRules(rules);
  addVectorPrintRules(rules);
  addVectorReductionRules(rules);
  addVectorTransferRules(rules);
  rules.add(translateVectorExtract);
  rules.add(translateVectorInsert);
  rules.add(translateVectorBitcast);
  rules.add([](Translator &t, vector::TypeCastOp op) {
    emitArrayFrom(t, op.getMemrefMutable(),
                  [element = Element::in(op.getType()), sizes = op.getType().getShape()](
                      Frame &, const Array &array) { return array.view(element, 0, sizes); });
  });
  rules.addElementwise(vector::FMAOp::getOperationName(), [](Operation *, Type operand, Type) {
    return getKernel("math.fma", operand);
  });
}

} // namespace stepwell::sim
