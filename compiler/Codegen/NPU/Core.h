// The program of one core.

#ifndef STEPWELL_COMPILER_CODEGEN_NPU_CORE_H
#define STEPWELL_COMPILER_CODEGEN_NPU_CORE_H

#include "compiler/Dialect/Index.h"
#include "compiler/Schedule/Npu.h"

namespace stepwell::npu {

/// A tile of a matrix as a core holds it: in blocks, each of which one instruction takes.
struct Blocks {
  /// A factor keeps the orientation that it has in the host's memory.
  static Blocks ofFactor(const NpuPlan &plan, int64_t stream);

  MemRefType getType(Type element) const {
    return MemRefType::get({rows / blockRows, columns / blockColumns, blockRows * blockColumns},
                           element);
  }

  int64_t rows, columns;
  int64_t blockRows, blockColumns;
};

/// A contraction's blocks go down its columns first, so that three dimensions of a DMA unpack them.
MemRefType getResultType(const NpuPlan &plan, Type element);

/// What a core is connected to. Streams are numbered as in `Channel`.
class CorePorts {
public:
  virtual ~CorePorts() = default;
  virtual Values acquire(int64_t stream, int64_t count) = 0;
  virtual void release(int64_t stream, int64_t count) = 0;
  /// A buffer in the core's own memory.
  virtual Value allocate(MemRefType type, const Twine &name) = 0;
};

/// Emits an endless loop over tiles, so that the design can run again without being loaded again.
void emitCore(Emitter &b, const NpuPlan &plan, int64_t column, int64_t row, CorePorts &ports);

} // namespace stepwell::npu

#endif // STEPWELL_COMPILER_CODEGEN_NPU_CORE_H
