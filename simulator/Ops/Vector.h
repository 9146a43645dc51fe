// What the files of the `vector` dialect share.

#ifndef STEPWELL_SIMULATOR_OPS_VECTOR_H
#define STEPWELL_SIMULATOR_OPS_VECTOR_H

#include "simulator/Ops/Address.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell::sim {

void addVectorMemoryRules(Rules &rules);
void addVectorPrintRules(Rules &rules);
void addVectorReductionRules(Rules &rules);
void addVectorTransferRules(Rules &rules);

void emitVectorLoad(Translator &t, const Address &from, Value result);
void emitVectorStore(Translator &t, Value value, const Address &to);

/// A scalar has none.
inline ArrayRef<int64_t> getLaneShape(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getShape() : ArrayRef<int64_t>();
}

/// For each point of `sizes`, in row-major order, the sum of its indices times `strides`.
std::vector<uint32_t> tabulate(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides);

/// Copies the lanes of `from` that `table` lists, each of `width` cells.
inline void gatherLanes(Cell *to, const Cell *from, ArrayRef<uint32_t> table, size_t width) {
  if (width == 1)
    for (uint32_t lane : table)
      *to++ = from[lane];
  else
    for (uint32_t lane : table)
      to = std::copy_n(from + lane * width, width, to);
}

/// The mask of the `vector.mask` around `op`, or null.
Value getEnclosingMask(Operation *op);

/// Which lanes an op on memory touches: those that its own mask, and any around it, have set.
class LaneMask {
public:
  LaneMask(Translator &t, Operation *op, Value own);

  bool isAbsent() const { return masks.empty(); }
  bool isSet(Frame &frame, int64_t lane) const {
    for (CellSlot mask : masks) {
      const Cell &cell = frame[mask][lane];
      if (cell.undefined) [[unlikely]]
        undefinedReaches("the mask of an access");
      if (!cell.bits)
        return false;
    }
    return true;
  }
  /// Calls `visit(start, length)` for each run of set lanes among the `count` from `first` on.
  /// `start` counts from `first`.
  template <typename Visit>
  void forEachRun(Frame &frame, int64_t first, int64_t count, Visit visit) const {
    for (int64_t start = 0, end = 0; start < count; start = ++end) {
      end = isAbsent() ? count : start;
      while (end < count && isSet(frame, first + end))
        ++end;
      if (end > start)
        visit(start, end - start);
    }
  }

private:
  SmallVector<CellSlot, 2> masks;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_VECTOR_H
