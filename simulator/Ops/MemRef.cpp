// The `memref` dialect.

#include "compiler/Input/Iree/Accesses.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Address.h"
#include "simulator/Ops/Combiner.h"
#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/MemRefLayout.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Slice.h"
#include "simulator/Ops/Views.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell::sim {
namespace {

/// What each running `memref.alloca_scope` will free.
struct StackBuffers {
  std::map<std::pair<Frame *, Operation *>, std::vector<BufferRef>> ofScope;
};

/// Made-up addresses, far apart and aligned to everything, so that a run can be repeated.
struct BufferAddresses {
  DenseMap<const Buffer *, int64_t> numbers;
};

} // namespace

/// Gives a layout's symbols their values, which makes its offset and strides static.
static void bindSymbols(MemRefLayout &layout, const AffineFunction &map,
                        ArrayRef<int64_t> symbols) {
  Sizes operands(layout.strides.size());
  llvm::append_range(operands, symbols);
  layout.offset = map.evaluate(0, operands);
  for (auto [index, stride] : llvm::zip(operands, layout.strides)) {
    index = 1;
    stride = static_cast<uint64_t>(map.evaluate(0, operands)) - layout.offset;
    index = 0;
  }
}

static void emitAllocation(Translator &t, Operation *op, ValueRange dynamicSizes,
                           ValueRange symbolOperands) {
  auto type = cast<MemRefType>(op->getResult(0).getType());
  MemRefLayout layout(type);
  std::optional<AffineFunction> map;
  if (layout.isStrided && !symbolOperands.empty()) {
    AffineMap written = type.getLayout().getAffineMap();
    if (written.getNumResults() == 1)
      map.emplace(written);
  }
  bool isShared = isInWorkgroupMemory(type);
  Operation *scope = isa<memref::AllocaOp>(op) && !isShared
                         ? op->getParentOfType<memref::AllocaScopeOp>()
                         : nullptr;
  // IREE hoists a workgroup's stack buffers out of the loop that stands for the grid.
  auto function = op->getParentOfType<func::FuncOp>();
  bool isOwn = isa<memref::AllocaOp>(op) && function && iree::isDispatch(function);
  t.emit([op, layout, map, isShared, isOwn, scope, sizes = t.sizes(type, dynamicSizes),
          symbols = t.indices(symbolOperands), to = t.array(op->getResult(0))](Frame &f) {
    auto allocate = [&] {
      if (!map)
        return layout.allocate(f[sizes]);
      MemRefLayout bound = layout;
      bindSymbols(bound, *map, f[symbols]);
      return bound.allocate(f[sizes]);
    };
    f[to] = isShared ? allocateShared(op, allocate) : allocate();
    f[to].buffer->madeBy = op;
    f[to].buffer->isPerWorkgroup |= isOwn;
    if (scope)
      f.machine.getState<StackBuffers>().ofScope[{&f, scope}].push_back(f[to].buffer);
  });
}

static void translateAllocaScope(Translator &t, memref::AllocaScopeOp op) {
  Block &block = op.getBodyRegion().front();
  t.emit([scope = op.getOperation(), body = t.block(block),
          leave = t.moves(block.getTerminator()->getOperands(), op.getResults())](Frame &f) {
    body(f);
    leave(f);
    if (auto made = f.machine.getState<StackBuffers>().ofScope.extract({&f, scope}))
      for (const BufferRef &buffer : made.mapped())
        buffer->free(scope);
  });
}

static void translateRealloc(Translator &t, memref::ReallocOp op) {
  Value size = op.getDynamicResultSize();
  emitArrayFrom(t, op.getSourceMutable(),
                [op = op.getOperation(),
                 sizes = t.sizes(op.getType(), size ? ValueRange(size) : ValueRange())](
                    Frame &f, const Array &old) {
                  Array result = Array::allocate(old.element, f[sizes]);
                  result.buffer->madeBy = op;
                  int64_t kept = std::min(old.sizes[0], result.sizes[0]);
                  copy(old.slice({0}, kept), result.slice({0}, kept));
                  deallocate(old, op);
                  return result;
                });
}

