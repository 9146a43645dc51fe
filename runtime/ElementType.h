// What each `sw_element_type` is. Header-only, so the compiler and the tools can share the table.

#ifndef STEPWELL_RUNTIME_ELEMENTTYPE_H
#define STEPWELL_RUNTIME_ELEMENTTYPE_H

#include "stepwell/runtime.h"

#include <cstdint>
#include <iterator>

namespace stepwell {

enum class NumberKind { Boolean, Signless, Signed, Unsigned, Float };

struct ElementTypeInfo {
  sw_element_type type;
  /// MLIR's spelling.
  const char *name;
  size_t bytes;
  NumberKind kind;
};

/// In the order of their numbers, from 1.
inline constexpr ElementTypeInfo kElementTypes[] = {
    {SW_TYPE_I1, "i1", 1, NumberKind::Boolean},
    {SW_TYPE_I8, "i8", 1, NumberKind::Signless},
    {SW_TYPE_I16, "i16", 2, NumberKind::Signless},
    {SW_TYPE_I32, "i32", 4, NumberKind::Signless},
    {SW_TYPE_I64, "i64", 8, NumberKind::Signless},
    {SW_TYPE_SI8, "si8", 1, NumberKind::Signed},
    {SW_TYPE_SI16, "si16", 2, NumberKind::Signed},
    {SW_TYPE_SI32, "si32", 4, NumberKind::Signed},
    {SW_TYPE_SI64, "si64", 8, NumberKind::Signed},
    {SW_TYPE_UI8, "ui8", 1, NumberKind::Unsigned},
    {SW_TYPE_UI16, "ui16", 2, NumberKind::Unsigned},
    {SW_TYPE_UI32, "ui32", 4, NumberKind::Unsigned},
    {SW_TYPE_UI64, "ui64", 8, NumberKind::Unsigned},
    {SW_TYPE_INDEX, "index", 8, NumberKind::Signless},
    {SW_TYPE_F16, "f16", 2, NumberKind::Float},
    {SW_TYPE_BF16, "bf16", 2, NumberKind::Float},
    {SW_TYPE_F32, "f32", 4, NumberKind::Float},
    {SW_TYPE_F64, "f64", 8, NumberKind::Float},
};

/// Null for a number that is not a type.
constexpr const ElementTypeInfo *findElementType(int64_t number) {
  return number >= 1 && number <= std::ssize(kElementTypes) ? &kElementTypes[number - 1] : nullptr;
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_ELEMENTTYPE_H
