// The few kinds of computation that most ops are made of.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Input/Build.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numbers>

namespace stepwell::from_onnx {

Term less(Term x, Term y, bool isUnsigned) {
  Term::unify({&x, &y});
  return isUnsigned || x.getElementType().isInteger(1)
             ? apply<arith::CmpIOp>(x, y, arith::CmpIPredicate::ult)
             : x < y;
}

Term maximum(Term x, Term y, bool isUnsigned) {
  Term::unify({&x, &y});
  if (x.isFloat())
    return apply<arith::MaximumFOp>(x, y);
  return isUnsigned || x.getElementType().isInteger(1) ? apply<arith::MaxUIOp>(x, y)
                                                       : apply<arith::MaxSIOp>(x, y);
}

Term minimum(Term x, Term y, bool isUnsigned) {
  Term::unify({&x, &y});
  if (x.isFloat())
    return apply<arith::MinimumFOp>(x, y);
  return isUnsigned || x.getElementType().isInteger(1) ? apply<arith::MinUIOp>(x, y)
                                                       : apply<arith::MinSIOp>(x, y);
}

Term negation(Term condition) { return condition ^ 1; }

Term sigmoid(Term x) { return 1 / (1 + exp(-x)); }

Term gelu(Term x, bool usesTanh) {
  if (usesTanh)
    return x * 0.5 * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  return x * 0.5 * (1 + apply<math::ErfOp>(x * (1 / std::numbers::sqrt2)));
}

Term Importer::getExtreme(Type element, bool isUnsigned, bool isLowest) {
  if (auto real = dyn_cast<FloatType>(element)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    return constant(b.getFloatAttr(real, APFloat::semanticsHasInf(format)
                                             ? APFloat::getInf(format, isLowest)
                                             : APFloat::getLargest(format, isLowest)));
  }
  unsigned width = element.getIntOrFloatBitWidth();
  APInt lowest = isUnsigned || width == 1 ? APInt::getZero(width) : APInt::getSignedMinValue(width);
  return constant(b.getIntegerAttr(element, isLowest ? lowest : ~lowest));
}

Index Importer::wrap(Term position, Index size) {
  Index i = index(position);
  return select(i < 0, i + size, i);
}

Tensor Importer::withSizes(const Tensor &x, const Sizes &sizes, const Twine &what) {
  expect(x.sizes.size() == sizes.size(), "the ranks of " + what + " differ");
  Tensor result = x;
  for (auto [own, size] : llvm::zip_equal(result.sizes, sizes)) {
    checkEqual(own, size, "the sizes of " + what);
    own = own.known() ? own : size;
  }
  result.value = convert(x, getType(result.sizes, x.getElementType()));
  return result;
}

/// The shape of a tensor that is small enough for the host.
static std::optional<Numbers> findSmallShape(ArrayRef<Index> sizes) {
  Numbers shape;
  int64_t count = 1;
  for (Index size : sizes) {
    shape.push_back(size.known().value_or(INT_MAX));
    count = times(count, shape.back());
    if (shape.back() < 0 || std::max(count, shape.back()) > Importer::kMostScalars)
      return std::nullopt;
  }
  return shape;
}

/// Each element of a tensor of `shape`, from its position.
static Tensor onHost(Importer &l, ArrayRef<int64_t> shape, Type element,
                     function_ref<Value(const Numbers &)> compute) {
  Values scalars;
  for (int64_t i = 0; i < ShapedType::getNumElements(shape); ++i)
    scalars.push_back(compute(l.known(stepwell::delinearize(i, Sizes(shape)), "a position")));
  return l.fromScalars(scalars, shape, element);
}

/// The element of `x` that broadcasts to `position`.
static Value pick(const Tensor &x, ArrayRef<int64_t> position) {
  int64_t flat = 0;
  for (auto [size, i] : llvm::zip_equal(x.sizes, position.take_back(x.getRank())))
    flat = flat * *size.known() + (size.is(1) ? 0 : i);
  return (*x.scalars)[flat];
}

/// A size that was cut to a table's length broadcasts with the whole only if nothing was cut.
static void uncapSizes(Importer &l, MutableArrayRef<Tensor> inputs) {
  for (Tensor &x : inputs) {
    for (const Tensor &other : inputs) {
      for (auto [own, whole] : llvm::zip(llvm::reverse(x.sizes), llvm::reverse(other.sizes))) {
        if (own.known() || whole.known() || own.isSameAs(whole) || !l.symbols.isCapped(own, whole))
          continue;
        l.checkEqual(own, whole, "sizes that broadcast");
        own = whole;
      }
    }
  }
}

Tensor Importer::map(ArrayRef<Tensor> inputs, Type element, Body body) {
  auto isScalar = [](const Tensor &x) { return x.scalars && x.scalars->size() == 1; };
  Tensors read = llvm::filter_to_vector<2>(inputs, std::not_fn(isScalar));
  uncapSizes(*this, read);
  auto [sizes, accesses] = broadcast(read);
  int64_t added = 0;
  for (const Tensor &x : inputs)
    added = std::max(added, x.getRank() - std::ssize(sizes));
  sizes.insert(sizes.begin(), added, 1);
  for (Access &access : accesses)
    for (AffineExpr &each : access.indices)
      each = each.shiftDims(sizes.size(), added);
  auto checked = [&](Terms terms) {
    Term result = body(terms);
    expect(result.getElementType() == element, "its inputs' element types do not fit together");
    return result;
  };

  if (std::optional<Numbers> shape = findSmallShape(sizes);
      shape && llvm::all_of(inputs, [](const Tensor &x) { return x.scalars.has_value(); }))
    return onHost(*this, *shape, element, [&](const Numbers &position) {
      return symbols.simplify(checked(llvm::map_to_vector(inputs, [&](const Tensor &x) {
                                return Term(b, pick(x, position));
                              })).get());
    });
  return tabulate(sizes, element, accesses, [&](Terms e) {
    return checked(llvm::map_to_vector(inputs, [&](const Tensor &x) {
      return isScalar(x) ? Term(b, x.scalars->front()) : e.consume_front();
    }));
  });
}

Tensor Importer::mapWide(ArrayRef<Tensor> inputs, Body body) {
  Type element = inputs.front().getElementType();
  Type wide = inputs.front().isFloat() ? getAccumulator(element) : b.getF64Type();
  return map(inputs, element, [&](Terms e) {
    SmallVector<Term> widened;
    for (auto [each, x] : llvm::zip_equal(e, inputs))
      widened.push_back(each.to(wide, x.isUnsigned));
    return body(widened).to(element, inputs.front().isUnsigned);
  });
}

Tensor Importer::to(const Tensor &x, Type element) {
  if (x.getElementType() == element)
    return x;
  return map(x, element, [&](Terms e) { return e[0].to(element, x.isUnsigned); });
}

Sizes Importer::positions(int64_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t loop) { return position(loop); });
}

