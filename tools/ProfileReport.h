// Profiles as a table, as JSON and as a trace.

#ifndef STEPWELL_TOOLS_PROFILEREPORT_H
#define STEPWELL_TOOLS_PROFILEREPORT_H

#include "tools/Profile.h"
#include "tools/Roofs.h"

namespace stepwell::tools {

/// With the median of each kernel's times.
Profile combineCalls(const std::vector<std::vector<Span>> &calls);

/// Both list the slowest kernel first.
std::string formatProfile(const Profile &profile, const std::optional<Roofs> &roofs);
std::string formatProfileJson(const Profile &profile, const std::optional<Roofs> &roofs);

/// In the Trace Event format, which Perfetto opens.
std::string formatTrace(std::string_view function, const std::vector<Span> &spans);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_PROFILEREPORT_H
