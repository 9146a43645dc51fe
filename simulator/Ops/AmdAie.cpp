// The ops of iree-amd-aie before it joins each core's parts into one program. Until then a kernel
// has its meaning when it runs in order, as one thread.

#include "compiler/Dialect/Index.h"
#include "compiler/Input/Iree/AmdAieOps.h"
#include "simulator/Ops/Iree.h"

namespace stepwell::sim {

namespace {
/// The elements that one side of a copy walks.
class Walk {
public:
  Walk(Translator &t, Value buffer, ArrayRef<SmallVector<OpFoldResult>> lists)
      : buffer(t.array(buffer)), offsets(t.indices(lists[0])), sizes(t.indices(lists[1])),
        strides(t.indices(lists[2])) {}

  Array get(Frame &frame) const {
    Array walk = frame[buffer];
    if (sizes.empty())
      return walk;
    walk.sizes = frame[sizes];
    walk.strides = frame[strides];
    // The reads and writes are checked against the buffer.
    for (auto [offset, stride] : llvm::zip_equal(frame[offsets], walk.strides))
      walk.offset = plus(walk.offset, times(offset, stride));
    return walk;
  }

private:
  ArraySlot buffer;
  IndexSlots offsets;
  IndexSlots sizes;
  IndexSlots strides;
};
} // namespace

template <typename Op>
static void emitCopy(Translator &t, Op op) {
  SmallVector<SmallVector<OpFoldResult>> lists = amdaie::getLists(op);
  t.emit([target = Walk(t, op.getTarget(), ArrayRef(lists).take_front(3)),
          source = Walk(t, op.getSource(), ArrayRef(lists).take_back(3))](Frame &f) {
    Array from = source.get(f);
    Array to = target.get(f);
    if (from.count() != to.count())
      illegal("it reads " + Twine(from.count()) + " elements, but writes " + Twine(to.count()));
    copy(from.clone().reshape(to.sizes), to);
  });
}

void addAmdAieRules(Rules &rules) {
  rules.add(emitCopy<amdaie::AirCopyOp>);
  rules.add([](Translator &t, amdaie::DmaOp op) {
    t.setConstant(op, Cell());
    if (llvm::none_of(op->getUsers(), llvm::IsaPred<amdaie::ProduceOp>))
      emitCopy(t, op);
  });
  rules.add([](Translator &t, amdaie::ProduceOp op) {
    auto dma = op.getDma().getDefiningOp<amdaie::DmaOp>();
    if (!dma)
      unsupported("what it produces for is no 'amdaie.dma_cpy_nd'");
    emitCopy(t, dma);
  });
  rules.add([](Translator &, amdaie::ConsumeOp) {});
  rules.add([](Translator &t, amdaie::TileOp op) { t.setConstant(op, Cell()); });
  rules.addEach<amdaie::FromMemRefOp, amdaie::AccessOp>([](Translator &t, auto op) {
    t.emit([from = t.array(op.getBuffer()), to = t.array(op)](Frame &f) { f[to] = f[from]; });
  });
  rules.add([](Translator &t, amdaie::CoreOp op) {
    t.setConstant(op, Cell());
    t.emit(t.block(op.getBody().front()));
  });
}

} // namespace stepwell::sim
