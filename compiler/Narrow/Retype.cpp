#include "compiler/Narrow/Retype.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {

/// The type that a caller or a message sees. Null for other ops.
static Type getVisibleType(Operation *op) {
  if (auto function = dyn_cast<FunctionOpInterface>(op))
    return function.getFunctionType();
  auto expect = dyn_cast<sw::ExpectOp>(op);
  return expect ? getElementTypeOrSelf(expect.getActual()) : nullptr;
}

void replaceTypes(ModuleOp module, function_ref<Type(Type)> replace) {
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
  replacer.addReplacement([&](IntegerAttr integer) {
    return std::pair<Attribute, WalkResult>(
        IntegerAttr::get(replacer.replace(integer.getType()), integer.getValue()),
        WalkResult::skip());
  });

  SmallVector<std::pair<Operation *, Attribute>> declarations;
  module.walk([&](Operation *op) {
    Type visible = getVisibleType(op);
    if (Attribute declared = op->getDiscardableAttr(kDeclaredTypeAttr))
      declarations.emplace_back(op, declared);
    else if (visible && replacer.replace(visible) != visible)
      declarations.emplace_back(op, TypeAttr::get(visible));
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  for (auto [op, declared] : declarations)
    op->setDiscardableAttr(kDeclaredTypeAttr, declared);
}

} // namespace stepwell
