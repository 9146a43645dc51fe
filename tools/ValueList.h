// Matches the values on a command line with a function's arguments or results.

#ifndef STEPWELL_TOOLS_VALUELIST_H
#define STEPWELL_TOOLS_VALUELIST_H

#include "tools/Value.h"

#include <optional>
#include <string>
#include <vector>

namespace stepwell::tools {

/// One entry for each argument or result.
using ValueList = std::vector<std::optional<Value>>;

enum class MissingInputs { Refuse, Allow, Zeros };

/// Reads the values of `--input`, and checks their count and their types. Named values take their
/// own places, and the others fill the rest in order.
ValueList readInputs(const sw_function_info &function, const std::vector<std::string> &texts,
                     MissingInputs missing, const Allocator &allocator);

/// Reads the values of `--expected_output`, and checks their count. `(ignored)` leaves its entry
/// empty. A wrong type is not an error here, but a mismatch later.
ValueList readExpectedOutputs(const sw_function_info &function,
                              const std::vector<std::string> &texts, const Allocator &allocator);

/// Throws unless `flag` was given once for each of the function's results.
void requireOnePerResult(const sw_function_info &function, size_t given, const std::string &flag);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_VALUELIST_H
