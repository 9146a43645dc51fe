// The spelling of things in the runtime's messages.

#include "runtime/Text.h"

#include "runtime/ElementType.h"

namespace stepwell {

std::string join(const std::vector<std::string> &parts, std::string_view separator) {
  std::string text;
  for (const std::string &part : parts)
    text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string quoteName(std::string_view name) {
  constexpr size_t kLongest = 200;
  std::string text = "'";
  for (char c : name.substr(0, kLongest))
    text += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  return text + (name.size() > kLongest ? "...'" : "'");
}

std::string spellShape(std::span<const int64_t> shape, bool allowDynamic) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (int64_t size : shape)
    sizes.push_back(allowDynamic && size == SW_DYNAMIC ? "?" : std::to_string(size));
  return join(sizes, "x");
}

std::string spellTensor(sw_element_type type, std::span<const int64_t> shape, bool allowDynamic) {
  const ElementTypeInfo *info = findElementType(type);
  return "tensor<" + spellShape(shape, allowDynamic) + (shape.empty() ? "" : "x") +
         (info ? info->name : "(unknown type " + std::to_string(type) + ")") + ">";
}

std::string fillIn(std::string_view pattern, std::span<const int64_t> values) {
  std::string text;
  for (int64_t value : values) {
    size_t gap = pattern.find("{}");
    if (gap == std::string_view::npos)
      break;
    text.append(pattern.substr(0, gap)).append(std::to_string(value));
    pattern.remove_prefix(gap + 2);
  }
  return text.append(pattern);
}

} // namespace stepwell
