// The compact form that IR is translated to: closures over numbered slots of a frame.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_FRAME_H
#define STEPWELL_SIMULATOR_INTERPRETER_FRAME_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

/// A scalar or a vector: `count` cells, in row-major order.
struct CellSlot {
  uint32_t first = 0;
  uint32_t count = 0;
};

/// A value of any other type: a tensor, a memref, or a foreign handle to one.
struct ArraySlot {
  uint32_t number = 0;
  /// From `Translator::consumed`: nothing reads it later, so `Frame::take` may move it.
  bool isLastUse = false;
};

/// An integer that steers the program, and so must be defined. It is read as signed.
struct IndexSlot {
  uint32_t first = 0;
  uint32_t unusedBits = 0;
};
using IndexSlots = SmallVector<IndexSlot, 4>;

/// A `CellSlot` or an `ArraySlot`.
struct Slot {
  bool isArray = false;
  CellSlot cells;
  ArraySlot array;
};

/// The values of one call of one function, on one thread.
class Frame {
public:
  Frame(Machine &machine, ArrayRef<Cell> initialCells, size_t arrayCount)
      : machine(machine), cells(initialCells.begin(), initialCells.end()), arrays(arrayCount) {}

  Cell *operator[](CellSlot slot) { return cells.data() + slot.first; }
  Array &operator[](ArraySlot slot) { return arrays[slot.number]; }
  int64_t operator[](IndexSlot slot) const {
    const Cell &cell = cells[slot.first];
    if (cell.undefined) [[unlikely]]
      undefinedReaches("an address, a size or a loop's bound");
    return static_cast<int64_t>(cell.bits << slot.unusedBits) >> slot.unusedBits;
  }
  Sizes operator[](const IndexSlots &slots) const {
    Sizes values;
    for (IndexSlot slot : slots)
      values.push_back((*this)[slot]);
    return values;
  }

  /// Reads an i1 that decides a branch.
  bool test(CellSlot slot) const {
    if (cells[slot.first].undefined) [[unlikely]]
      undefinedReaches("a branch");
    return cells[slot.first].bits != 0;
  }
  /// Sets a scalar of type `index` or i64.
  void setIndex(CellSlot slot, int64_t value) {
    cells[slot.first] = {static_cast<uint64_t>(value)};
  }

  Array take(ArraySlot slot) {
    return slot.isLastUse ? std::move(arrays[slot.number]) : arrays[slot.number];
  }
  /// A tensor that the op may update in place.
  Array takeWritable(ArraySlot slot) {
    Array array = take(slot);
    array.makeWritable();
    return array;
  }

  Datum get(const Slot &slot);
  void set(const Slot &slot, Datum value);

  Machine &machine;
  /// How many points the body of a structured op is computing at once.
  size_t lanes = 1;

private:
  std::vector<Cell> cells;
  std::vector<Array> arrays;
};

using Step = std::function<void(Frame &)>;

/// Steps that run in order.
class Code {
public:
  void append(Operation *op, Step step);
  /// Counts its steps, and gives any fault the op that it came from.
  void operator()(Frame &frame) const;

private:
  std::vector<std::pair<Step, Operation *>> steps;
};

/// Assigns several slots at once, as a yield or a branch does.
class Moves {
public:
  Moves() = default;
  Moves(ArrayRef<Slot> from, ArrayRef<Slot> to);
  void operator()(Frame &frame) const;

private:
  SmallVector<std::pair<Slot, Slot>, 0> pairs;
  /// Whether a destination is a later source, so that all must be read first.
  bool overlap = false;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_FRAME_H
