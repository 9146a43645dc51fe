// Values as text, in IREE's format.

#ifndef STEPWELL_TOOLS_PRINTING_H
#define STEPWELL_TOOLS_PRINTING_H

#include "tools/Value.h"

#include <functional>
#include <string_view>

namespace stepwell::tools {

using TextSink = std::function<void(std::string_view text)>;

/// Writes a line such as "2x2xf32=[1 2][3 4]". After `maxElements`, each row ends in "...".
void printValue(const Value &value, size_t maxElements, const TextSink &sink);

/// Writes "result[index]: " and the value. A tensor takes a line of its own.
void printResult(size_t index, const Value &value, size_t maxElements, const TextSink &sink);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_PRINTING_H
