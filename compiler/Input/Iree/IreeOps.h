// IREE's ops, attributes and types, as far as programs use them.

#ifndef STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H
#define STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H

#include "compiler/Dialect/Sw.h"

#include "mlir/IR/TypeUtilities.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Input/Iree/IreeAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "compiler/Input/Iree/IreeTypes.h.inc"

#define GET_OP_CLASSES
#include "compiler/Input/Iree/IreeOps.h.inc"

namespace stepwell::iree {

void registerDialects(DialectRegistry &registry);
bool isIreeDialect(StringRef name);

/// Registers the ops whose names start with `dialect`'s.
void addOps(Dialect &dialect);

/// One case that `util.assume.int` allows for a value, which is read as unsigned.
struct AssumedRange {
  bool holds(uint64_t value) const {
    return value >= least && value <= greatest && value % divisor == 0;
  }

  uint64_t least;
  uint64_t greatest;
  uint64_t divisor;
};
SmallVector<AssumedRange> getAssumedRanges(AssumeIntOp op, size_t operand);

/// `type` without an encoding that only places its elements. `packed_storage` stays.
RankedTensorType dropLayout(RankedTensorType type);

/// The text of an attribute that was kept as written, if it starts with `name`, such as
/// "iree_encoding.layout". Empty otherwise.
StringRef getOpaqueText(Attribute attribute, StringRef name);

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H
