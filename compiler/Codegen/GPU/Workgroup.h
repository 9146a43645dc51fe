// Emits a launch, and what its threads do together.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H
#define STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H

#include "compiler/Target/TileLayout.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

/// An array in shared memory.
struct Shared {
  Value load(Index offset) const;
  void store(Index offset, Value value) const;

  Emitter *b = nullptr;
  Value buffer;
};

class Workgroup {
public:
  /// Runs `body` on each of `threads` threads of `count` workgroups.
  static void launch(Emitter &b, Index count, int64_t threads,
                     function_ref<void(Workgroup &)> body);

  Shared allocate(Type element, int64_t count);

  /// All threads must reach these two together.
  void meet();
  /// Combines `value` among the threads whose starts differ only along `dimension`. Each gets the
  /// same result. Lanes of a subgroup exchange by shuffles, and the rest through shared memory.
  Value reduce(const TileLayout &layout, int64_t dimension, Value value,
               function_ref<Value(Value, Value)> combine);

  Emitter &b;
  Index number;
  Index thread;
  int64_t threads;

private:
  Workgroup(Emitter &b, gpu::LaunchOp op, Index count, int64_t threads);

  gpu::LaunchOp op;
  int64_t lanes;
  DenseMap<Type, Shared> exchanges;
};

/// Runs `body` on a thread of its own for each number below `count`.
void launchEach(Emitter &b, Index count, int64_t threads, function_ref<void(Index)> body);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H
