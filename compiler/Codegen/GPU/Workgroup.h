// Emits a launch, and what its threads do together.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H
#define STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H

#include "compiler/Target/GpuChip.h"
#include "compiler/Target/TileLayout.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

/// An array in shared memory.
struct Shared {
  Value load(Index offset) const;
  void store(Index offset, Value value) const;
  /// For an array of i32: 1, 2 or 4 words at once, at an offset that is a multiple of that.
  Values loadWords(Index offset, int64_t count) const;
  void storeWords(Index offset, ValueRange words) const;

  Emitter *b = nullptr;
  Value buffer;
};

Values splitVector(Emitter &b, Value vector);
Value joinVector(Emitter &b, ValueRange elements);

class Workgroup {
public:
  /// Runs `body` on each of `threads` threads of `count` workgroups.
  static void launch(Emitter &b, Index count, int64_t threads,
                     function_ref<void(Workgroup &)> body);

  Shared allocate(Type element, int64_t count);

  /// All threads must reach these three together.
  void meet();
  /// The value of the lane whose number is this one's XOR `distance`.
  Value shuffle(Value value, int64_t distance);
  /// Combines `value` among the threads whose starts differ only along `dimension`. Each gets the
  /// same result. Lanes of a subgroup exchange by shuffles, and the rest through shared memory.
  Value reduce(const TileLayout &layout, int64_t dimension, Value value,
               function_ref<Value(Value, Value)> combine);

  Emitter &b;
  Index number;
  Index thread;
  int64_t threads;
  GpuChip chip;
  int64_t lanes;

private:
  Workgroup(Emitter &b, gpu::LaunchOp op, Index count, int64_t threads);

  gpu::LaunchOp op;
  DenseMap<Type, Shared> exchanges;
};

/// Runs `body` on a thread of its own for each number below `count`.
void launchEach(Emitter &b, Index count, int64_t threads, function_ref<void(Index)> body);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_WORKGROUP_H
