// The `bufferization` dialect. A tensor never changes, so it shares a memref's buffer only if that
// cannot change either.

#include "compiler/Dialect/Sw.h"
#include "simulator/Ops/MemRefLayout.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Packed.h"
#include "simulator/Ops/Views.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace stepwell::sim {

static void translateToBuffer(Translator &t, bufferization::ToBufferOp op) {
  MemRefLayout layout(op.getType());
  // Upstream folds the pair away, so that a write to this buffer is a write to that one.
  if (auto origin = op.getTensor().getDefiningOp<bufferization::ToTensorOp>();
      origin && !layout.packedCount && !getPacking(origin.getBuffer().getType())) {
    t.emit([layout, from = t.array(origin.getBuffer()), tensor = t.array(op.getTensor()),
            to = t.array(op.getResult())](Frame &f) {
      const Array &buffer = f[from];
      bool isUsable = buffer.buffer && !buffer.buffer->freedBy && layout.describes(buffer);
      f[to] = isUsable ? buffer : layout.clone(f[tensor]);
    });
    return;
  }
  emitArrayFrom(t, op.getTensorMutable(),
                [layout, packing = getPacking(op.getType())](Frame &, const Array &tensor) {
                  return packing ? pack(tensor, packing) : layout.clone(tensor);
                });
}

static void translateMaterialize(Translator &t, bufferization::MaterializeInDestinationOp op) {
  ArraySlot destination = t.array(op.getDest());
  if (op.getResult()) {
    emitArrayFrom(t, op.getSourceMutable(),
                  [destination, isSame = op.getSource() == op.getDest()](Frame &f, Array source) {
                    if (!isSame && source.sizes != f[destination].sizes)
                      illegal("the source is " + formatShape(source.sizes) +
                              ", but the destination is " + formatShape(f[destination].sizes));
                    return source;
                  });
    return;
  }
  t.emit([source = t.array(op.getSource()), destination,
          packing = getPacking(op.getDest().getType())](Frame &f) {
    if (packing)
      copyPacked(pack(f[source], packing), f[destination], packing.getStorageSize());
    else
      copy(f[source], f[destination]);
  });
}

static void translateConditionalDealloc(Translator &t, bufferization::DeallocOp op) {
  t.emit([op, memrefs = t.slots(op.getMemrefs()), conditions = t.slots(op.getConditions()),
          retained = t.slots(op.getRetained()), owned = t.slots(op.getResults())](Frame &f) {
    llvm::SmallPtrSet<const Buffer *, 4> spared;
    for (const Slot &result : owned)
      *f[result.cells] = {};
    for (auto [memref, condition] : llvm::zip(memrefs, conditions)) {
      if (!f.test(condition.cells))
        continue;
      const Array &array = f[memref.array];
      for (auto [kept, result] : llvm::zip(retained, owned))
        if (f[kept.array].buffer == array.buffer) {
          spared.insert(array.buffer.get());
          *f[result.cells] = {1};
        }
      if (spared.insert(array.buffer.get()).second)
        deallocate(array, op);
    }
  });
}

void addBufferizationRules(Rules &rules) {
  rules.add([](Translator &t, bufferization::AllocTensorOp op) {
    if (op.getCopy())
      return emitArrayFrom(t, *op.getCopyMutable().begin(), [](Frame &, Array a) { return a; });
    t.emit([element = Element::in(op.getType()), to = t.array(op.getResult()),
            sizes = t.sizes(op.getType(), op.getDynamicSizes())](Frame &f) {
      f[to] = Array::empty(element, f[sizes]);
    });
  });
  rules.add([](Translator &t, bufferization::ToTensorOp op) {
    t.emit([packing = getPacking(op.getBuffer().getType()), from = t.array(op.getBuffer()),
            to = t.array(op.getResult())](Frame &f) {
      const Array &array = f[from];
      if (packing)
        f[to] = unpack(array, packing);
      else
        f[to] = array.buffer->isReadOnly ? array : array.clone();
    });
  });
  rules.add([](Translator &t, bufferization::CloneOp op) {
    emitArrayFrom(t, op.getInputMutable(),
                  [op, layout = MemRefLayout(op.getType())](Frame &, const Array &array) {
                    Array result = layout.clone(array);
                    result.buffer->madeBy = op;
                    return result;
                  });
  });
  rules.add([](Translator &, bufferization::DeallocTensorOp) {});
  rules.add(translateToBuffer);
  rules.add(translateMaterialize);
  rules.add(translateConditionalDealloc);
}

} // namespace stepwell::sim
