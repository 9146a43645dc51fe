// Chooses how an NPU's cores share a kernel, by a model of their memories and of the streams.

#ifndef STEPWELL_COMPILER_SCHEDULE_NPU_H
#define STEPWELL_COMPILER_SCHEDULE_NPU_H

#include "compiler/Schedule/NpuKernel.h"

namespace stepwell {

/// A schedule, with what follows from it. See `NpuScheduleAttr` for the fields.
struct NpuPlan {
  /// How an input that is no factor reaches the cores: in objects of a factor's stream, which all
  /// the cores on that stream receive.
  struct Passenger {
    int64_t stream;
    /// Of one core's part.
    int64_t bytes;
    /// The parts for the cores on the stream: one for each, or one for all.
    int64_t parts;
    /// How often those are sent, in order to fill whole objects.
    int64_t repeats;
    int64_t objects;
  };

  static NpuPlan get(const NpuKernel &kernel, const NpuChip &chip, sw::NpuScheduleAttr schedule);
  sw::NpuScheduleAttr getAttr() const;

  /// The iterations of `loop` that one core takes at a time, and that all of them take.
  int64_t getTile(int64_t loop) const;
  int64_t getSpan(int64_t loop) const;
  int64_t getPaddedSize(int64_t loop) const;
  int64_t getTrips(int64_t loop) const { return getPaddedSize(loop) / getSpan(loop); }
  /// The tiles of the result that each core computes, and the steps of a contraction in each.
  int64_t countTiles() const;
  int64_t countSteps() const;

  /// Of the part of `operand` that a core works on at a time.
  int64_t countElements(const NpuOperand &operand) const;
  int64_t countBytes(const NpuOperand &operand) const {
    return countElements(operand) * operand.getBytes();
  }
  Passenger getPassenger(const NpuOperand &input) const;
  /// Whether the sums cannot wait in the result's buffer from one step to the next.
  bool needsAccumulator() const;

  /// Whether the chip has room for it.
  bool isLegal() const;

  const NpuKernel *kernel;
  const NpuChip *chip;
  /// Null without a contraction.
  const NpuInstruction *instruction = nullptr;
  int64_t m = 1, n = 1, k = 1;
  int64_t steps = 1;
  int64_t rows = 1, rowLoop = 0;
  int64_t columns = 1, columnLoop = 0;
  int64_t results = 2;
};

/// The kernel's sizes must then be padded as the plan says.
NpuPlan planForNpu(const NpuKernel &kernel, const NpuChip &chip);

/// The plans that the model ranks highest, and those that differ from `plan` in their buffers.
SmallVector<Attribute> listNeighbours(const NpuPlan &plan);

bool fits(sw::NpuScheduleAttr schedule, sw::KernelOp kernel);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_NPU_H