static void translateGetGlobal(Translator &t, memref::GetGlobalOp op) {
  auto global = dyn_cast<memref::GlobalOp>(t.program.lookUp(op, op.getNameAttr()));
  if (!global || global.isExternal())
    unsupported("the global @" + op.getName() + ", which this module does not define");
  MemRefType type = global.getType();
  // As in CUDA, a shared array of no size is the launch's dynamic shared memory.
  if (isInWorkgroupMemory(type) && type.getNumElements() == 0)
    return t.emit([type, element = Element::in(type), to = t.array(op.getResult())](Frame &f) {
      f[to] =
          Workgroup::get().getDynamicShared(type.getContext()).view(element, 0, type.getShape());
    });
  Attribute value = global.isUninitialized() ? nullptr : global.getInitialValueAttr();
  if (value)
    requireIndexable(type);
  t.emit([declaration = global.getOperation(), type, value, layout = MemRefLayout(type),
          isConstant = global.getConstant(), isShared = isInWorkgroupMemory(type),
          to = t.array(op.getResult())](Frame &f) {
    auto make = [&] {
      Array array;
      if (value) {
        array = f.machine.getConstant(
            value, RankedTensorType::get(type.getShape(), type.getElementType()));
        if (isConstant && array.buffer->isReadOnly && array.isDense() && layout.describes(array))
          return array;
      }
      array = value ? layout.clone(array) : layout.allocate(type.getShape());
      array.buffer->madeBy = declaration;
      array.buffer->isReadOnly = isConstant;
      // It is older than any loop, though it is made when it is first used.
      if (!isShared)
        array.buffer->birth = 0;
      return array;
    };
    f[to] = isShared ? allocateShared(declaration, make)
                     : f.machine.getGlobal(declaration, [&] { return Datum{{}, make()}; }).array;
  });
}

static void addLifetimeRules(Rules &rules) {
  rules.addEach<memref::AllocOp, memref::AllocaOp>([](Translator &t, auto op) {
    emitAllocation(t, op, op.getDynamicSizes(), op.getSymbolOperands());
  });
  rules.add([](Translator &t, memref::DeallocOp op) {
    t.emit([op, from = t.array(op.getMemref())](Frame &f) { deallocate(f[from], op); });
  });
  rules.add(translateAllocaScope);
  rules.add(translateRealloc);
  rules.add(translateGetGlobal);
}

/// Throws unless positions in a memref of this type are those that its layout gives.
static void requireStrided(Type type) {
  if (isa<MemRefType>(type) && !MemRefLayout(type).isStrided)
    unsupported("a view of " + formatType(type));
}

static void translateMemRefCast(Translator &t, memref::CastOp op) {
  auto type = cast<ShapedType>(op.getType());
  emitArrayFrom(
      t, op.getSourceMutable(), [type, layout = MemRefLayout(type)](Frame &, Array array) {
        if (!type.hasRank())
          return array;
        array.checkShape(type);
        // The identity layout also fixes the strides that its type cannot know.
        bool mustBeDense = cast<MemRefType>(type).getLayout().isIdentity();
        if (!layout.describes(array) || (mustBeDense && array.count() > 0 && !array.isDense()))
          illegal("a memref with the strides " + formatIndices(array.strides) + " and the offset " +
                  Twine(array.offset) + " is no " + formatType(type));
        return array;
      });
}

static void translateMemRefCollapse(Translator &t, memref::CollapseShapeOp op) {
  requireStrided(op.getSrcType());
  emitArrayFrom(
      t, op.getSrcMutable(), [groups = op.getReassociationIndices()](Frame &, Array array) {
        Sizes sizes = collapseSizes(array.sizes, groups), strides;
        for (const ReassociationIndices &group : groups) {
          int64_t step = array.strides[group.back()], inside = 1;
          for (int64_t dimension : llvm::reverse(group)) {
            if (array.sizes[dimension] == 1 || array.count() == 0)
              continue;
            if (inside == 1)
              step = array.strides[dimension];
            if (array.strides[dimension] != step * inside)
              illegal("the dimensions " + formatIndices(group) + " of " + formatShape(array.sizes) +
                      " are not contiguous: its strides are " + formatIndices(array.strides));
            inside *= array.sizes[dimension];
          }
          strides.push_back(step);
        }
        array.sizes = std::move(sizes);
        array.strides = std::move(strides);
        return array;
      });
}

