// The control code of a design: the transfers between the host's memory and the array, and their
// order.

#ifndef STEPWELL_COMPILER_CODEGEN_NPU_TRANSFERS_H
#define STEPWELL_COMPILER_CODEGEN_NPU_TRANSFERS_H

#include "compiler/Schedule/Npu.h"

namespace stepwell::npu {

/// One loop of a DMA's addressing, in elements.
struct Dimension {
  int64_t size;
  int64_t stride;
};

/// Outermost first.
using Pattern = SmallVector<Dimension, 4>;

/// The same walk, without loops of size 1, and with neighbours joined where they can be.
Pattern simplify(ArrayRef<Dimension> pattern);

/// One of a shim tile's channels. `stream` is 0 or 1 for the cores' inputs, or `kResults`.
struct Channel {
  static constexpr int64_t kResults = 2;
  auto operator<=>(const Channel &) const = default;

  int64_t stream;
  /// The row of cores that the lhs of a contraction goes to. For all else, the column.
  int64_t line;
};

struct Transfer {
  Channel channel;
  /// The kernel's argument, and the first element in it.
  unsigned argument;
  int64_t offset;
  /// Exactly four, within the limits of a shim's descriptor.
  Pattern pattern;
};

/// In the order in which the cores come to them. Control code that starts them in this order cannot
/// deadlock, so long as it only ever waits for a transfer in order to start a later one on the same
/// channel: all that the cores need before the end of the one waited for has been started.
SmallVector<Transfer> planTransfers(const NpuPlan &plan);

} // namespace stepwell::npu

#endif // STEPWELL_COMPILER_CODEGEN_NPU_TRANSFERS_H
