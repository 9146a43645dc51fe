// Compares a result with what the first snapshot gave, within a tolerance that is measured.

#ifndef STEPWELL_SIMULATOR_BISECT_DATA_COMPARISON_H
#define STEPWELL_SIMULATOR_BISECT_DATA_COMPARISON_H

#include "simulator/Interpreter/Array.h"

#include "llvm/ADT/BitVector.h"

namespace stepwell::sim {

/// Each set has a bit for each element. One that the first snapshot left undefined is in none.
struct Comparison {
  llvm::BitVector checked;
  /// Among those that were checked.
  llvm::BitVector wrong;
  llvm::BitVector undefined;
  bool hasEqualBits = true;
};

class Expected {
public:
  explicit Expected(const Array &value) : value(value.dense()) {}

  /// Whether a pass can have made elements like `actual`'s of these, and kept their bits.
  bool hasElementsLike(const Array &actual) const;
  /// `actual` has such elements, and as many.
  Comparison compare(const Array &actual) const;
  /// Takes in how far each element moved in a noisy run of the first snapshot.
  void widen(const Array &noisy);

  /// The elements that are infinite or NaN.
  int64_t countNonFinite() const;
  /// "[1, 2] is 3.5, not 4", and the tolerance if there is one.
  std::string describe(const Array &actual, int64_t number) const;
  /// A few lines that show where the wrong elements lie.
  std::string drawMap(const Comparison &comparison) const;

  Array value;

private:
  Array align(const Array &actual) const;
  double getTolerance(int64_t cell, uint64_t bits) const;

  /// The largest so far for each cell, and the middle one of those. Empty before any noisy run.
  std::vector<double> deviations;
  double typicalDeviation = 0;
};

/// The elements of all `parts`, which have one type, end to end.
Array concatenate(ArrayRef<Array> parts);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_DATA_COMPARISON_H