Tensor Importer::compute(const Sizes &sizes, Type element, function_ref<Term(const Sizes &)> body) {
  return tabulate(sizes, element, {}, [&](Terms) { return body(positions(std::ssize(sizes))); });
}

Tensor Importer::view(const Tensor &x, Sizes sizes) {
  for (Index &size : sizes) {
    size = symbols.simplify(size);
    check(size >= 0, "a size cannot be {}", {size});
  }
  checkEqual(symbols.simplify(product(x.sizes)), symbols.simplify(product(sizes)),
             "the numbers of elements before and after");
  if (llvm::equal(x.sizes, sizes, std::mem_fn(&Index::isSameAs)))
    return x;
  Tensor result;
  if (std::optional<Numbers> shape = findSmallShape(sizes); shape && x.scalars)
    result = fromScalars(*x.scalars, *shape, x.getElementType());
  else if (product(x.sizes).is(0) || product(sizes).is(0))
    result = empty(sizes, x.getElementType());
  else
    result = reshape(x, sizes);
  result.isUnsigned = x.isUnsigned;
  return result;
}

Tensor Importer::transpose(const Tensor &x, ArrayRef<int64_t> order) {
  if (isIdentityPermutation(order))
    return x;
  Sizes sizes = applyPermutation(x.sizes, order);
  Numbers inverse = invertPermutationVector(order);
  Tensor result =
      x.scalars ? onHost(*this, known(sizes, "a shape"), x.getElementType(),
                         [&](const Numbers &at) { return pick(x, applyPermutation(at, inverse)); })
                : tabulate(sizes, x.getElementType(),
                           {{x, applyPermutation(loops(x.getRank()), inverse)}},
                           [](Terms e) { return e[0]; });
  result.isUnsigned = x.isUnsigned;
  return result;
}

