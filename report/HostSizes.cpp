#include "report/HostSizes.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/HAL/Serialize.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell::report {

HostSizes::HostSizes(func::FuncOp function, const std::map<std::string, int64_t> &given) {
  auto signature = function->getAttrOfType<sw::SignatureAttr>(sw::SwDialect::kSignatureAttr);
  for (auto [argument, declared] : llvm::zip(function.getArguments(), signature.getArguments())) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type)
      continue;
    SmallVector<int64_t> shape(type.getShape());
    size_t dynamic = 0;
    for (int64_t &size : shape)
      if (ShapedType::isDynamic(size) && dynamic < declared.getSymbols().size())
        if (auto found = given.find(nameSize(declared, dynamic++)); found != given.end())
          size = found->second;
    types[argument] = type.clone(shape);
  }
  function.walk<WalkOrder::PreOrder>([&](Operation *op) { follow(op); });
}

std::optional<int64_t> HostSizes::getNumber(Value value) const {
  auto number = dyn_cast_if_present<IntegerAttr>(scalars.lookup(value));
  return number ? number.getValue().trySExtValue() : std::nullopt;
}

MemRefType HostSizes::getType(Value buffer) const {
  return types.lookup_or(buffer, cast<MemRefType>(buffer.getType()));
}

std::optional<int64_t> HostSizes::getBytes(Value buffer) const {
  MemRefType type = getType(buffer);
  return type.hasStaticShape() ? getStaticBytes(type) : std::nullopt;
}

void HostSizes::takeSizes(Value buffer, ValueRange &sizes) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<int64_t> shape(type.getShape());
  for (int64_t &size : shape) {
    if (ShapedType::isStatic(size))
      continue;
    // Sizes that the program would refuse can make others negative.
    int64_t number = getNumber(sizes.front()).value_or(-1);
    size = number < 0 ? ShapedType::kDynamic : number;
    sizes = sizes.drop_front();
  }
  if (!type.hasStaticShape())
    types[buffer] = type.clone(shape);
}

void HostSizes::follow(Operation *op) {
  auto take = [&](ValueRange buffers, ValueRange sizes) {
    for (Value buffer : buffers)
      takeSizes(buffer, sizes);
  };
  TypeSwitch<Operation *>(op)
      .Case([&](sw::ArenaOp arena) { take(arena.getBuffers(), arena.getSizes()); })
      .Case<sw::ViewOp, sw::ResultOp>([&](auto view) { take(op->getResults(), view.getSizes()); })
      .Case(
          [&](memref::AllocOp allocation) { take(op->getResults(), allocation.getDynamicSizes()); })
      .Case([&](memref::CastOp cast) { types[cast] = getType(cast.getSource()); })
      .Case([&](memref::DimOp dim) {
        ArrayRef<int64_t> shape = getType(dim.getSource()).getShape();
        auto index = static_cast<size_t>(getNumber(dim.getIndex()).value_or(-1));
        if (index < shape.size() && ShapedType::isStatic(shape[index]))
          scalars[dim] = IntegerAttr::get(dim.getType(), shape[index]);
      })
      .Default([&](Operation *) { fold(op); });
}

void HostSizes::fold(Operation *op) {
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value x) { return scalars.lookup(x); });
  if (op->getNumRegions() > 0 || op->getNumResults() != 1 ||
      !op->getResult(0).getType().isIntOrIndexOrFloat() || llvm::is_contained(operands, nullptr))
    return;
  // Folding may change an op.
  OwningOpRef<Operation *> copy = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(copy.get()->fold(operands, results)) || results.empty())
    return;
  auto same = dyn_cast<Value>(results.front());
  Attribute value = same ? scalars.lookup(same) : cast<Attribute>(results.front());
  scalars[op->getResult(0)] = value;
}

} // namespace stepwell::report
