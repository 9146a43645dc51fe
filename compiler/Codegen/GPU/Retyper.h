// Replaces every value of some types by one or more of others, through loops and branches.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_RETYPER_H
#define STEPWELL_COMPILER_CODEGEN_GPU_RETYPER_H

#include "compiler/Codegen/GPU/Launches.h"

namespace stepwell {

/// Unlike a dialect conversion it works in order and folds as it goes, so the half of a value that
/// is known, such as the zeros of an extension, costs nothing later.
class Retyper {
public:
  explicit Retyper(gpu::LaunchOp launch) : b(launch.getLoc(), launch), launch(launch) {}
  virtual ~Retyper() = default;

  void run();

protected:
  /// Empty for a type that stays.
  virtual SmallVector<Type, 2> convert(Type type) const = 0;
  /// The parts of the one result, if any, of an op that takes or gives a type to be replaced.
  virtual Values rewrite(Operation *op) = 0;

  /// The value itself if its type stays.
  Values getParts(Value value) const;

  Emitter b;

private:
  void run(Block &block);
  bool isReplaced(Type type) const { return !convert(type).empty(); }
  Values flatten(ValueRange values) const;
  void assign(ValueRange old, ValueRange flat);
  Values rewriteMove(Operation *op);

  gpu::LaunchOp launch;
  DenseMap<Value, Values> parts;
  SmallVector<Operation *> replaced;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_RETYPER_H
