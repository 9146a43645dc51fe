// The two ops that give constant tensors: `arith.constant`, which upstream's folders read, and
// `sw.constant` for what they must not.

#ifndef STEPWELL_COMPILER_CONSTANTS_DATA_H
#define STEPWELL_COMPILER_CONSTANTS_DATA_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

/// Whether the elements of `value` are known only once the module is loaded.
inline bool isLate(Attribute value) {
  return isa<sw::ParameterAttr, sw::InitializerResultAttr>(value);
}

/// Null unless one of the two ops gives `tensor`.
ElementsAttr getConstantData(Value tensor);

/// A literal or a resource as it lies in memory. If MLIR holds it otherwise, it is put in
/// `storage`.
ArrayRef<char> readElements(ElementsAttr value, std::string &storage);

/// The element type that the runtime knows `element` by. An i128 only ever holds a complex number.
Type getNameableType(Type element);

Value createConstant(Emitter &b, ElementsAttr value);

/// Makes the users of `tensor` read `value`, and folds their reads of single elements.
void replaceWithConstant(Value tensor, ElementsAttr value);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_DATA_H
