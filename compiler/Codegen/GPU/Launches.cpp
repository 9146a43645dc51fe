#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Narrow/Bits.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/IR/Iterators.h"

namespace stepwell {

SmallVector<gpu::LaunchOp> getLaunches(sw::KernelOp kernel) {
  return llvm::to_vector(kernel.getOps<gpu::LaunchOp>());
}

static void expandFrom(Operation *op, function_ref<Values(Emitter &, Operation *)> expand) {
  while (op) {
    Operation *previous = op->getPrevNode();
    Block *block = op->getBlock();
    Emitter b(op->getLoc(), op);
    if (Values results = expand(b, op); !results.empty()) {
      op->replaceAllUsesWith(ArrayRef(results).take_front(op->getNumResults()));
      op->erase();
      op = previous ? previous->getNextNode() : &block->front();
      continue;
    }
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        expandFrom(&inner.front(), expand);
    op = op->getNextNode();
  }
}

void expandOps(gpu::LaunchOp launch, function_ref<Values(Emitter &, Operation *)> expand) {
  expandFrom(&launch.getBody().front().front(), expand);
}

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && op->getNumResults() > 0 && isOpTriviallyDead(op))
      op->erase();
  });
}

Values toWords(Emitter &b, ValueRange elements) {
  int64_t stride = getStoredBits(elements.front().getType());
  Values words;
  for (auto [i, element] : llvm::enumerate(elements)) {
    Bits bits(b, element);
    int64_t shift = static_cast<int64_t>(i) * stride % 32;
    if (shift != 0)
      words.back() = Bits(b, words.back()) | bits.resize(32) << shift;
    for (int64_t first = 0; shift == 0 && first < stride; first += 32)
      words.push_back((bits.resize(std::max<int64_t>(stride, 32)) >> first).resize(32));
  }
  return words;
}

Value getWholeBuffer(Value buffer) {
  while (auto view = buffer.getDefiningOp<sw::ViewOp>())
    buffer = view.getSource();
  return buffer;
}

Index countBufferBytes(Emitter &b, Value whole) {
  return getArrayBytes(getElementTypeOrSelf(whole), sizesOf(b, whole));
}

} // namespace stepwell
