// The ops of the `amdgpu` dialect that go through a buffer's descriptor, and plain loads and stores
// through a fat pointer.

#include "simulator/Gpu/BufferRange.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Combiner.h"
#include "simulator/Ops/Gpu.h"

#include "mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell::sim {

/// A view of the same elements whose origin is its first, as a descriptor's base is.
static Array resetOffset(Array array) {
  array.origin = Bytes(array).locate(array.offset);
  array.offset = 0;
  return array;
}

namespace {
/// One access to a memref, of `count` of its elements.
class BufferAccess {
public:
  /// Only that to a fat buffer has a range.
  BufferAccess(Translator &t, Value memref, ValueRange indices, Type moved)
      : array(t.array(memref)), indices(t.indices(indices)), isFat(isFatBuffer(memref.getType())),
        count(Element::of(moved).cells / Element::in(memref.getType()).cells),
        scalarOffset(t.index(Builder(memref.getContext()).getIndexAttr(0))) {
    requireIndexable(memref.getType());
    if (Element::of(moved).storedBits != Element::in(memref.getType()).storedBits || count == 0)
      unsupported("an access to " + formatType(memref.getType()) + " as " + formatType(moved));
  }
  /// That of a `raw_buffer` op.
  template <typename Op>
  BufferAccess(Translator &t, Op op)
      : BufferAccess(t, op.getMemref(), op.getIndices(), op.getValue().getType()) {
    isChecked = op.getBoundsCheck();
    indexOffset = static_cast<int32_t>(op.getIndexOffset().value_or(0));
    if (op.getSgprOffset())
      scalarOffset = t.index(op.getSgprOffset());
  }

  void load(Frame &f, Cell *to) const {
    auto [base, range] = describe(f);
    range.read(f.machine, base, locate(f, base), 1, count, to, f[scalarOffset]);
  }
  void store(Frame &f, const Cell *from) const {
    auto [base, range] = describe(f);
    range.write(base, locate(f, base), 1, count, from, f[scalarOffset]);
  }

private:
  std::pair<Array, BufferRange> describe(Frame &f) const {
    if (isFat)
      return {f[array], BufferRange::of(f.machine, f[array])};
    Array base = resetOffset(f[array]);
    return {base, isChecked ? BufferRange{Bytes(base).end - base.origin} : BufferRange()};
  }
  int64_t locate(Frame &f, const Array &base) const {
    uint64_t position = static_cast<uint64_t>(base.offset) + indexOffset + f[scalarOffset];
    for (auto [index, stride] : llvm::zip_equal(indices, base.strides))
      position += static_cast<uint64_t>(f[index]) * stride;
    return static_cast<int64_t>(position);
  }

  ArraySlot array;
  IndexSlots indices;
  bool isFat;
  bool isChecked = false;
  int64_t count;
  int64_t indexOffset = 0;
  IndexSlot scalarOffset;
};
} // namespace

static void emitBufferLoad(Translator &t, const BufferAccess &access, Value result) {
  t.emit([access, to = t.cells(result)](Frame &f) { access.load(f, f[to]); });
}

static void emitBufferStore(Translator &t, Value value, const BufferAccess &access) {
  t.emit([access, from = t.cells(value)](Frame &f) { access.store(f, f[from]); });
}

static void translateFatCast(Translator &t, amdgpu::FatRawBufferCastOp op) {
  t.emit([from = t.array(op.getSource()), to = t.array(op), resets = op.getResetOffset(),
          isChecked = op.getBoundsCheck(),
          valid = op.getValidBytes() ? std::optional(t.index(op.getValidBytes()))
                                     : std::nullopt](Frame &f) {
    Array array = resets ? resetOffset(f[from]) : f[from];
    int64_t bytes =
        valid ? std::clamp<int64_t>(f[*valid], 0, UINT32_MAX) : Bytes(array).end - array.origin;
    BufferRange::of(f.machine, array).bytes = isChecked ? std::optional(bytes) : std::nullopt;
    f[to] = std::move(array);
  });
}

