#include "compiler/Input/TensorBuilder.h"

#include "compiler/Input/Build.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell::from_any {

Value TensorBuilder::convert(const Tensor &tensor, Type type) {
  Value value = tensor.value;
  Type resigned = cast<TensorType>(value.getType()).clone(getElementTypeOrSelf(type));
  if (value.getType() != resigned)
    value = bridges.emplace_back(tensor::BitcastOp::create(b, resigned, value))->getResult(0);
  if (value.getType() != type)
    value = bridges.emplace_back(tensor::CastOp::create(b, type, value))->getResult(0);
  return value;
}

void TensorBuilder::require(Condition condition, const Twine &message, ArrayRef<Index> values) {
  if (condition.is(true))
    return;
  std::string text = (getSubject() + ": " + message).str();
  if (!condition.known())
    return emitCheck(b, condition, text, values);
  for (Index value : values)
    text.replace(text.find("{}"), 2, value.known() ? std::to_string(*value.known()) : "?");
  reject(text);
}

Term TensorBuilder::constant(TypedAttr attribute) {
  return {b, arith::ConstantOp::create(b, attribute)};
}

Term TensorBuilder::constant(Type element, double number) {
  if (isa<FloatType>(element))
    return constant(b.getFloatAttr(element, number));
  return constant(b.getIntegerAttr(element, static_cast<int64_t>(number)));
}

SmallVector<AffineExpr> TensorBuilder::loops(int64_t count) {
  return llvm::to_vector(b.getMultiDimIdentityMap(count).getResults());
}

RankedTensorType TensorBuilder::getType(ArrayRef<Index> sizes, Type element) {
  // A negative size has been reported by now, and the op's lowering only has to come to its end.
  auto getStatic = [](Index size) {
    return size.known() ? std::max<int64_t>(*size.known(), 0) : ShapedType::kDynamic;
  };
  return RankedTensorType::get(llvm::map_to_vector(sizes, getStatic), element);
}

Tensor TensorBuilder::empty(const Sizes &sizes, Type element) {
  Values dynamic;
  for (Index size : sizes)
    if (!size.known())
      dynamic.push_back(size.get(b));
  return {tensor::EmptyOp::create(b, getType(sizes, element), dynamic), sizes};
}

Tensor TensorBuilder::filled(const Sizes &sizes, Term value) {
  Value destination = empty(sizes, value.getElementType()).value;
  return {linalg::FillOp::create(b, value.get(), destination).getResult(0), sizes};
}

/// Groups dimensions `begin` to `end`, and leaves each of the others by itself.
static SmallVector<ReassociationIndices> groupRange(int64_t rank, int64_t begin, int64_t end) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t i : llvm::seq(rank)) {
    if (i <= begin || i >= end)
      groups.emplace_back();
    groups.back().push_back(i);
  }
  return groups;
}

