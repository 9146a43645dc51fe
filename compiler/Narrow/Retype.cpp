#include "compiler/Narrow/Retype.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {

/// The type that a caller or a message sees. Null for other ops.
static Type getVisibleType(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op))
    return function.getFunctionType();
  auto expect = dyn_cast<sw::ExpectOp>(op);
  return expect ? getElementTypeOrSelf(expect.getActual()) : nullptr;
}

void replaceTypes(Operation *root, function_ref<Type(Type)> replace) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) { return replace(type); });
  replacer.addReplacement([&](DenseIntOrFPElementsAttr dense) -> std::pair<Attribute, WalkResult> {
    auto type = cast<ShapedType>(replacer.replace(dense.getType()));
    if (type == dense.getType())
      return {dense, WalkResult::skip()};
    return {DenseElementsAttr::getFromRawBuffer(type, dense.getRawData()), WalkResult::skip()};
  });
  replacer.addReplacement([&](DenseResourceElementsAttr resource) {
    auto type = cast<ShapedType>(replacer.replace(resource.getType()));
    return std::pair<Attribute, WalkResult>(
        DenseResourceElementsAttr::get(type, resource.getRawHandle()), WalkResult::skip());
  });
  // Its file is checked against the element type that the program wrote.
  replacer.addReplacement([](sw::ParameterAttr parameter) {
    bool isEncoded = cast<RankedTensorType>(parameter.getType()).getEncoding() != nullptr;
    return std::pair<Attribute, WalkResult>(parameter,
                                            isEncoded ? WalkResult::advance() : WalkResult::skip());
  });
  replacer.addReplacement([&](IntegerAttr integer) {
    return std::pair<Attribute, WalkResult>(
        IntegerAttr::get(replacer.replace(integer.getType()), integer.getValue()),
        WalkResult::skip());
  });
  replacer.addReplacement([&](FloatAttr real) -> std::pair<Attribute, WalkResult> {
    Type type = replacer.replace(real.getType());
    if (type == real.getType())
      return {real, WalkResult::skip()};
    return {IntegerAttr::get(type, real.getValue().bitcastToAPInt()), WalkResult::skip()};
  });

  SmallVector<std::pair<Operation *, Attribute>> declarations;
  root->walk([&](Operation *op) {
    Type visible = getVisibleType(op);
    if (Attribute declared = op->getDiscardableAttr(kDeclaredTypeAttr))
      declarations.emplace_back(op, declared);
    else if (visible && replacer.replace(visible) != visible)
      declarations.emplace_back(op, TypeAttr::get(visible));
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  for (auto [op, declared] : declarations)
    op->setDiscardableAttr(kDeclaredTypeAttr, declared);
}

} // namespace stepwell
