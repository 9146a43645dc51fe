#include "simulator/Interpreter/Frame.h"

namespace stepwell::sim {

Datum Frame::get(const Slot &slot) {
  if (slot.isArray)
    return {.array = take(slot.array)};
  const Cell *first = (*this)[slot.cells];
  return {.cells = SmallVector<Cell, 2>(first, first + slot.cells.count)};
}

void Frame::set(const Slot &slot, Datum value) {
  if (slot.isArray ? !value.array.buffer : value.cells.size() != slot.cells.count)
    illegal("a value is not of the type that is expected of it");
  if (slot.isArray)
    (*this)[slot.array] = std::move(value.array);
  else
    llvm::copy(value.cells, (*this)[slot.cells]);
}

void Code::append(Operation *op, Step step) { steps.emplace_back(std::move(step), op); }

void Code::operator()(Frame &frame) const {
  // The terminator counts too, so that no loop is free.
  frame.machine.countSteps(steps.size() + 1);
  Thread &thread = frame.machine.thread;
  for (const auto &[step, op] : steps) {
    try {
      thread.op = op;
      step(frame);
    } catch (Fault &fault) {
      if (!fault.op)
        fault.op = op;
      throw;
    }
  }
}

static bool isSameSlot(const Slot &a, const Slot &b) {
  return a.isArray == b.isArray &&
         (a.isArray ? a.array.number == b.array.number : a.cells.first == b.cells.first);
}

Moves::Moves(ArrayRef<Slot> from, ArrayRef<Slot> to) {
  if (from.size() != to.size())
    unsupported(Twine(from.size()) + " values cannot stand for " + Twine(to.size()));
  for (auto [source, target] : llvm::zip_equal(from, to)) {
    if (source.isArray != target.isArray || source.cells.count != target.cells.count)
      unsupported("a value cannot stand for one of another kind");
    if (isSameSlot(source, target))
      continue;
    overlap |=
        llvm::any_of(pairs, [&](auto &earlier) { return isSameSlot(earlier.second, source); });
    pairs.emplace_back(source, target);
  }
}

void Moves::operator()(Frame &frame) const {
  if (overlap) {
    SmallVector<Datum, 0> values;
    for (const auto &pair : pairs)
      values.push_back(frame.get(pair.first));
    for (auto [pair, value] : llvm::zip_equal(pairs, values))
      frame.set(pair.second, std::move(value));
    return;
  }
  for (const auto &[source, target] : pairs) {
    if (source.isArray)
      frame[target.array] = frame.take(source.array);
    else if (source.cells.count == 1)
      *frame[target.cells] = *frame[source.cells];
    else
      std::copy_n(frame[source.cells], source.cells.count, frame[target.cells]);
  }
}

} // namespace stepwell::sim
