// Proves that an index is a multiple of a small power of two.

#ifndef STEPWELL_COMPILER_NARROW_DIVISIBILITY_H
#define STEPWELL_COMPILER_NARROW_DIVISIBILITY_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

class Divisibility {
public:
  /// False means that it is not known. `power` is at most 256.
  bool isMultiple(Value value, int64_t power) { return findFactor(value) >= power; }

private:
  int64_t findFactor(Value value);
  int64_t computeFactor(Value value);

  DenseMap<Value, int64_t> factors;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_DIVISIBILITY_H
