// Turns a variant's `sw.data` ops into what a module file holds.

#ifndef STEPWELL_COMPILER_HAL_SEGMENTS_H
#define STEPWELL_COMPILER_HAL_SEGMENTS_H

#include "compiler/Dialect/Sw.h"
#include "runtime/ModuleFile.h"

namespace stepwell {

/// False for zeros, and for what is known only at load.
bool needsBytes(ElementsAttr value);

class Segments {
public:
  explicit Segments(ModuleOp variant);
  Segments(const Segments &) = delete;
  Segments &operator=(const Segments &) = delete;

  /// Segment 0.
  const UnwrittenBlob &getConstants() const { return blob; }
  bool hasSameConstants(const Segments &other) const;
  /// Fills in the globals and the late constants. This must outlive `variant`.
  void describe(ModuleVariant &variant) const;

private:
  SmallVector<sw::DataOp> constants;
  UnwrittenBlob blob;
  std::string globals;
  int64_t globalsBytes = 0;
  std::vector<LateConstant> late;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_SEGMENTS_H
