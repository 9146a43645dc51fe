// Where the loops of a contraction lead in memory. With windows and slices too, it is linear:
//   x[2 * m + tap, k], of 64 channels  ->  128 * m + 64 * tap + k

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_LAYOUT_H
#define STEPWELL_COMPILER_CODEGEN_CPU_LAYOUT_H

#include "compiler/Codegen/Common/Evaluator.h"
#include "compiler/Dialect/Contraction.h"

namespace stepwell {

/// The first element of a tensor that has a buffer, or of a reshape of one.
Address viewAll(Evaluator &evaluator, Value tensor);

/// In elements, from the first of a source's tensor.
struct Layout {
  Layout() = default;
  Layout(Evaluator &evaluator, const Source &source, size_t loops);

  Index getOffset(ArrayRef<Coordinate> loops) const;

  Index start;
  /// For each loop.
  SmallVector<Index> strides;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_LAYOUT_H
