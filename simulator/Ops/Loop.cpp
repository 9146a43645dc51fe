#include "simulator/Ops/Loop.h"

#include "simulator/Interpreter/Iterations.h"

namespace stepwell::sim {

CountedLoop::CountedLoop(Translator &t, Operation *loop, OperandRange inits) {
  Block &block = loop->getRegion(0).front();
  counter = t.cells(block.getArgument(0));
  counterMask = Element::of(block.getArgument(0).getType()).mask();
  carried = t.slots(block.getArguments().drop_front());
  areTensors = llvm::map_to_vector(loop->getResultTypes(), llvm::IsaPred<TensorType>);
  enter = {t.consumed(inits), carried};
  body = t.block(block);
  repeat = {t.consumed(block.getTerminator()->getOperands()), carried};
  for (Slot &slot : carried)
    slot.array.isLastUse = true;
  leave = {carried, t.slots(loop->getResults())};
}

void CountedLoop::operator()(Frame &frame, int64_t first, int64_t step, int64_t count) const {
  TripCounter trips(frame.machine.thread);
  auto iterate = [&](int64_t i) {
    trips.advance();
    *frame[counter] = {(first + static_cast<uint64_t>(i) * step) & counterMask};
    body(frame);
    repeat(frame);
  };
  enter(frame);
  // Iterations are independent only if they pass on nothing but tensors that they update in place.
  if (count > 2 && isSampling(frame.machine) &&
      llvm::all_of(carried, [](const Slot &slot) { return slot.isArray; })) {
    auto identify = [&](const Slot &slot) {
      const Array &array = frame[slot.array];
      return std::tuple(array.buffer.get(), array.buffer->birth, array.offset);
    };
    for (auto [slot, isTensor] : llvm::zip_equal(carried, areTensors))
      if (isTensor)
        frame[slot.array].makeWritable();
    auto before = llvm::map_to_vector(carried, identify);
    runInSequence(frame.machine, count, [&](int64_t i) {
      iterate(i);
      return llvm::equal(before, llvm::map_range(carried, identify));
    });
  } else {
    for (int64_t i = 0; i < count; ++i)
      iterate(i);
  }
  leave(frame);
}

} // namespace stepwell::sim
