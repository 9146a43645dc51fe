// The page's data is JSON, which its script draws.

#ifndef STEPWELL_REPORT_JSON_H
#define STEPWELL_REPORT_JSON_H

#include "compiler/Dialect/Sw.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell::report {

namespace json = llvm::json;

/// Users' text need not be UTF-8, and JSON must be.
inline std::string toText(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

/// Such as "4x?xf32".
inline std::string spellShape(Type type) {
  auto shaped = cast<ShapedType>(type);
  std::string text;
  for (int64_t size : shaped.getShape())
    text += (ShapedType::isDynamic(size) ? "?" : std::to_string(size)) + "x";
  return text + llvm::to_string(shaped.getElementType());
}

} // namespace stepwell::report

#endif // STEPWELL_REPORT_JSON_H
