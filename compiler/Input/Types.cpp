#include "compiler/Input/Types.h"

#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

LogicalResult refuseType(Operation *op, Type type) {
  return op->emitError() << "the type " << type << " is not supported; elements may be index, "
                         << "integers of 1 to 64 bits, floats of up to 16 bits, f32, f64, "
                         << "complex<f32> or complex<f64>";
}

bool hasPackedStorage(RankedTensorType type) {
  Attribute encoding = type.getEncoding();
  return encoding && encoding.getAbstractAttribute().getName() == "iree_encoding.packed_storage";
}

LogicalResult verifyType(Operation *op, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor && isa<ShapedType>(type))
    return op->emitError() << "Stepwell compiles programs on ranked tensors, but this uses "
                           << type;
  // An i128 holds a complex<f64>. `narrow-lower-complex` refuses one that the program wrote.
  if (Type element = tensor ? tensor.getElementType() : type;
      !isSupportedElementType(element) && !element.isSignlessInteger(128))
    return refuseType(op, type);
  if (tensor && tensor.getEncoding() && !hasPackedStorage(tensor))
    return op->emitError() << "the encoding of " << type << " is not supported";
  if (tensor && tensor.hasStaticShape() && !getStaticBytes(tensor))
    return op->emitError() << "the size of " << type << " overflows: it needs over 2^63 bytes";
  return success();
}

LogicalResult verifyTypes(Operation *op) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  return success(llvm::all_of(types, [&](Type type) { return succeeded(verifyType(op, type)); }));
}

} // namespace stepwell
