// The rules that keep a tensor's encoding true to the bytes in its buffer. They are the same for a
// dispatch that a user wrote and for one of ours.

#ifndef STEPWELL_COMPILER_DIALECT_ENCODINGS_H
#define STEPWELL_COMPILER_DIALECT_ENCODINGS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Checks that what `op` stores has the encoding of its destination, since whoever reads the
/// destination goes by that. `advise` may add notes to the error.
LogicalResult verifyStore(Operation *op, Type value, Type destination,
                          function_ref<void(InFlightDiagnostic &)> advise = nullptr);

/// Checks each result as a store, and that no destination is an input under another encoding: it
/// would be too small for the padding, and tiles would land on elements that are not yet read.
LogicalResult verifyEncodings(sw::DispatchOp dispatch);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_ENCODINGS_H
