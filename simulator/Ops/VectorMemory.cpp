// The ops of the `vector` dialect that load and store as a machine does: rows, with or without a
// mask, and lanes by their indices.

#include "simulator/Ops/Sw.h"
#include "simulator/Ops/Vector.h"

namespace stepwell::sim {
namespace {

/// A vector's rows, and where each lies in memory.
class VectorRows {
public:
  /// `isCompressed` if only the lanes that are set take up room in memory.
  VectorRows(Translator &t, const Address &address, Value vector, Value mask = nullptr,
             bool isCompressed = false)
      : address(address), mask(t, nullptr, mask), isCompressed(isCompressed),
        width(Element::in(address.type).cells) {
    // A memref of vectors holds the whole as one element.
    ArrayRef<int64_t> shape = getLaneShape(vector.getType());
    if (!isa<VectorType>(address.type.getElementType()) && !shape.empty()) {
      length = shape.back();
      outerSizes = shape.drop_back();
    } else if (mask || t.cells(vector).count != width) {
      unsupported("an access to " + formatType(address.type) + " as " +
                  formatType(vector.getType()));
    }
    if (!outerSizes.empty() && std::ssize(outerSizes) >= address.type.getRank())
      unsupported("a vector of higher rank than its memref");
  }

  /// Calls `move(array, position, step, count, firstCell)` for each run of lanes.
  template <typename Move>
  void forEachRun(Frame &f, Move move) const {
    const Array &array = f[address.array];
    Sizes indices = address.getIndices(f);
    auto visitRow = [&](int64_t firstLane) {
      int64_t taken = 0;
      mask.forEachRun(f, firstLane, length, [&](int64_t start, int64_t count) {
        move(array, address.locateRun(array, indices, isCompressed ? taken : start, count),
             getLastStride(array), count, (firstLane + start) * width);
        taken += count;
      });
    };
    if (outerSizes.empty())
      return visitRow(0);
    Sizes start = indices, row(outerSizes.size());
    int64_t firstLane = 0;
    do {
      for (auto [number, index] : llvm::enumerate(row)) {
        size_t dimension = indices.size() - 1 - row.size() + number;
        indices[dimension] = static_cast<uint64_t>(start[dimension]) + index;
      }
      visitRow(firstLane);
      firstLane += length;
    } while (advance(row, outerSizes));
  }

private:
  Address address;
  LaneMask mask;
  bool isCompressed;
  int64_t width;
  int64_t length = 1;
  ArrayRef<int64_t> outerSizes;
};

/// The elements that a gather or a scatter names.
class IndexedLanes {
public:
  template <typename Op>
  IndexedLanes(Translator &t, Op op)
      : address(t, op.getBase(), op.getOffsets()), mask(t, op, op.getMask()),
        distances(t.cells(op.getIndices())), index(Element::in(op.getIndices().getType())) {
    if (index.cells != 1)
      unsupported("indices of over 64 bits");
  }

  /// Calls `move(position, firstCell)` for each lane that is set, in order.
  template <typename Move>
  void forEachLane(Frame &f, const Array &array, Move move) const {
    Sizes indices = address.getIndices(f);
    for (uint32_t lane : llvm::seq(distances.count)) {
      if (!mask.isSet(f, lane))
        continue;
      const Cell &distance = f[distances][lane];
      if (distance.undefined)
        undefinedReaches("an address");
      move(address.locateRun(array, indices, index.toSigned(distance.bits), 1),
           lane * array.element.cells);
    }
  }

