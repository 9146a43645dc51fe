// The spelling of things in the runtime's messages.

#ifndef STEPWELL_RUNTIME_TEXT_H
#define STEPWELL_RUNTIME_TEXT_H

#include "stepwell/runtime.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

std::string join(const std::vector<std::string> &parts, std::string_view separator = ", ");

/// "1 argument", "2 arguments".
std::string counted(size_t count, std::string_view noun);

/// A name from a file, in quotes: cut if it is long, and with no control characters.
std::string quoteName(std::string_view name);

/// "4x8". With `allowDynamic`, `SW_DYNAMIC` is "?".
std::string spellShape(std::span<const int64_t> shape, bool allowDynamic = false);

/// "tensor<4x8xf32>".
std::string spellTensor(sw_element_type type, std::span<const int64_t> shape,
                        bool allowDynamic = false);

/// `pattern`, with the next of `values` in place of each "{}".
std::string fillIn(std::string_view pattern, std::span<const int64_t> values);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_TEXT_H