static void translateReinterpretCast(Translator &t, memref::ReinterpretCastOp op) {
  if (!MemRefLayout(op.getSource().getType()).packedCount)
    requireStrided(op.getSource().getType());
  emitArrayFrom(t, op.getSourceMutable(),
                [type = op.getType(), given = Slice(t, op, {})](Frame &f, Array array) {
                  array.offset = f[given.offsets.front()];
                  array.sizes = f[given.sizes];
                  array.strides = f[given.strides];
                  getReach(array.offset, array.sizes, array.strides);
                  array.checkShape(type);
                  return array;
                });
}

static void translateMemRefView(Translator &t, memref::ViewOp op) {
  emitArrayFrom(t, op.getSourceMutable(),
                [element = Element::in(op.getType()), shift = t.index(op.getByteShift()),
                 sizeSlots = t.sizes(op.getType(), op.getSizes())](Frame &f, const Array &bytes) {
                  Sizes sizes = f[sizeSlots];
                  int64_t first = f[shift], length = element.bytesFor(countElements(sizes));
                  if (length > 0 && (first < 0 || first > bytes.sizes[0] - length))
                    illegal("a view of " + Twine(length) + " bytes from " + Twine(first) +
                            " is out of bounds for " + Twine(bytes.sizes[0]) + " bytes");
                  return bytes.view(element, length > 0 ? first : 0, sizes);
                });
}

static void translateMetadata(Translator &t, memref::ExtractStridedMetadataOp op) {
  requireStrided(op.getSource().getType());
  t.emit([from = t.array(op.getSource()), base = t.array(op.getBaseBuffer()),
          offset = t.cells(op.getOffset()), sizes = t.slots(op.getSizes()),
          strides = t.slots(op.getStrides())](Frame &f) {
    Array array = f[from];
    f.setIndex(offset, std::exchange(array.offset, 0));
    for (auto [slot, size] : llvm::zip(sizes, array.sizes))
      f.setIndex(slot.cells, size);
    for (auto [slot, stride] : llvm::zip(strides, array.strides))
      f.setIndex(slot.cells, stride);
    array.sizes.clear();
    array.strides.clear();
    f[base] = std::move(array);
  });
}

static void addMemRefViewRules(Rules &rules) {
  rules.addEach<memref::AssumeAlignmentOp, memref::DistinctObjectsOp, memref::MemorySpaceCastOp>(
      [](Translator &t, Operation *op) { t.emitMoves(op->getOperands(), op->getResults()); });
  rules.add([](Translator &t, memref::SubViewOp op) {
    requireIndexable(op.getSourceType());
    emitArrayFrom(t, op.getSourceMutable(),
                  [slice = Slice(t, op, op.getDroppedDims())](Frame &f, const Array &whole) {
                    return slice.of(f, whole);
                  });
  });
  rules.add([](Translator &t, memref::ExpandShapeOp op) {
    requireStrided(op.getSrcType());
    emitExpansion(t, op.getSrcMutable(), op.getReassociationIndices(),
                  t.indices(op.getMixedOutputShape()));
  });
  rules.add([](Translator &t, memref::ReshapeOp op) {
    auto type = cast<ShapedType>(op.getType());
    emitArrayFrom(
        t, op.getSourceMutable(),
        [type, shape = t.array(op.getShape())](Frame &f, const Array &array) {
          if (!array.isDense())
            illegal("cannot reshape a memref with the strides " + formatIndices(array.strides));
          SmallVector<int64_t> sizes = readIntegers(f[shape], "a size");
          if (countElements(sizes) != array.count())
            illegal("cannot reshape " + formatShape(array.sizes) + " to " + formatShape(sizes));
          Array result = array.view(array.element, 0, sizes);
          if (type.hasRank())
            result.checkShape(type);
          return result;
        });
  });
  rules.add([](Translator &t, memref::TransposeOp op) {
    requireIndexable(op.getIn().getType());
    Sizes order;
    for (unsigned result : llvm::seq(op.getPermutation().getNumResults()))
      order.push_back(op.getPermutation().getDimPosition(result));
    emitArrayFrom(t, op.getInMutable(),
                  [order](Frame &, const Array &array) { return array.transpose(order); });
  });
  rules.add([](Translator &t, memref::DimOp op) {
    emitDimension(t, op.getSource(), op.getIndex(), op.getResult());
  });
  rules.add([](Translator &t, memref::RankOp op) { emitRank(t, op.getMemref(), op.getResult()); });
  rules.add([](Translator &t, memref::ExtractAlignedPointerAsIndexOp op) {
    t.emit([from = t.array(op.getSource()), to = t.cells(op.getResult())](Frame &f) {
      auto &numbers = f.machine.getState<BufferAddresses>().numbers;
      int64_t number = numbers.try_emplace(f[from].buffer.get(), numbers.size() + 1).first->second;
      f.setIndex(to, (number << 40) + f[from].origin);
    });
  });
  rules.add(translateMemRefCast);
  rules.add(translateMemRefCollapse);
  rules.add(translateReinterpretCast);
  rules.add(translateMemRefView);
  rules.add(translateMetadata);
}

