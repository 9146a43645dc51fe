#include "compiler/Input/Tosa/Lowering.h"

#include "compiler/Dialect/ElementTypes.h"

namespace stepwell::from_tosa {

Tensor Lowering::read(Value value) {
  auto type = cast<TensorType>(value.getType());
  auto [entry, isNew] = tensors.try_emplace(value);
  if (isNew) {
    // At its definition, so that all its users can share these.
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(value);
    Tensor &tensor = entry->second = {value, sizesOf(b, value)};
    tensor.value = convert(tensor, type.clone(dropSign(type.getElementType())));
  }
  return {entry->second.value, entry->second.sizes, type.getElementType().isUnsignedInteger()};
}

Term Lowering::scalar(Value tensor) {
  Tensor x = read(tensor);
  return at(x, Sizes(x.getRank(), 0));
}

Type Lowering::getResultElement(unsigned result) const {
  return dropSign(getElementTypeOrSelf(op->getResult(result)));
}

void Lowering::reject(const std::string &message) {
  if (!std::exchange(hasFailed, true))
    emitError(op->getLoc(), message);
}

Windows slideWindows(Lowering &l, const Tensor &x, ArrayRef<Index> window, ArrayRef<int64_t> pad,
                     ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations, Term padding,
                     int64_t firstInnerLoop) {
  Sizes before(x.getRank(), 0);
  Sizes after(x.getRank(), 0);
  for (size_t i : llvm::seq(window.size())) {
    before[i + 1] = pad[2 * i];
    after[i + 1] = pad[2 * i + 1];
  }
  Windows windows = {{l.pad(x, before, after, padding), {l.loop(0)}}, {x.sizes[0]}};
  for (auto [i, size, stride, dilation] : llvm::enumerate(window, strides, dilations)) {
    Index available = windows.input.tensor.sizes[i + 1];
    Index span = (size - 1) * dilation + 1;
    l.require(span <= available, "a window of {} does not fit in a padded input of {}",
              {span, available});
    windows.counts.push_back((available - span) / stride + 1);
    windows.input.indices.push_back(l.loop(i + 1) * stride + l.loop(firstInnerLoop + i) * dilation);
  }
  return windows;
}

} // namespace stepwell::from_tosa
