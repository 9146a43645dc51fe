#include "compiler/Constants/Data.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

ElementsAttr getConstantData(Value tensor) {
  if (auto constant = tensor.getDefiningOp<sw::ConstantOp>())
    return constant.getValue();
  auto constant = tensor.getDefiningOp<arith::ConstantOp>();
  return constant ? dyn_cast<ElementsAttr>(constant.getValue()) : nullptr;
}

ArrayRef<char> readElements(ElementsAttr value, std::string &storage) {
  if (std::optional<ArrayRef<char>> inPlace = getElementsInPlace(value))
    return *inPlace;
  storage.resize(*getStaticBytes(value.getShapedType()));
  writeElements(value, storage.data());
  return {storage.data(), storage.size()};
}

Type getNameableType(Type element) {
  return element.isInteger(128) ? ComplexType::get(Float64Type::get(element.getContext()))
                                : element;
}

Value createConstant(Emitter &b, ElementsAttr value) {
  auto integer = dyn_cast<IntegerType>(value.getElementType());
  if (isLate(value) || (integer && !integer.isSignless()))
    return sw::ConstantOp::create(b, value.getType(), value);
  return arith::ConstantOp::create(b, cast<TypedAttr>(value));
}

void replaceWithConstant(Value tensor, ElementsAttr value) {
  Emitter b(tensor.getLoc(), tensor.getDefiningOp());
  Value constant =
      isLate(value) ? sw::ConstantOp::create(b, tensor.getType(), value) : createConstant(b, value);
  tensor.replaceAllUsesWith(constant);
  for (Operation *user : llvm::to_vector(constant.getUsers())) {
    Values folded;
    b.setInsertionPoint(user);
    if (isa<tensor::ExtractOp>(user) && succeeded(b.tryFold(user, folded)) && !folded.empty())
      user->replaceAllUsesWith(folded);
  }
}

} // namespace stepwell
