// Programs that an older MLIR saved. Their text is respelled so that today's parser takes it, and
// what text alone cannot say is finished on the IR, before that is verified.

#ifndef STEPWELL_COMPILER_INPUT_OLDSPELLINGS_H
#define STEPWELL_COMPILER_INPUT_OLDSPELLINGS_H

#include "compiler/Dialect/Sw.h"

#include <vector>

namespace stepwell {

struct Respelling {
  /// A range of the new text, and the range of the old that it replaces.
  struct Edit {
    size_t begin;
    size_t end;
    size_t oldBegin;
    size_t oldEnd;
  };

  std::string text;
  std::vector<Edit> edits;

  /// Any place inside an edit stands for its start.
  size_t getOldOffset(size_t offset) const;
};

/// Nothing if `text` has no old spelling.
std::optional<Respelling> respell(StringRef text);

/// An op with no spelling today comes out of `respell` as a `builtin.unrealized_conversion_cast`
/// with its operands and results. This attribute lists its name and its dictionaries.
inline constexpr llvm::StringLiteral kOldOpAttr = "sw.old";

struct OldOp {
  Operation *op;
  StringRef name;
  NamedAttrList attributes;
};

/// Replaces those casts, and mends ops that today's parser takes and its verifier does not.
LogicalResult upgradeOps(ModuleOp program);

/// The part of `upgradeOps` for a TOSA op, old or not.
LogicalResult upgradeTosa(OldOp &old);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_OLDSPELLINGS_H
