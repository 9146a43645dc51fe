// Links objects with lld, inside this process.

#ifndef STEPWELL_COMPILER_TARGET_LINK_H
#define STEPWELL_COMPILER_TARGET_LINK_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace stepwell {

/// Gives a shared object that asks the loader for libm, and so for libc, without needing the
/// target's copy of either: a stand-in is linked from `emptyObject`. Safe from any thread.
/// A GPU's code object has no `emptyObject`, and asks for nothing.
llvm::Expected<std::string> linkSharedObject(llvm::ArrayRef<std::string> objects,
                                             llvm::StringRef emptyObject);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_LINK_H
