// Numbers, tables and JSON as text.

#ifndef STEPWELL_TOOLS_TEXT_H
#define STEPWELL_TOOLS_TEXT_H

#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

/// With so many significant digits, and with so many after the point.
std::string formatNumber(double value, int digits = 6);
std::string formatFixed(double value, int decimals);

/// With a space for each character that would steer a terminal.
std::string withoutControls(std::string text);

using Table = std::vector<std::vector<std::string>>;

/// `alignments` has an l or an r for each column.
std::string formatTable(const Table &table, std::string_view alignments);

/// Bytes that are not UTF-8 become U+FFFD.
std::string quoteJson(std::string_view text);

/// Each name, and its value as JSON.
using JsonFields = std::vector<std::pair<std::string_view, std::string>>;
std::string formatJsonObject(const JsonFields &fields);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_TEXT_H
