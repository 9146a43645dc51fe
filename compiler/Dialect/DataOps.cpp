#include "compiler/Dialect/ElementTypes.h"

using namespace stepwell;
using namespace stepwell::sw;

/// A parameter keeps the type that its file must have, such as ui8, while the code around it comes
/// to use a plainer one.
static bool canHold(ShapedType type, ElementsAttr value) {
  Type element = type.getElementType();
  return element == value.getElementType() ||
         (isa<ParameterAttr>(value) && isSupportedElementType(value.getElementType()) &&
          element.isIntOrIndexOrFloat() &&
          getStoredBits(element) == getStoredBits(value.getElementType()));
}

LogicalResult ConstantOp::verify() {
  auto type = cast<ShapedType>(getType());
  ShapedType valueType = getValue().getShapedType();
  PackedAttr packing = getPacking(type);
  if (!type.hasStaticShape() || type.getNumElements() != valueType.getNumElements() ||
      !canHold(type, getValue()) || (packing && packing.getShape() != type.getShape()))
    return emitOpError() << "cannot hold " << valueType << " as " << type;
  return success();
}

static LogicalResult verifyGlobalUse(Operation *op, FlatSymbolRefAttr name, ShapedType type,
                                     SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<GlobalOp>(op, name);
  if (!global)
    return op->emitOpError() << "names " << name << ", which is not a global";
  ShapedType held = global.getInitial().getShapedType();
  if (held.getShape() != type.getShape() || !canHold(type, global.getInitial()))
    return op->emitOpError() << "uses " << type << ", but " << name << " holds " << held;
  return success();
}

LogicalResult GlobalLoadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getType(), symbols);
}

LogicalResult GlobalStoreOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getValue().getType(), symbols);
}

LogicalResult GlobalBufferOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyGlobalUse(*this, getGlobalAttr(), getType(), symbols);
}