Tensor Importer::expand(const Tensor &x, const Sizes &sizes) {
  for (Index size : sizes)
    check(size >= 0, "a size cannot be {}", {size});
  Tensors both = {x, empty(sizes, x.getElementType())};
  uncapSizes(*this, both);
  auto [all, accesses] = broadcast(both);
  Tensor result;
  if (llvm::equal(both[0].sizes, all, std::mem_fn(&Index::isSameAs)))
    return both[0];
  if (std::optional<Numbers> shape = findSmallShape(all); shape && x.scalars)
    result =
        onHost(*this, *shape, x.getElementType(), [&](const Numbers &at) { return pick(x, at); });
  else if (x.scalars && x.scalars->size() == 1)
    result = filled(all, scalar(x));
  else
    result = tabulate(all, x.getElementType(), accesses.front(), [](Terms e) { return e[0]; });
  result.isUnsigned = x.isUnsigned;
  return result;
}

Tensor Importer::concat(ArrayRef<Tensor> parts, int64_t axis) {
  const Tensor &first = parts.front();
  Sizes sizes = first.sizes;
  sizes[axis] = 0;
  Tensors kept;
  for (const Tensor &part : parts) {
    expect(part.getElementType() == first.getElementType(), "its inputs' element types differ");
    expect(part.getRank() == first.getRank(), "its inputs' ranks differ");
    for (auto [i, size, own] : llvm::enumerate(sizes, part.sizes)) {
      if (static_cast<int64_t>(i) != axis)
        checkEqual(size, own, "the sizes of what is joined");
      size = static_cast<int64_t>(i) == axis ? size + own
             : size.known()                  ? size
             : own.known()                   ? own
                                             : size;
    }
    if (!part.sizes[axis].is(0))
      kept.push_back(part);
  }
  if (kept.size() <= 1)
    return kept.empty() ? first : kept.front();
  sizes[axis] = symbols.simplify(sizes[axis]);
  Tensor result;
  if (std::optional<Numbers> shape = findSmallShape(sizes);
      shape && llvm::all_of(kept, [](const Tensor &x) { return x.scalars.has_value(); })) {
    result = onHost(*this, *shape, first.getElementType(), [&](Numbers at) {
      const Tensor *part = kept.begin();
      for (; at[axis] >= *part->sizes[axis].known(); ++part)
        at[axis] -= *part->sizes[axis].known();
      return pick(*part, at);
    });
  } else {
    Values values = llvm::map_to_vector(kept, std::mem_fn(&Tensor::value));
    result = {convert({tensor::ConcatOp::create(b, axis, values)},
                      getType(sizes, first.getElementType())),
              sizes};
  }
  result.isUnsigned = first.isUnsigned;
  return result;
}

