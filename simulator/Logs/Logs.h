// Bisects what an MLIR compiler printed between its passes.

#ifndef STEPWELL_SIMULATOR_LOGS_LOGS_H
#define STEPWELL_SIMULATOR_LOGS_LOGS_H

#include "simulator/Bisect/Bisection.h"

namespace stepwell::sim {

/// Whether it has dumps under banners. A program with just one above it is not a log.
bool looksLikeLog(StringRef bytes);

/// Puts the files of a folder in the order that they were written in, as their names tell.
void sortDumps(MutableArrayRef<SourceFile> files);

/// Adds the snapshots of each file in turn. One with no banner is one snapshot. Throws if there is
/// none at all.
void addLogs(ArrayRef<SourceFile> files, MLIRContext &context, Bisection &bisection);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_LOGS_H