/// Gives the plain load or store `Op` the meaning of `emit`, where it goes through a fat pointer.
template <typename Op, typename Emit>
static void addFatRule(Rules &rules, Emit emit) {
  Rules::Rule &rule = rules.byName[Op::getOperationName()];
  rule = [emit, plain = rule](Translator &t, Operation *op) {
    Value memref = op->getOperand(op->getNumResults() == 0 ? 1 : 0);
    Value moved = op->getNumResults() == 0 ? op->getOperand(0) : op->getResult(0);
    auto vector = dyn_cast<VectorType>(moved.getType());
    if (!isFatBuffer(memref.getType()) || (vector && vector.getRank() > 1))
      return plain(t, op);
    emit(t, BufferAccess(t, memref, cast<Op>(op).getIndices(), moved.getType()), moved);
  };
}

template <typename Op>
static void addAtomicRule(Rules &rules, arith::AtomicRMWKind kind) {
  rules.add([kind](Translator &t, Op op) {
    CellSlot value = t.cells(op.getValue());
    t.emit([access = BufferAccess(t, op), value, old = t.temporary(value.count),
            combine = getCombiner(kind, getElementTypeOrSelf(op.getValue()))](Frame &f) {
      AtomicScope atomic;
      access.load(f, f[old]);
      combine(f.machine, old.count, f[old], f[old], f[value]);
      access.store(f, f[old]);
    });
  });
}

static void translateCompareAndSwap(Translator &t, amdgpu::RawBufferAtomicCmpswapOp op) {
  t.emit([access = BufferAccess(t, op), fresh = t.cells(op.getSrc()), wanted = t.cells(op.getCmp()),
          old = t.cells(op.getValue())](Frame &f) {
    AtomicScope atomic;
    access.load(f, f[old]);
    bool isEqual = true;
    for (uint32_t i = 0; i < old.count; ++i) {
      if (f[old][i].undefined | f[wanted][i].undefined)
        undefinedReaches("a compare and swap");
      isEqual &= f[old][i].bits == f[wanted][i].bits;
    }
    access.store(f, f[isEqual ? fresh : old]);
  });
}

/// Each lane reads where it likes, and a subgroup's pieces land side by side.
static void translateGatherToLds(Translator &t, amdgpu::GatherToLDSOp op) {
  Type moved = op.getTransferType();
  int64_t bytes = Element::of(moved).bytesFor(1);
  Element element = Element::in(op.getSrc().getType());
  if ((bytes != 4 && bytes != 16) || element.cells != 1 || 8 * bytes % element.stride() != 0)
    unsupported("the simulator knows transfers of 4 and 16 bytes only");
  int64_t count = 8 * bytes / element.stride();
  Type piece = VectorType::get(count, element.type);
  t.emit([source = BufferAccess(t, op.getSrc(), op.getSrcIndices(), piece), count, bytes,
          target = Address(t, op.getDst(), op.getDstIndices()),
          staged = t.temporary(count)](Frame &f) {
    const Workgroup &group = Workgroup::get();
    source.load(f, f[staged]);
    const Array &shared = f[target.array];
    int64_t position =
        target.locate(f, shared) + group.thread() % group.shape.chip.subgroup * count;
    Bytes memory(shared);
    memory.peek(memory.locate(position), bytes, 4);
    shared.write(position, 1, count, f[staged]);
  });
}

void addAmdgpuBufferRules(Rules &rules) {
  rules.add(translateFatCast);
  auto store = [](Translator &t, const BufferAccess &to, Value value) {
    emitBufferStore(t, value, to);
  };
  addFatRule<memref::LoadOp>(rules, emitBufferLoad);
  addFatRule<vector::LoadOp>(rules, emitBufferLoad);
  addFatRule<memref::StoreOp>(rules, store);
  addFatRule<vector::StoreOp>(rules, store);
  rules.add([](Translator &t, amdgpu::RawBufferLoadOp op) {
    emitBufferLoad(t, BufferAccess(t, op), op);
  });
  rules.add([](Translator &t, amdgpu::RawBufferStoreOp op) {
    emitBufferStore(t, op.getValue(), BufferAccess(t, op));
  });
  addAtomicRule<amdgpu::RawBufferAtomicFaddOp>(rules, arith::AtomicRMWKind::addf);
  addAtomicRule<amdgpu::RawBufferAtomicFmaxOp>(rules, arith::AtomicRMWKind::maxnumf);
  addAtomicRule<amdgpu::RawBufferAtomicSmaxOp>(rules, arith::AtomicRMWKind::maxs);
  addAtomicRule<amdgpu::RawBufferAtomicUminOp>(rules, arith::AtomicRMWKind::minu);
  rules.add(translateCompareAndSwap);
  rules.add(translateGatherToLds);
}

} // namespace stepwell::sim
