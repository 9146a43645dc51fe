// How the blocked matmul is cut: into strips of rows, blocks for the caches, and parts for threads.
// What follows from dynamic sizes, or from the machine, is computed in the kernel.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_BLOCKING_H
#define STEPWELL_COMPILER_CODEGEN_CPU_BLOCKING_H

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

class Blocking {
public:
  Blocking(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile);

  /// Whether there are few enough rows for the wait on the rhs to matter.
  Condition isShort() const;
  /// A flat tile of a constant is bound by memory, which is faster when read in several places.
  Index countPanelsAtOnce(Index height) const;
  /// The row where a strip starts that would start at `nominal` if all were full.
  Index locateStrip(Index nominal) const;
  /// A microkernel has loads and stores to spare, so a copy that it makes costs nothing.
  bool canPackInPassing() const;
  bool readsLhsInPlace() const;
  /// An lhs that is not stored by rows is packed several strips at a time, to use whole lines.
  int64_t getRowsPackedAtOnce() const;

  const Matmul &matmul;
  const CpuInstruction &instruction;
  RegisterTile tile;
  Type operandType;
  int64_t operandBytes;
  int64_t panelWidth;

  /// The strips that have all of a tile's rows, and the heights that any can have.
  Index fullStrips;
  SmallVector<int64_t> heights;
  Split rows;
  Split columns;
  Split depth;
  Index blocks;
  Index workers;
  /// Whether threads pack the rhs together, and all read that one copy.
  Condition isShared;
  /// In elements: from one packed panel to the next, and one packed block.
  Index panelStride;
  Index blockSize;

private:
  Condition isFlat() const;
  void chooseStrips();
  int64_t chooseDepthUnit() const;
  void chooseBlocks();
  void chooseThreads();
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_BLOCKING_H
