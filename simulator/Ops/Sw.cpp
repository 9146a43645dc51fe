// Our own dialect.

#include "simulator/Ops/Sw.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Input/Types.h"
#include "compiler/Target/Target.h"
#include "simulator/Ops/Expect.h"
#include "simulator/Ops/Globals.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Packed.h"

namespace stepwell::sim {

int64_t countBytes(const Array &buffer, Type type) {
  sw::PackedAttr packing = getPacking(type);
  return buffer.element.bytesFor(packing ? packing.getStorageSize() : buffer.count());
}

int64_t getAccessBytes(Operation *op) {
  return (isa<sw::KernelOp>(op) || op->getParentOfType<sw::KernelOp>()) && getTarget(op) &&
                 isGpu(getTarget(op))
             ? 4
             : 1;
}

/// How the elements of `type` lie in memory, where IREE's `packed_storage` gives each i1 one bit.
static Element getStoredElement(RankedTensorType type) {
  Element element = Element::in(type);
  if (hasPackedStorage(type) && element.bits == 1)
    element.storedBits = 1;
  return element;
}

void emitBitcast(Translator &t, TypedValue<RankedTensorType> source,
                 TypedValue<RankedTensorType> result, ValueRange dynamicSizes) {
  t.emit([from = t.array(source), given = getStoredElement(source.getType()),
          wanted = getStoredElement(result.getType()), element = Element::in(result.getType()),
          sizes = t.sizes(result.getType(), dynamicSizes), to = t.array(result)](Frame &f) {
    Array bytes = Array::allocate(given, f[from].sizes);
    if (int64_t size = wanted.bytesFor(countElements(f[sizes])); size != bytes.buffer->size)
      illegal(Twine(bytes.buffer->size) + " bytes cannot be cast to " + Twine(size));
    copy(f[from], bytes);
    Array cast = bytes.view(wanted, 0, f[sizes]);
    f[to] = wanted.storedBits == element.storedBits
                ? cast
                : Array::fromCells(element, cast.sizes, cast.readAll().data());
  });
}

static void addChecks(Rules &rules) {
  rules.add(
      [](Translator &t, sw::BarrierOp op) { t.emitMoves(op->getOperands(), op->getResults()); });
  rules.add([](Translator &t, sw::AssertOp op) {
    t.emit([condition = t.cells(op.getCondition()), values = t.indices(op.getValues()),
            message = op.getMessage(), location = op.getLoc()](Frame &f) {
      if (f.test(condition))
        return;
      std::string text = describeLocation(location) + ": ";
      StringRef rest = message;
      for (int64_t value : f[values]) {
        text += rest.split("{}").first.str() + std::to_string(value);
        rest = rest.split("{}").second;
      }
      throw Fault(Fault::Asserted, text + rest.str());
    });
  });
  rules.add([](Translator &t, sw::ExpectOp op) {
    std::optional<Tolerance> tolerance;
    if (std::optional<APFloat> absolute = op.getAbsolute())
      tolerance = {absolute->convertToDouble(),
                   op.getRelative().value_or(APFloat(0.0)).convertToDouble()};
    t.emit([op = op.getOperation(), actual = t.array(op.getActual()), tolerance,
            expected = t.array(op.getExpected()), declared = getDeclaredElementType(op)](Frame &f) {
      expectEqual(f.machine, op, f[actual], f[expected], declared, tolerance);
    });
  });
  rules.add([](Translator &t, sw::ExpectTrueOp op) {
    t.emit([op = op.getOperation(), condition = t.cells(op.getCondition()),
            message = op.getMessage()](Frame &f) {
      if (!f.test(condition))
        f.machine.failExpectation(op, message);
    });
  });
}

/// In a buffer of its own.
static Array placeData(Machine &machine, ElementsAttr value, sw::PackedAttr packing) {
  Array data = getData(machine, value, value.getShapedType());
  return packing ? pack(data, packing) : data.clone();
}

static void translateData(Translator &t, sw::ConstantOp op) {
  auto type = cast<ShapedType>(op.getType());
  t.emit([op, type, element = Element::in(type), to = t.array(op)](Frame &f) mutable {
    auto place = [&] {
      Array data = isa<TensorType>(type)
                       ? getData(f.machine, op.getValue(), op.getValue().getShapedType())
                       : placeData(f.machine, op.getValue(), getPacking(type));
      data.buffer->isReadOnly = true;
      return Datum{.array = data.element.type == element.type
                                ? data.reshape(type.getShape())
                                : data.dense().view(element, 0, type.getShape())};
    };
    f[to] = f.machine.getGlobal(op, place).array;
  });
}

static void translateSegment(Translator &t, sw::SegmentOp op) {
  auto variant = op->getParentOfType<ModuleOp>();
  SmallVector<sw::DataOp> contents;
  for (sw::DataOp data : variant.getOps<sw::DataOp>())
    if (data.getGlobal() == op.getGlobal() && data.getSegment() == op.getIndex())
      contents.push_back(data);
  if (contents.empty())
    unsupported("no 'sw.data' says what this segment holds");
  t.emit([contents, type = op.getType(), isGlobal = op.getGlobal(), to = t.array(op)](Frame &f) {
    auto layOut = [&] {
      Array segment = Array::allocate(Element::in(type), type.getShape(), Buffer::Contents::Zeros);
      for (sw::DataOp data : contents) {
        Array placed = placeData(f.machine, data.getValue(), data.getLayoutAttr());
        int64_t size = placed.buffer->size;
        copy(placed.view(segment.element, 0, size),
             segment.slice(static_cast<int64_t>(data.getOffset()), size));
      }
      segment.buffer->isReadOnly = !isGlobal;
      return Datum{.array = segment};
    };
    f[to] = f.machine.getGlobal(contents.front(), layOut).array;
  });
}

static Global findSwGlobal(Translator &t, Operation *user, SymbolRefAttr name) {
  auto global = cast<sw::GlobalOp>(t.program.lookUp(user, name));
  return {global, global.getInitial(), global.getInitial().getType()};
}

static void addData(Rules &rules) {
  rules.add(translateData);
  rules.add(translateSegment);
  rules.add([](Translator &t, sw::GlobalLoadOp op) {
    findSwGlobal(t, op, op.getGlobalAttr()).emitLoad(t, op);
  });
  rules.add([](Translator &t, sw::GlobalStoreOp op) {
    findSwGlobal(t, op, op.getGlobalAttr()).emitStore(t, op.getValue());
  });
  rules.add([](Translator &t, sw::GlobalBufferOp op) {
    t.emit([global = findSwGlobal(t, op, op.getGlobalAttr()), to = t.array(op)](Frame &f) {
      auto place = [&] {
        return Datum{.array = placeData(f.machine, cast<ElementsAttr>(global.initial), nullptr)};
      };
      f[to] = f.machine.getGlobal(global.declaration, place).array;
    });
  });
}

/// Buffers share bytes wherever their lives allow it, so that a wrong life shows in the results.
static void translateArena(Translator &t, sw::ArenaOp op) {
  SmallVector<std::tuple<Element, IndexSlots, ArraySlot>, 0> buffers;
  ValueRange rest = op.getSizes();
  for (Value buffer : op.getBuffers()) {
    auto type = cast<MemRefType>(buffer.getType());
    buffers.emplace_back(Element::in(type),
                         t.sizes(type, rest.take_front(type.getNumDynamicDims())), t.array(buffer));
    rest = rest.drop_front(type.getNumDynamicDims());
  }
  t.emit([buffers, births = op.getBirths(), deaths = op.getDeaths(), to = t.array(op.getMemory()),
          byte = Element::in(op.getMemory().getType())](Frame &f) {
    auto order = llvm::to_vector(llvm::seq(buffers.size()));
    llvm::sort(order, [&](size_t a, size_t b) { return births[a] < births[b]; });
    // By their first byte: where the living ones end, and when they die.
    std::multimap<int64_t, std::pair<int64_t, int64_t>> living;
    std::vector<int64_t> offsets(buffers.size());
    int64_t total = 0;
    for (size_t i : order) {
      const auto &[element, sizes, slot] = buffers[i];
      int64_t bytes =
          static_cast<int64_t>(llvm::alignTo(element.bytesFor(countElements(f[sizes])), 64));
      std::erase_if(living, [&](const auto &entry) { return entry.second.second <= births[i]; });
      for (const auto &[first, other] : living)
        if (first < offsets[i] + bytes)
          offsets[i] = std::max(offsets[i], other.first);
      living.insert({offsets[i], {offsets[i] + bytes, deaths[i]}});
      total = std::max(total, offsets[i] + bytes);
    }
    f[to] = Array::allocate(byte, total);
    for (auto [buffer, offset] : llvm::zip_equal(buffers, offsets))
      f[std::get<2>(buffer)] = f[to].view(std::get<0>(buffer), offset, f[std::get<1>(buffer)]);
  });
}

static void addBuffers(Rules &rules) {
  rules.add(translateArena);
  rules.add([](Translator &t, sw::ResultOp op) {
    t.emit([element = Element::in(op.getType()), sizes = t.sizes(op.getType(), op.getSizes()),
            to = t.array(op)](Frame &f) { f[to] = Array::allocate(element, f[sizes]); });
  });
  rules.add([](Translator &t, sw::ViewOp op) {
    t.emit([from = t.array(op.getSource()), sourceType = op.getSource().getType(),
            type = op.getType(), offset = static_cast<int64_t>(op.getOffset()),
            element = Element::in(op.getType()), sizes = t.sizes(op.getType(), op.getSizes()),
            unit = getAccessBytes(op), to = t.array(op)](Frame &f) {
      f[to] = f[from].view(element, offset, f[sizes]);
      int64_t end = offset + countBytes(f[to], type);
      if (int64_t size = countBytes(f[from], sourceType); end >= size + unit)
        illegal("bytes " + Twine(offset) + " up to " + Twine(end) +
                " are out of bounds of a source of " + Twine(size) + " bytes");
    });
  });
  rules.add([](Translator &t, sw::BitcastOp op) {
    emitBitcast(t, op.getSource(), op.getResult(), op.getSizes());
  });
}

void MultiplyAccumulate::emit(Translator &t, Value lhs, Value rhs, Value accumulator,
                              Value result) const {
  auto [batches, rows, columns, depth] = shape;
  if (t.cells(lhs).count != batches * rows * depth ||
      t.cells(rhs).count != batches * columns * depth ||
      t.cells(result).count != batches * rows * columns)
    unsupported("its operands do not have the lengths of its shape");
  // Where each element of the result finds its factors.
  SmallVector<std::pair<int32_t, int32_t>, 0> starts;
  forEachPoint({batches, rows, columns}, [&](ArrayRef<int64_t> at) {
    starts.emplace_back((at[0] * rows + at[1]) * depth, (at[0] * columns + at[2]) * depth);
  });
  t.emit([starts, depth, isRhsUnsigned = isRhsUnsigned, a = t.cells(lhs), b = t.cells(rhs),
          c = accumulator ? t.cells(accumulator) : t.temporary(starts.size()), to = t.cells(result),
          typeA = Element::in(lhs.getType()), typeB = Element::in(rhs.getType()),
          type = Element::in(result.getType())](Frame &f) {
    for (auto [i, start] : llvm::enumerate(starts)) {
      Cell sum = f[c][i];
      for (int64_t k = 0; k < depth; ++k) {
        Cell x = f[a][start.first + k];
        Cell y = f[b][start.second + k];
        sum.undefined |= x.undefined | y.undefined;
        if (type.codec)
          sum.bits = type.fromDouble(type.toDouble(sum.bits) +
                                     typeA.toDouble(x.bits) * typeB.toDouble(y.bits));
        else
          sum.bits += typeA.toSigned(x.bits) * (isRhsUnsigned ? y.bits : typeB.toSigned(y.bits));
      }
      f[to][i] = {sum.bits & type.mask(), sum.undefined ? type.mask() : 0};
    }
    if (type.codec && f.machine.isNoisy())
      f.machine.perturb(f[to], to.count, type, 1, 0);
  });
}

void addSwRules(Rules &rules) {
  addChecks(rules);
  addData(rules);
  addBuffers(rules);
  addDesignRules(rules);
  rules.add(translateAttention);
  rules.add(translateDispatch);
  rules.add([](Translator &t, sw::MmaOp op) {
    if (op.getLanes() > 1)
      return translateLaneMma(t, op);
    ArrayRef<int64_t> shape = op.getShape();
    MultiplyAccumulate{{shape[0], shape[1], shape[2], shape[3]}, op.getUnsignedRhs()}.emit(
        t, op.getLhs(), op.getRhs(), op.getAcc(), op);
  });
  rules.add([](Translator &t, sw::MachineOp op) {
    t.emit([to = t.slots(op.getResults())](Frame &f) {
      f.setIndex(to[0].cells, f.machine.options.workers);
      for (auto [level, bytes] : llvm::enumerate(f.machine.options.cacheBytes))
        f.setIndex(to[level + 1].cells, bytes);
    });
  });
  rules.add([](Translator &t, sw::TileSizesOp op) {
    t.emit([lhs = op.getLhs(), rhs = op.getRhs(), sum = op.getAccumulator(),
            to = t.slots(op.getResults())](Frame &f) {
      const auto &choose = f.machine.options.tileSizes;
      std::array<int64_t, 3> sizes =
          choose ? choose(lhs, rhs, sum) : std::array<int64_t, 3>{4, 8, 2};
      for (auto [slot, size] : llvm::zip_equal(to, sizes))
        f.setIndex(slot.cells, size);
    });
  });
  addOrderingRules(rules);
}

} // namespace stepwell::sim