static void translateCopy(Translator &t, memref::CopyOp op) {
  auto source = dyn_cast<MemRefType>(op.getSource().getType());
  auto target = dyn_cast<MemRefType>(op.getTarget().getType());
  std::optional<int64_t> packedCount;
  if (source && target && source.getLayout() == target.getLayout())
    packedCount = MemRefLayout(source).packedCount;
  if (!packedCount)
    llvm::for_each(op->getOperandTypes(), requireIndexable);
  t.emit(
      [packedCount, source = t.array(op.getSource()), target = t.array(op.getTarget())](Frame &f) {
        auto identify = [](const Array &a) {
          return std::tie(a.buffer, a.origin, a.offset, a.sizes, a.strides);
        };
        const Array &from = f[source], &to = f[target];
        if (identify(from) == identify(to))
          return;
        if (packedCount)
          copyPacked(from, to, *packedCount);
        else
          copy(from, to);
      });
}

/// Gives the element's old value, and stores what `update` then leaves in `updated`.
static void emitAtomic(Translator &t, Address at, CellSlot old, Step update, CellSlot updated) {
  t.emit([at = std::move(at), old, update = std::move(update), updated](Frame &f) {
    AtomicScope atomic;
    Sizes indices = at.getIndices(f);
    f[at.array].load(indices, f[old]);
    update(f);
    f[at.array].store(indices, f[updated]);
  });
}

static void addAtomicRules(Rules &rules) {
  rules.add([](Translator &t, memref::AtomicRMWOp op) {
    CellSlot old = t.cells(op.getResult()), updated = t.temporary(old.count);
    Kernel combine = getCombiner(op.getKind(), getElementTypeOrSelf(op.getType()));
    auto update = [old, updated, combine, value = t.cells(op.getValue())](Frame &f) {
      combine(f.machine, old.count / combine.result.cells, f[updated], f[old], f[value]);
    };
    emitAtomic(t, Address(t, op.getMemref(), op.getIndices()), old, update, updated);
  });
  rules.add([](Translator &t, memref::GenericAtomicRMWOp op) {
    Block &block = op.getAtomicBody().front();
    CellSlot old = t.cells(op.getResult());
    auto update = [old, current = t.cells(op.getCurrentValue()), body = t.block(block)](Frame &f) {
      std::copy_n(f[old], old.count, f[current]);
      body(f);
    };
    emitAtomic(t, Address(t, op.getMemref(), op.getIndices()), old, update,
               t.cells(block.getTerminator()->getOperand(0)));
  });
}

void addMemRefRules(Rules &rules) {
  addLifetimeRules(rules);
  addMemRefViewRules(rules);
  addAtomicRules(rules);
  rules.add([](Translator &t, memref::LoadOp op) {
    emitLoad(t, Address(t, op.getMemref(), op.getIndices()), op.getResult());
  });
  rules.add([](Translator &t, memref::StoreOp op) {
    emitStore(t, op.getValue(), Address(t, op.getMemref(), op.getIndices()));
  });
  rules.add(translateCopy);
  rules.add([](Translator &t, memref::DmaStartOp op) {
    emitDma(t, {Address(t, op.getSrcMemRef(), op.getSrcIndices()),
                Address(t, op.getDstMemRef(), op.getDstIndices()), op.getNumElements(),
                op.getStride(), op.getNumElementsPerStride()});
  });
  rules.addEach<memref::DmaWaitOp, memref::PrefetchOp>([](Translator &, Operation *) {});
}

} // namespace stepwell::sim