Tensor TensorBuilder::reshape(const Tensor &x, const Sizes &sizes) {
  Type element = x.getElementType();
  int64_t from = x.getRank();
  int64_t to = std::ssize(sizes);
  Value value = x.value;
  auto castTo = [&](ArrayRef<Index> wanted) { return convert({value}, getType(wanted, element)); };
  if (from == 0 || to == 0) {
    SmallVector<ReassociationIndices> none;
    if (from != 0) {
      value = castTo(Sizes(from, 1));
      value = tensor::CollapseShapeOp::create(b, value, none);
    } else if (to != 0) {
      value = tensor::ExpandShapeOp::create(b, getType(Sizes(to, 1), element), value, none);
    }
    return {value, Sizes(to, 1), x.isUnsigned};
  }

  // Only the dimensions between those that stay are merged into one, and split again.
  int64_t first = 0;
  int64_t last = 0;
  auto hasRoom = [&] { return first + last + 1 < std::min(from, to); };
  while (hasRoom() && x.sizes[first].isSameAs(sizes[first]))
    ++first;
  while (hasRoom() && x.sizes[from - 1 - last].isSameAs(sizes[to - 1 - last]))
    ++last;
  if (from - first - last > 1)
    value = tensor::CollapseShapeOp::create(b, value, groupRange(from, first, from - last));
  RankedTensorType type = getType(sizes, element);
  SmallVector<ReassociationIndices> groups = groupRange(to, first, to - last);
  value = convert({value}, tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  if (to - first - last > 1)
    value = tensor::ExpandShapeOp::create(b, type, value, groups, build::mixed(b, sizes));
  return {value, sizes, x.isUnsigned};
}

Tensor TensorBuilder::slice(const Tensor &x, const Sizes &offsets, const Sizes &sizes,
                            const Sizes &strides) {
  // The verifier takes no offset at the end, even for no elements.
  if (llvm::any_of(llvm::concat<const Index>(sizes, x.sizes), [](Index n) { return n.is(0); }))
    return {empty(sizes, x.getElementType()).value, sizes, x.isUnsigned};
  return {tensor::ExtractSliceOp::create(b, getType(sizes, x.getElementType()), x.value,
                                         build::mixed(b, offsets), build::mixed(b, sizes),
                                         build::mixed(b, strides)),
          sizes, x.isUnsigned};
}

Tensor TensorBuilder::pad(const Tensor &x, const Sizes &before, const Sizes &after, Term value) {
  if (llvm::all_of(llvm::concat<const Index>(before, after), [](Index n) { return n.is(0); }))
    return x;
  Sizes sizes;
  for (auto [low, size, high] : llvm::zip_equal(before, x.sizes, after)) {
    require(min(low, high) >= 0, "padding cannot be negative, but is {} and {}", {low, high});
    sizes.push_back(size + (low + high));
  }
  return {tensor::PadOp::create(b, getType(sizes, x.getElementType()), x.value,
                                build::mixed(b, before), build::mixed(b, after), value.get()),
          sizes, x.isUnsigned};
}

Tensor TensorBuilder::generic(ArrayRef<Access> inputs, const Access &output, Body body) {
  Values operands;
  SmallVector<ArrayRef<AffineExpr>> indices;
  for (const Access &access : inputs) {
    operands.push_back(access.tensor.value);
    indices.push_back(access.indices);
  }
  indices.push_back(output.indices);
  SmallVector<AffineMap> maps = AffineMap::inferFromExprList(indices, b.getContext());
  ValueRange made =
      build::generic(b, operands, output.tensor.value, maps, [&](ValueRange elements) {
        return Values{
            body(llvm::map_to_vector(elements, [&](Value e) { return Term(b, e); })).get()};
      });
  return {made.front(), output.tensor.sizes};
}

Tensor TensorBuilder::tabulate(const Sizes &sizes, Type element, ArrayRef<Access> inputs,
                               Body body) {
  return generic(inputs, {empty(sizes, element), loops(std::ssize(sizes))}, body);
}

TensorBuilder::Broadcast TensorBuilder::broadcast(ArrayRef<Tensor> inputs) {
  Sizes sizes;
  for (const Tensor &x : inputs) {
    sizes.insert(sizes.begin(), std::max<int64_t>(x.getRank() - std::ssize(sizes), 0), 1);
    for (auto [size, own] : llvm::zip(MutableArrayRef(sizes).take_back(x.getRank()), x.sizes)) {
      if (own.is(1) || own.isSameAs(size))
        continue;
      size = own.known() || size.is(1) ? own
             : size.known()            ? size
                                       : select(equal(own, 1), size, own);
    }
  }

  SmallVector<Access> accesses;
  for (const Tensor &x : inputs) {
    Access &access = accesses.emplace_back(Access{x});
    Sizes stretched = x.sizes;
    Sizes strides(x.getRank(), 1);
    for (auto [i, own] : llvm::enumerate(x.sizes)) {
      int64_t dimension = sizes.size() - x.getRank() + i;
      Index size = sizes[dimension];
      bool repeats = own.is(1) && !size.is(1);
      access.indices.push_back(repeats ? b.getAffineConstantExpr(0) : loop(dimension));
      if (repeats || own.isSameAs(size))
        continue;
      require(equal(own, 1) | equal(own, size),
              "sizes {} and {} of dimension " + Twine(dimension) + " do not broadcast",
              {own, size});
      // Whether it repeats is known only at run time.
      stretched[i] = size;
      strides[i] = select(equal(own, 1), 0, 1);
    }
    if (!llvm::all_of(strides, [](Index stride) { return stride.is(1); }))
      access.tensor = slice(x, Sizes(x.getRank(), 0), stretched, strides);
  }
  return {sizes, accesses};
}

Tensor TensorBuilder::elementwise(ArrayRef<Tensor> inputs, Type element, Body body) {
  auto [sizes, accesses] = broadcast(inputs);
  return tabulate(sizes, element, accesses, body);
}

Tensor TensorBuilder::convertElements(const Tensor &x, Type element) {
  if (x.getElementType() == element)
    return x;
  return elementwise(x, element, [&](Terms e) { return e[0].to(element); });
}

Index TensorBuilder::position(int64_t loop) {
  return {b, linalg::IndexOp::create(b, loop).getResult()};
}

Term TensorBuilder::at(const Tensor &x, ArrayRef<Index> indices) {
  Values operands(llvm::map_range(indices, [&](Index i) { return i.get(b); }));
  // Folding a read that is out of bounds would remove it before its check.
  if (llvm::all_of(x.sizes, [](Index size) { return size.is(1); }) &&
      llvm::all_of(indices, [](Index i) { return i.is(0); }))
    return {b, b.createOrFold<tensor::ExtractOp>(x.value, operands)};
  return {b, tensor::ExtractOp::create(b, x.value, operands)};
}

Type getAccumulator(Type element) {
  if (element.isInteger(48))
    return IntegerType::get(element.getContext(), 64);
  bool isNarrow = isa<FloatType>(element) && element.getIntOrFloatBitWidth() < 32;
  return isNarrow ? Float32Type::get(element.getContext()) : element;
}

} // namespace stepwell::from_any
