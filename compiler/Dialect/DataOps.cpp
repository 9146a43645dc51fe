#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult ConstantOp::verify() {
  auto type = cast<ShapedType>(getType());
  ShapedType valueType = getValue().getShapedType();
  PackedAttr packing = getPacking(type);
  if (!type.hasStaticShape() || type.getNumElements() != valueType.getNumElements() ||
      type.getElementType() != valueType.getElementType() ||
      (packing && packing.getShape() != type.getShape()))
    return emitOpError() << "cannot hold " << valueType << " as " << type;
  return success();
}

static LogicalResult verifyGlobalUse(Operation *op, FlatSymbolRefAttr name, ShapedType type,
                                     SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<GlobalOp>(op, name);
  if (!global)
    return op->emitOpError() << "names " << name << ", which is not a global";
  ShapedType held = global.getInitial().getShapedType();
  if (held.getShape() != type.getShape() || held.getElementType() != type.getElementType())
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
