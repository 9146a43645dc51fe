// Small tensors whose elements the host has. Arithmetic on shapes stays among them, and so launches
// no kernel.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/IR/DialectResourceBlobManager.h"

namespace stepwell::from_onnx {

Tensor Importer::fromAttribute(TypedAttr value) {
  auto type = cast<RankedTensorType>(value.getType());
  Type element = dropSign(type.getElementType());
  auto literal = dyn_cast<DenseElementsAttr>(value);
  // IREE's importer writes even one number as a resource.
  if (!literal && type.getNumElements() <= kMostScalars && element.getIntOrFloatBitWidth() % 8 == 0)
    if (std::optional<ArrayRef<char>> bytes = getElementsInPlace(cast<ElementsAttr>(value));
        bytes && std::ssize(*bytes) == getStaticBytes(type))
      literal = DenseElementsAttr::getFromRawBuffer(type, *bytes);
  if (literal)
    value = cast<TypedAttr>(literal = literal.bitcast(element));
  else
    value = DenseResourceElementsAttr::get(type.clone(element),
                                           cast<DenseResourceElementsAttr>(value).getRawHandle());
  Tensor x = {arith::ConstantOp::create(b, value), Sizes(type.getShape()),
              type.getElementType().isUnsignedInteger()};
  if (literal && type.getNumElements() <= kMostScalars)
    x.scalars = llvm::map_to_vector(literal.getValues<Attribute>(), [&](Attribute each) {
      return constant(cast<TypedAttr>(each)).get();
    });
  return x;
}

Tensor Importer::fromScalars(const Values &scalars, ArrayRef<int64_t> shape, Type element) {
  auto type = RankedTensorType::get(shape, element);
  Value value = scalars.empty() ? empty(Sizes(shape), element).value
                                : b.createOrFold<tensor::FromElementsOp>(type, scalars);
  return {value, Sizes(shape), false, scalars};
}

Tensor Importer::fromIntegers(ArrayRef<Index> numbers) {
  Values scalars = llvm::map_to_vector(numbers, [&](Index number) {
    return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), number.get(b));
  });
  return fromScalars(scalars, std::ssize(numbers), b.getI64Type());
}

Values Importer::getScalars(const Tensor &x) {
  if (x.scalars)
    return *x.scalars;
  // A list has an entry or two for each dimension of a tensor.
  constexpr int64_t kLongestList = 4096;
  int64_t count = known(product(x.sizes), "the length of a list");
  expect(count <= kLongestList, "a list has " + Twine(count) + " entries, which is too many");
  return llvm::map_to_vector(llvm::seq(count),
                             [&](int64_t i) { return at(x, delinearize(i, x.sizes)).get(); });
}

Term Importer::scalar(const Tensor &x) {
  check(equal(product(x.sizes), 1), "it needs one element, but has {}", {product(x.sizes)});
  return x.scalars ? Term(b, x.scalars->front()) : at(x, Sizes(x.getRank(), 0));
}

Sizes Importer::integers(const Tensor &x) {
  return llvm::map_to_vector(getScalars(x), [&](Value each) {
    return symbols.toIndex(Term(b, each).to(b.getI64Type(), x.isUnsigned).get());
  });
}

Index Importer::integer(const Tensor &x) {
  return symbols.toIndex(scalar(x).to(b.getI64Type(), x.isUnsigned).get());
}

int64_t Importer::known(Index number, const Twine &what) const {
  expect(number.known().has_value(), what + " must be known before the model runs");
  return *number.known();
}

Numbers Importer::known(ArrayRef<Index> numbers, const Twine &what) const {
  return llvm::map_to_vector(numbers, [&](Index number) { return known(number, what); });
}

void Importer::check(Condition condition, const Twine &message, ArrayRef<Index> values) {
  require(symbols.simplify(condition), message, values);
}

void Importer::checkEqual(Index x, Index y, const Twine &what) {
  if (!x.isSameAs(y))
    check(equal(x, y), what + " must agree, but are {} and {}", {x, y});
}

} // namespace stepwell::from_onnx
