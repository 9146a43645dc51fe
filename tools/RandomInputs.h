// Made-up inputs, for the arguments that `bench` was not given.

#ifndef STEPWELL_TOOLS_RANDOMINPUTS_H
#define STEPWELL_TOOLS_RANDOMINPUTS_H

#include "tools/ValueList.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace stepwell::tools {

/// The size of each of a function's dynamic dimensions by name, in order of appearance.
using NamedSizes = std::vector<std::pair<std::string, int64_t>>;

/// A size comes from a given input, else from `dims` (the values of `--dim`), else is `SW_DYNAMIC`.
NamedSizes findGivenSizes(const sw_function_info &function, const ValueList &given,
                          const std::vector<std::string> &dims);

/// The same, but the rest come from the program's suggestion, else from a default.
NamedSizes chooseSizes(const sw_function_info &function, const ValueList &given,
                       const std::vector<std::string> &dims);

/// Fills the gaps in `given`. The elements are the same in every run.
std::vector<Value> completeInputs(const sw_function_info &function, const ValueList &given,
                                  const NamedSizes &sizes, const Allocator &allocator);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_RANDOMINPUTS_H