  Address address;

private:
  LaneMask mask;
  CellSlot distances;
  Element index;
};

} // namespace

static void emitRowLoads(Translator &t, VectorRows rows, Value result, Value passThrough) {
  CellSlot to = t.cells(result);
  t.emit([rows = std::move(rows), to,
          rest = passThrough ? t.cells(passThrough) : CellSlot{}](Frame &f) {
    std::copy_n(f[rest], rest.count, f[to]);
    rows.forEachRun(f, [&](const Array &array, int64_t position, int64_t step, int64_t count,
                           int64_t cell) { array.read(position, step, count, f[to] + cell); });
  });
}

static void emitRowStores(Translator &t, VectorRows rows, Value value) {
  t.emit([rows = std::move(rows), from = t.cells(value)](Frame &f) {
    rows.forEachRun(f, [&](const Array &array, int64_t position, int64_t step, int64_t count,
                           int64_t cell) { array.write(position, step, count, f[from] + cell); });
  });
}

void emitVectorLoad(Translator &t, const Address &from, Value result) {
  emitRowLoads(t, VectorRows(t, from, result), result, nullptr);
}

void emitVectorStore(Translator &t, Value value, const Address &to) {
  emitRowStores(t, VectorRows(t, to, value), value);
}

/// In our GPU kernels, a vector is one access of the machine, which needs the alignment of its
/// size.
template <typename Op>
static std::optional<uint64_t> getAlignment(Op op) {
  if (op.getAlignment() || !op->template getParentOfType<gpu::LaunchOp>() ||
      getAccessBytes(op) == 1)
    return op.getAlignment();
  return std::gcd<uint64_t>(Element::of(op.getVectorType()).bytesFor(1), 16);
}

/// The address of a load or a store, with a check of any alignment that it claims. Buffers count as
/// aligned to everything, as `memref.extract_aligned_pointer_as_index` says.
template <typename Op>
static Address getAlignedAddress(Translator &t, Op op) {
  Address address(t, op.getBase(), op.getIndices());
  if (std::optional<uint64_t> alignment = getAlignment(op))
    t.emit([address, alignment = *alignment](Frame &f) {
      const Array &array = f[address.array];
      Sizes indices = address.getIndices(f);
      int64_t byte =
          array.origin + address.locateRun(array, indices, 0, 1) * array.element.stride() / 8;
      if (byte % alignment != 0)
        illegal("misaligned access: the element at " + formatIndices(indices) + " is at byte " +
                Twine(byte) + " of its buffer, so it is not aligned to " + Twine(alignment));
    });
  return address;
}

static void translateVectorGather(Translator &t, vector::GatherOp op) {
  t.emit([lanes = IndexedLanes(t, op), rest = t.cells(op.getPassThru()),
          to = t.cells(op.getResult())](Frame &f) {
    const Array &array = f[lanes.address.array];
    std::copy_n(f[rest], rest.count, f[to]);
    lanes.forEachLane(
        f, array, [&](int64_t position, size_t cell) { array.read(position, 1, 1, f[to] + cell); });
  });
}

static void translateVectorScatter(Translator &t, vector::ScatterOp op) {
  IndexedLanes lanes(t, op);
  ArraySlot target = emitDestination(t, op.getBaseMutable());
  t.emit([lanes, target, from = t.cells(op.getValueToStore())](Frame &f) {
    const Array &array = f[target];
    lanes.forEachLane(f, array, [&](int64_t position, size_t cell) {
      array.write(position, 1, 1, f[from] + cell);
    });
  });
}

void addVectorMemoryRules(Rules &rules) {
  rules.add([](Translator &t, vector::LoadOp op) {
    emitVectorLoad(t, getAlignedAddress(t, op), op.getResult());
  });
  rules.add([](Translator &t, vector::StoreOp op) {
    emitVectorStore(t, op.getValueToStore(), getAlignedAddress(t, op));
  });
  rules.addEach<vector::MaskedLoadOp, vector::ExpandLoadOp>([](Translator &t, auto op) {
    VectorRows rows(t, Address(t, op.getBase(), op.getIndices()), op.getResult(), op.getMask(),
                    isa<vector::ExpandLoadOp>(*op));
    emitRowLoads(t, rows, op.getResult(), op.getPassThru());
  });
  rules.addEach<vector::MaskedStoreOp, vector::CompressStoreOp>([](Translator &t, auto op) {
    VectorRows rows(t, Address(t, op.getBase(), op.getIndices()), op.getValueToStore(),
                    op.getMask(), isa<vector::CompressStoreOp>(*op));
    emitRowStores(t, rows, op.getValueToStore());
  });
  rules.add(translateVectorGather);
  rules.add(translateVectorScatter);
}

} // namespace stepwell::sim
