// Ops that make tensors, and that move all their elements. Lists of axes and sizes may be known
// only when the model runs; their lengths may not, since they decide ranks.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace stepwell::from_onnx {

static Tensor lowerConstant(Importer &l) {
  if (const Setting *value = l.find("value"); value && value->tensor)
    return l.fromAttribute(value->tensor);
  for (StringRef name : {"value_int", "value_ints", "value_float", "value_floats"}) {
    const Setting *setting = l.find(name);
    if (!setting)
      continue;
    bool isFloat = name.contains("float");
    Type element = isFloat ? Type(l.b.getF32Type()) : l.b.getI64Type();
    SmallVector<Attribute> elements;
    for (double number : setting->floats)
      elements.push_back(l.b.getF32FloatAttr(static_cast<float>(number)));
    for (int64_t number : setting->integers)
      elements.push_back(l.b.getI64IntegerAttr(number));
    l.expect((isFloat ? setting->integers.empty() : setting->floats.empty()) &&
                 (name.ends_with("s") || elements.size() == 1),
             "its " + name + " is malformed");
    auto type = RankedTensorType::get(Numbers(name.ends_with("s"), std::ssize(elements)), element);
    return l.fromAttribute(cast<TypedAttr>(DenseElementsAttr::get(type, elements)));
  }
  l.refuse("only dense constants of numbers are supported");
}

static Tensor lowerConstantOfShape(Importer &l) {
  const Setting *value = l.find("value");
  Tensor one = value && value->tensor
                   ? l.view(l.fromAttribute(value->tensor), {})
                   : l.fromScalars({l.constant(l.b.getF32Type(), 0).get()}, {}, l.b.getF32Type());
  return l.expand(one, l.integers(l.input(0)));
}

static Tensor lowerShape(Importer &l) {
  Tensor x = l.input(0);
  auto bound = [&](int64_t i) {
    return std::clamp<int64_t>(i < 0 ? i + x.getRank() : i, 0, x.getRank());
  };
  int64_t begin = bound(l.getInteger("start", 0));
  int64_t end = std::max(bound(l.getInteger("end", x.getRank())), begin);
  return l.fromIntegers(ArrayRef(x.sizes).slice(begin, end - begin));
}

static Tensor lowerReshape(Importer &l) {
  Tensor x = l.input(0);
  std::optional<Sizes> given = l.getList("shape", 1);
  l.expect(given.has_value(), "it needs a shape");
  bool copiesZeros = l.getInteger("allowzero", 0) == 0;
  Sizes sizes = *given;
  Index others = 1;
  for (auto [i, size] : llvm::enumerate(sizes)) {
    // A size that was worked out from others, and is 0, is taken as meant: asking which it is would
    // hide the equality of every later size.
    if (copiesZeros && i < x.sizes.size() &&
        (size.known() || !l.symbols.simplify(size >= 0).is(true)))
      size = select(equal(size, 0), x.sizes[i], size);
    others = others * l.symbols.simplify(select(equal(size, -1), 1, size));
  }
  for (Index &size : sizes) {
    Condition isOpen = l.symbols.simplify(equal(size, -1));
    if (isOpen.is(false))
      continue;
    l.expect(!others.is(0) || !isOpen.known(), "-1 stands for no size beside a size of 0");
    size = select(isOpen, l.symbols.divideSizes(product(x.sizes), others), size);
  }
  return l.view(x, sizes);
}

/// Whether any of `axes` is `axis`.
static Condition lists(ArrayRef<Index> axes, Index axis) {
  Condition found = false;
  for (Index each : axes)
    found = found | equal(each, axis);
  return found;
}

SmallVector<Condition> markAxes(Importer &l, Sizes axes, int64_t rank) {
  for (auto [i, axis] : llvm::enumerate(axes)) {
    axis = l.normalizeAxis(axis, rank);
    l.check(~lists(ArrayRef(axes).take_front(i), axis), "the axis {} is given twice", {axis});
  }
  return llvm::map_to_vector(llvm::seq(rank), [&](int64_t axis) { return lists(axes, axis); });
}

Sizes dropMarked(ArrayRef<Index> sizes, ArrayRef<Condition> marks, size_t count) {
  Sizes kept(sizes.size() - count, 1);
  Index next = 0;
  for (auto [size, isMarked] : llvm::zip_equal(sizes, marks)) {
    for (auto [i, each] : llvm::enumerate(kept))
      each = select(~isMarked & equal(next, static_cast<int64_t>(i)), size, each);
    next = next + select(isMarked, 0, 1);
  }
  return kept;
}

