// `bisect`, for the tests that run it with a broken pipeline.

#ifndef STEPWELL_TOOLS_BISECTCOMMAND_H
#define STEPWELL_TOOLS_BISECTCOMMAND_H

#include "simulator/Bisect/Request.h"
#include "tools/CommandLine.h"

namespace stepwell::tools {

/// Does what the command does, with what `request` already holds.
bool runBisect(const Arguments &arguments, sim::BisectRequest request);

/// Fills in what flags alone decide.
void readBisectSettings(const Arguments &arguments, sim::BisectRequest &request);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_BISECTCOMMAND_H
