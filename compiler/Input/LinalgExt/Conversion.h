// What the conversions of `iree_linalg_ext` ops share. Each checks its op, since parsing does not.

#ifndef STEPWELL_COMPILER_INPUT_LINALGEXT_CONVERSION_H
#define STEPWELL_COMPILER_INPUT_LINALGEXT_CONVERSION_H

#include "compiler/Input/Build.h"
#include "compiler/Input/LinalgExt/Ops.h"

namespace stepwell::linalg_ext {

inline RankedTensorType getType(Value tensor) { return cast<RankedTensorType>(tensor.getType()); }

/// One op, whose replacement goes just before it.
struct Conversion {
  explicit Conversion(Operation *op);

  /// Each reports what it does not find.
  LogicalResult expectTensors(size_t leastInputs, size_t mostInputs, size_t destinations);
  LogicalResult expectRegion(TypeRange arguments, Type result);
  LogicalResult expectIndices(Value tensor);
  /// `tensor` is shaped as `like`, but for `dimension`, which it lacks or else may have any size.
  /// Sizes that are not known are checked when the program runs.
  LogicalResult expectShape(Value tensor, Value like, std::optional<uint64_t> dimension,
                            bool lacksIt = false);
  void expectSize(Value tensor, int64_t dimension, Index size);

  /// Emits the op's region on `arguments`.
  Value call(ValueRange arguments);
  /// A generic that fills `destinations` element by element. `compute` takes the position, and the
  /// elements of `operands` and of `destinations`, which all have one shape.
  using Body = function_ref<Values(ArrayRef<Value> position, ValueRange elements)>;
  Values map(ValueRange operands, ValueRange destinations, Body compute);
  /// Converts an integer to or from `index`.
  Value castIndex(Value value, Type type);

  Operation *op;
  Emitter b;
  Values inputs;
  Values outputs;
  /// Null if it has no region.
  Block *body = nullptr;
};

/// A box of elements in a tensor.
class Window {
public:
  Window(Emitter &b, ArrayRef<Index> start, ArrayRef<Index> extent);
  Value extract(Value whole) const;
  Value insert(Value piece, Value whole) const;

private:
  Emitter &b;
  SmallVector<OpFoldResult> offsets;
  SmallVector<OpFoldResult> sizes;
  SmallVector<OpFoldResult> strides;
};

FailureOr<Values> convertAttention(Conversion &c, bool isOnline);
FailureOr<Values> convertGather(Conversion &c, ArrayRef<int64_t> dimensionMap);
FailureOr<Values> convertScatter(Conversion &c, ArrayRef<int64_t> dimensionMap);
FailureOr<Values> convertScan(Conversion &c, uint64_t dimension, bool isInclusive);
FailureOr<Values> convertArgCompare(Conversion &c, uint64_t dimension);
FailureOr<Values> convertSort(Conversion &c, uint64_t dimension);
FailureOr<Values> convertTopk(Conversion &c, uint64_t dimension);

} // namespace stepwell::linalg_ext

#endif // STEPWELL_COMPILER_INPUT_LINALGEXT_CONVERSION_H
