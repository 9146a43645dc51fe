// MLIR's parser recurses without a limit, so text is measured before it is parsed.

#ifndef STEPWELL_COMPILER_INPUT_TEXTLIMITS_H
#define STEPWELL_COMPILER_INPUT_TEXTLIMITS_H

#include <optional>
#include <string>
#include <string_view>

namespace stepwell {

/// How deep brackets, regions and attributes may nest.
inline constexpr int kDeepestNesting = 200;

struct ExceededLimit {
  size_t offset;
  std::string message;
};

std::optional<ExceededLimit> findExceededLimit(std::string_view text);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_TEXTLIMITS_H
