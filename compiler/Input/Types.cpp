#include "compiler/Input/Types.h"

#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

LogicalResult verifyType(Operation *op, Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor && isa<ShapedType>(type))
    return op->emitError() << "Stepwell compiles programs on ranked tensors, but this uses "
                           << type;
  if (!isSupportedElementType(tensor ? tensor.getElementType() : type))
    return op->emitError() << "the type " << type << " is not supported; elements may be i1, i8, "
                           << "i16, i32, i64, index, f16, bf16, f32 or f64";
  if (tensor && tensor.getEncoding())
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
