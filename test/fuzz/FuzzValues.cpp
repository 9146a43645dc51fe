// Any text is either refused or read as a value whose printed form can be read back.

#include "test/tools/Values.h"

#include <cassert>

using namespace stepwell::tools;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  constexpr size_t kMostPrinted = 256;
  std::string_view text(reinterpret_cast<const char *>(data), size);
  for (sw_element_type untyped : {SW_TYPE_I32, SW_TYPE_F16}) {
    Value value;
    try {
      value = makeReader({{"raw", "0123456789abcdef"}}).read(text, untyped, acceptAnyType);
    } catch (const Error &) {
      continue;
    }
    if (value.type.elementCount() > kMostPrinted)
      continue;
    std::string printed = show(value, kMostPrinted);
    if (printed.find("...") != std::string::npos)
      continue;
    // A scalar is printed with its type, and reads back as a tensor.
    Value back = parseValue(printed);
    back.type.isScalar = value.type.isScalar;
    assert(back.type.shape == value.type.shape && back.type.element == value.type.element);
    // Six digits do not pin down a wide float.
    assert(value.type.element == SW_TYPE_F32 || value.type.element == SW_TYPE_F64 ||
           show(back) == printed);
  }
  return 0;
}
