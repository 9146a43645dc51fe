// Changes types throughout a program or a kernel, where no op needs to change with them.

#ifndef STEPWELL_COMPILER_NARROW_RETYPE_H
#define STEPWELL_COMPILER_NARROW_RETYPE_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Replaces types, and the types within them, in every value, constant and global. A constant keeps
/// its bits. A function or an `sw.expect` that changes keeps its first type in `kDeclaredTypeAttr`.
void replaceTypes(Operation *root, function_ref<Type(Type)> replace);

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_RETYPE_H