static Tensor lowerSqueeze(Importer &l) {
  Tensor x = l.input(0);
  std::optional<Sizes> axes = l.getList("axes", 1);
  if (!axes) {
    for (Index size : x.sizes)
      if (!size.known())
        l.check(~equal(size, 1), "without axes, a dynamic size must not be 1");
    return l.view(x, llvm::filter_to_vector(x.sizes, [](Index size) { return !size.is(1); }));
  }
  l.expect(axes->size() <= x.sizes.size(), "it has more axes than its input");
  SmallVector<Condition> marks = markAxes(l, *axes, x.getRank());
  for (auto [size, isMarked] : llvm::zip_equal(x.sizes, marks))
    l.check(~isMarked | equal(size, 1), "it cannot drop a dimension of size {}", {size});
  return l.view(x, dropMarked(x.sizes, marks, axes->size()));
}

static Tensor lowerUnsqueeze(Importer &l) {
  Tensor x = l.input(0);
  std::optional<Sizes> axes = l.getList("axes", 1);
  l.expect(axes.has_value(), "it needs axes");
  Sizes sizes;
  Index next = 0;
  for (Condition isNew : markAxes(l, *axes, x.getRank() + std::ssize(*axes))) {
    Index &size = sizes.emplace_back(1);
    for (auto [i, old] : llvm::enumerate(x.sizes))
      size = select(~isNew & equal(next, static_cast<int64_t>(i)), old, size);
    next = next + select(isNew, 0, 1);
  }
  return l.view(x, sizes);
}

static Tensor lowerFlatten(Importer &l) {
  Tensor x = l.input(0);
  int64_t axis = l.getInteger("axis", 1);
  axis = axis == x.getRank() ? axis : l.normalizeAxis(axis, x.getRank());
  return l.view(x, {product(ArrayRef(x.sizes).take_front(axis)),
                    product(ArrayRef(x.sizes).drop_front(axis))});
}

static Tensor lowerTranspose(Importer &l) {
  Tensor x = l.input(0);
  Numbers order = l.getIntegers("perm", llvm::to_vector(llvm::reverse(llvm::seq(x.getRank()))));
  for (int64_t &axis : order)
    axis = l.normalizeAxis(axis, x.getRank());
  l.expect(std::ssize(order) == x.getRank() && isPermutationVector(order),
           "its perm is no order of its input's dimensions");
  return l.transpose(x, order);
}

static Tensors lowerSplit(Importer &l) {
  Tensor x = l.input(0);
  int64_t axis = l.getAxis(x.getRank(), 0);
  auto count = static_cast<int64_t>(l.countOutputs());
  l.expect(count > 0 && l.getInteger("num_outputs", count) == count,
           "its count of outputs is wrong");
  std::optional<Sizes> sizes = l.getList("split", 1);
  Index total = x.sizes[axis];
  if (!sizes) {
    // A count of outputs that must divide the size needs no rounding, which keeps the algebra
    // exact.
    Index part = l.find("num_outputs") ? ceilDiv(total, count) : total / count;
    sizes = Sizes(count, part);
    sizes->back() = l.find("num_outputs") ? total - part * (count - 1) : part;
  }
  l.expect(std::ssize(*sizes) == count, "it needs a size for each output");
  Tensors parts;
  Index begin = 0;
  for (Index size : *sizes)
    parts.push_back(l.sliceAlong(x, axis, std::exchange(begin, begin + size), size));
  l.checkEqual(begin, total, "the parts and the whole");
  return parts;
}

static Tensor lowerTile(Importer &l) {
  Tensor x = l.input(0);
  Sizes repeats = l.integers(l.input(1));
  l.expect(repeats.size() == x.sizes.size(), "it needs a count for each dimension");
  Sizes spaced, repeated, sizes;
  for (auto [size, count] : llvm::zip_equal(x.sizes, repeats)) {
    spaced.append({1, size});
    repeated.append({count, size});
    sizes.push_back(count * size);
  }
  return l.view(l.expand(l.view(x, spaced), repeated), sizes);
}

static Tensor lowerRange(Importer &l) {
  l.ignore({"stash_type"});
  Type element = l.input(0).getElementType();
  Type wide = l.input(0).isFloat() ? getAccumulator(element) : l.b.getI64Type();
  auto read = [&](size_t i) { return l.scalar(l.input(i)).to(wide); };
  Term start = read(0), limit = read(1), step = read(2);
  l.check(Condition(l.b, (step != 0).get()), "its step is 0");
  Index count;
  if (start.isFloat()) {
    count = l.index(apply<math::CeilOp>((limit - start) / step).toInteger(64));
  } else {
    Index delta = l.symbols.toIndex(step.get());
    Index span = l.index(limit - start);
    count = ceilDiv(max(select(delta > 0, span, 0 - span), 0), max(delta, 0 - delta));
  }
  count = l.symbols.simplify(max(count, 0));
  auto compute = [&](Index i) { return (start + l.term(i).to(wide) * step).to(element); };
  if (count.known().value_or(INT64_MAX) > Importer::kMostScalars)
    return l.compute({count}, element, [&](const Sizes &at) { return compute(at[0]); });
  Values scalars = llvm::map_to_vector(
      llvm::seq(*count.known()), [&](int64_t i) { return l.symbols.simplify(compute(i).get()); });
  return l.fromScalars(scalars, *count.known(), element);
}

