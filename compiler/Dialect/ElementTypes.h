// The element types that programs may use, and what they take in memory. runtime/ElementType.h has
// the table.

#ifndef STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H
#define STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H

#include "compiler/Dialect/Index.h"
#include "compiler/Dialect/Sw.h"
#include "stepwell/runtime.h"

namespace stepwell {

/// `SW_TYPE_NONE` for a type that the runtime has no name for.
sw_element_type getRuntimeType(Type type);

inline bool isSupportedElementType(Type type) { return getRuntimeType(type) != SW_TYPE_NONE; }

/// A signed or unsigned integer type as the signless one. Any other is returned as it is.
Type dropSign(Type element);

/// The bits from one element of an array to the next: 8 for i1 and i3, 32 for i24. Below 8, as for
/// i2 and i4, elements are packed, and fill each byte from its low bits up.
int64_t getStoredBits(Type type);

/// The bytes of one element by itself. An array of a packed type takes fewer for each.
inline int64_t getElementBytes(Type type) { return (getStoredBits(type) + 7) / 8; }

/// The bytes of a dense array.
Index getArrayBytes(Type element, ArrayRef<Index> sizes);

/// The bytes of an array of static shape, padding included. Empty if that overflows.
std::optional<int64_t> getStaticBytes(ShapedType type);

/// Whether a resource of so many bytes can hold this tensor: either as it lies in memory, or with
/// each element in the fewest whole bytes.
bool hasResourceSize(ShapedType type, int64_t bytes);

/// A `dense` or `dense_resource` constant as it lies in memory, if MLIR already holds it so.
std::optional<ArrayRef<char>> getElementsInPlace(ElementsAttr value);

/// Writes any such constant as it lies in memory, in `getStaticBytes` bytes.
void writeElements(ElementsAttr value, char *target);

/// Inside, tensors are of plain signless types. Where callers or messages need the type that the
/// program wrote, such as ui8, a function or an `sw.expect` keeps it in this attribute.
constexpr llvm::StringLiteral kDeclaredTypeAttr = "declared_type";

/// A function's type as written. Removes the attribute.
FunctionType takeDeclaredType(FunctionOpInterface function);
Type getDeclaredElementType(sw::ExpectOp expect);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H