Tensor Importer::sliceAlong(const Tensor &x, int64_t axis, Index begin, Index size) {
  Sizes sizes = x.sizes;
  Sizes offsets(x.getRank(), 0);
  sizes[axis] = symbols.simplify(size);
  offsets[axis] = begin = symbols.simplify(begin);
  check((begin >= 0) & (sizes[axis] >= 0) & (begin + sizes[axis] <= x.sizes[axis]),
        "{} elements from {} on do not fit in {}", {sizes[axis], begin, x.sizes[axis]});
  if (begin.is(0) && sizes[axis].isSameAs(x.sizes[axis]))
    return x;
  if (!x.scalars || !begin.known() || !sizes[axis].known())
    return slice(x, offsets, sizes, Sizes(x.getRank(), 1));
  Tensor result = onHost(*this, known(sizes, "a shape"), x.getElementType(), [&](Numbers at) {
    at[axis] += *begin.known();
    return pick(x, at);
  });
  result.isUnsigned = x.isUnsigned;
  return result;
}

Tensor Importer::insert(const Tensor &part, const Tensor &whole, const Sizes &offsets) {
  expect(part.getElementType() == whole.getElementType(), "its inputs' element types differ");
  if (llvm::any_of(llvm::concat<const Index>(part.sizes, whole.sizes),
                   [](Index n) { return n.is(0); }))
    return whole;
  Value source = convert(part, getType(part.sizes, part.getElementType()));
  return {tensor::InsertSliceOp::create(b, source, whole.value, build::mixed(b, offsets),
                                        build::mixed(b, part.sizes),
                                        build::mixed(b, Sizes(offsets.size(), 1))),
          whole.sizes, whole.isUnsigned};
}

Tensor Importer::alongAxis(const Tensor &x, int64_t axis, int64_t rank) {
  if (product(x.sizes).is(1))
    return view(x, {});
  expect(x.getRank() == 1, "an input must be a scalar or have one dimension");
  Sizes sizes(rank - normalizeAxis(axis, rank), 1);
  sizes.front() = x.sizes.front();
  return view(x, sizes);
}

Tensor Importer::reduce(ArrayRef<Tensor> inputs, ArrayRef<int64_t> axes, Term start, Body combine) {
  auto [sizes, accesses] = broadcast(inputs);
  Sizes kept;
  SmallVector<AffineExpr> indices;
  for (auto [i, size] : llvm::enumerate(sizes)) {
    if (llvm::is_contained(axes, static_cast<int64_t>(i))) {
      size = 1;
    } else {
      kept.push_back(size);
      indices.push_back(loop(static_cast<int64_t>(i)));
    }
  }
  Tensor result = generic(accesses, {filled(kept, start), indices}, [&](Terms e) {
    SmallVector<Term> terms = {e.back()};
    llvm::append_range(terms, e.drop_back());
    return combine(terms);
  });
  return view(result, sizes);
}

Tensor Importer::sum(const Tensor &x, ArrayRef<int64_t> axes) {
  Type wide = getAccumulator(x.getElementType());
  return reduce(x, axes, constant(wide, 0), [&](Terms e) { return e[0] + e[1].to(wide); });
}

Tensor Importer::mean(const Tensor &x, ArrayRef<int64_t> axes) {
  Index count = product(llvm::map_to_vector(axes, [&](int64_t axis) { return x.sizes[axis]; }));
  Tensor total = sum(x.isFloat() ? x : to(x, b.getF64Type()), axes);
  Term divisor(b, symbols.simplify(term(count).to(total.getElementType()).get()));
  return map(total, total.getElementType(), [&](Terms e) { return e[0] / divisor; });
}

Tensor Importer::softmax(const Tensor &x, int64_t axis) {
  expect(x.isFloat(), "it needs floats");
  Value destination = empty(x.sizes, x.getElementType()).value;
  return {linalg::SoftmaxOp::create(b, destination.getType(), convert(x, destination.getType()),
                                    destination, axis)
              ->getResult(0),
          x.sizes};
}

} // namespace stepwell::from_onnx