/// Blocks of pixels become channels, or the other way round.
static Tensor lowerBlocks(Importer &l, bool toSpace) {
  Tensor x = l.input(0, 4);
  int64_t side = l.getInteger("blocksize");
  l.expect(side > 0 && side < INT32_MAX, "its blocks must have a positive size");
  bool areChannelsFirst = l.getChoice("mode", {"DCR", "CRD"}) == "CRD";
  Index n = x.sizes[0];
  Index c = toSpace ? x.sizes[1] / (side * side) : x.sizes[1];
  Index h = toSpace ? x.sizes[2] : x.sizes[2] / side;
  Index w = toSpace ? x.sizes[3] : x.sizes[3] / side;
  Numbers order = areChannelsFirst ? Numbers{0, 1, 3, 5, 2, 4} : Numbers{0, 3, 5, 1, 2, 4};
  Sizes spatial = {n, c, h, side, w, side};
  if (!toSpace)
    return l.view(l.transpose(l.view(x, spatial), order), {n, c * side * side, h, w});
  return l.view(
      l.transpose(l.view(x, applyPermutation(spatial, order)), invertPermutationVector(order)),
      {n, c, h * side, w * side});
}

static Tensor lowerTrilu(Importer &l) {
  Tensor x = l.input(0);
  l.expect(x.getRank() >= 2, "it needs matrices");
  Index diagonal = l.has(1) ? l.integer(l.input(1)) : 0;
  bool isUpper = l.getInteger("upper", 1) != 0;
  return l.tabulate(x.sizes, x.getElementType(), {{x, l.loops(x.getRank())}}, [&](Terms e) {
    Index above = l.position(x.getRank() - 1) - l.position(x.getRank() - 2);
    return select(l.truth(isUpper ? above >= diagonal : above <= diagonal), e[0], 0);
  });
}

static Tensor lowerEyeLike(Importer &l) {
  Tensor x = l.input(0, 2);
  Type declared = l.getElement("dtype");
  Type element = declared ? dropSign(declared) : x.getElementType();
  int64_t diagonal = l.getInteger("k", 0);
  Tensor result = l.compute(x.sizes, element, [&](const Sizes &at) {
    return l.truth(equal(at[1] - at[0], diagonal)).to(element);
  });
  result.isUnsigned = declared ? declared.isUnsignedInteger() : x.isUnsigned;
  return result;
}

static Tensor lowerOneHot(Importer &l) {
  Tensor indices = l.to(l.input(0), l.b.getI64Type());
  Index depth = l.integer(l.input(1));
  l.check(depth >= 0, "its depth is {}", {depth});
  Values values = l.getScalars(l.input(2));
  l.expect(values.size() == 2, "it needs two values");
  int64_t axis = l.getAxis(indices.getRank() + 1, -1);
  Sizes sizes = indices.sizes;
  sizes.insert(sizes.begin() + axis, depth);
  SmallVector<AffineExpr> read = l.loops(std::ssize(sizes));
  read.erase(read.begin() + axis);
  return l.tabulate(sizes, values[0].getType(), {{indices, read}}, [&](Terms e) {
    return select(l.truth(equal(l.wrap(e[0], depth), l.position(axis))), {l.b, values[1]},
                  {l.b, values[0]});
  });
}

void addShapeRules(Rules &rules) {
  rules.add("Identity", [](Importer &l) { return l.input(0); });
  rules.add("Constant", lowerConstant, Rules::kOwnSign);
  rules.add("ConstantOfShape", lowerConstantOfShape, Rules::kOwnSign);
  rules.add("Shape", lowerShape, Rules::kOwnSign);
  rules.add(
      "Size", [](Importer &l) { return l.view(l.fromIntegers(product(l.input(0).sizes)), {}); },
      Rules::kOwnSign);
  rules.add("Reshape", lowerReshape);
  rules.add("Squeeze", lowerSqueeze);
  rules.add("Unsqueeze", lowerUnsqueeze);
  rules.add("Flatten", lowerFlatten);
  rules.add("Transpose", lowerTranspose);
  rules.add("Expand", [](Importer &l) { return l.expand(l.input(0), l.integers(l.input(1))); });
  rules.add("Concat",
            [](Importer &l) { return l.concat(l.allInputs(), l.getAxis(l.input(0).getRank())); });
  rules.add("Split", lowerSplit);
  rules.add("Tile", lowerTile);
  rules.add("Range", lowerRange);
  rules.add("DepthToSpace", [](Importer &l) { return lowerBlocks(l, /*toSpace=*/true); });
  rules.add("SpaceToDepth", [](Importer &l) { return lowerBlocks(l, /*toSpace=*/false); });
  rules.add("Trilu", lowerTrilu);
  rules.add("EyeLike", lowerEyeLike, Rules::kOwnSign);
  rules.add("OneHot", lowerOneHot, /*signFrom=*/2);
}

} // namespace stepwell::from_onnx
