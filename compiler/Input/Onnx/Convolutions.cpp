// Convolutions, and the ops that undo their windows.

#include "compiler/Input/Onnx/Windows.h"

namespace stepwell::from_onnx {

static Geometry getKernel(Importer &l, const Tensor &x, const Tensor &w) {
  l.ignore({"kernel_shape"});
  l.expect(x.getRank() >= 3 && w.getRank() == x.getRank(),
           "its inputs need one rank, of 3 or more");
  return {l, x, getSpace(w)};
}

/// The loops are the batch, any groups, the filters, space, the channels, and the window.
static Tensor convolve(Importer &l, const Tensor &image, const Tensor &filters, int64_t groups,
                       Geometry &geometry) {
  l.expect(groups > 0, "it needs a positive number of groups");
  l.checkEqual(image.sizes[1], filters.sizes[1] * groups,
               "the channels of its input and its weights");
  Access x = {geometry.slide(l, image, l.constant(image.getElementType(), 0))};
  Access w = {filters};
  Index channels = filters.sizes[1];
  Index perGroup = filters.sizes[0] / groups;
  // Loops of size 1 are left out, so that a depthwise convolution is plainly one.
  bool hasGroups = groups > 1;
  bool hasFilters = !hasGroups || !perGroup.is(1);
  bool hasChannels = !hasGroups || !channels.is(1);
  int64_t rank = geometry.getRank();
  int64_t firstPlace = 1 + hasGroups + hasFilters;
  int64_t firstTap = firstPlace + rank + hasChannels;

  Sizes xSizes, wSizes, sizes;
  auto add = [&](Index size, AffineExpr index, bool inImage, bool inFilter, bool inResult) {
    for (auto [access, own, has] : {std::tuple(&x, &xSizes, inImage), {&w, &wSizes, inFilter}}) {
      if (has) {
        access->indices.push_back(index);
        own->push_back(size);
      }
    }
    sizes.append(inResult, size);
  };
  add(image.sizes[0], l.loop(0), true, false, true);
  if (hasGroups)
    add(groups, l.loop(1), true, true, true);
  if (hasFilters)
    add(perGroup, l.loop(firstPlace - 1), false, true, true);
  if (hasChannels)
    add(channels, l.loop(firstTap - 1), true, true, false);
  for (int64_t i = 0; i < rank; ++i) {
    add(x.tensor.sizes[2 + i], geometry.getIndex(l, i, firstPlace + i, firstTap + i), true, false,
        false);
    add(geometry.window[i], l.loop(firstTap + i), false, true, false);
  }
  x.tensor = l.view(x.tensor, xSizes);
  w.tensor = l.view(w.tensor, wSizes);
  sizes.append(geometry.counts);
  Sizes whole = {image.sizes[0], filters.sizes[0]};
  whole.append(geometry.counts);
  return l.view(l.contract(x, w, sizes), whole);
}

static Tensor addBias(Importer &l, const Tensor &sums, size_t bias) {
  if (!l.has(bias))
    return sums;
  return l.map({sums, l.alongAxis(l.input(bias), 1, sums.getRank())}, sums.getElementType(),
               [](Terms e) { return e[0] + e[1].to(e[0].getElementType()); });
}

static Tensor convolve(Importer &l, const Tensor &x, const Tensor &w) {
  Geometry geometry = getKernel(l, x, w);
  return convolve(l, x, w, l.getInteger("group", 1), geometry);
}

static Tensor lowerQLinearConv(Importer &l) {
  Tensor sums = addBias(
      l,
      convolve(l, subtractZeroPoint(l, l.input(0), 2, 1), subtractZeroPoint(l, l.input(3), 5, 0)),
      8);
  Tensor zero = l.input(7);
  Tensors inputs = {sums};
  for (size_t i : {1, 4, 6, 7})
    inputs.push_back(l.alongAxis(l.input(i), 1, sums.getRank()));
  return l.map(inputs, zero.getElementType(), [&](Terms e) {
    Term factor = e[1].toFloat(32) * e[2].toFloat(32) / e[3].toFloat(32);
    return quantize(e[0].toFloat(32) * factor, e[4], zero.isUnsigned);
  });
}

/// A convolution with the filters turned round, over the input with zeros between its pixels.
static Tensor lowerConvTranspose(Importer &l) {
  Tensor x = l.input(0);
  Tensor w = l.input(1);
  Geometry geometry = getKernel(l, x, w);
  int64_t rank = geometry.getRank();
  int64_t groups = l.getInteger("group", 1);
  Numbers extra = l.getIntegers("output_padding", Numbers(rank, 0));
  Numbers wanted = l.getIntegers("output_shape");
  l.expect(groups > 0 && std::ssize(extra) == rank &&
               (wanted.empty() || std::ssize(wanted) >= rank),
           "its attributes do not fit its input's rank");
  Sizes spread = {x.sizes[0], x.sizes[1]};
  for (auto [i, size] : llvm::enumerate(getSpace(x))) {
    Index full = (size - 1) * geometry.strides[i] + extra[i] + geometry.getSpan(i);
    if (!wanted.empty() || geometry.padding.starts_with("SAME")) {
      Index total = full - (wanted.empty() ? size * geometry.strides[i] : wanted.end()[i - rank]);
      geometry.splitPadding(i, max(total, 0));
      geometry.after[i] = total - geometry.before[i];
    }
    spread.push_back(l.symbols.simplify(full - geometry.before[i] - geometry.after[i] +
                                        geometry.getSpan(i) - 1));
    l.check(spread.back() >= geometry.getSpan(i), "its padding leaves no result");
  }
  Tensor image = l.compute(spread, x.getElementType(), [&](Sizes at) {
    Condition isPixel = true;
    for (auto [i, own] : llvm::enumerate(llvm::drop_begin(at, 2))) {
      Index place = own + geometry.before[i] + 1 - geometry.getSpan(i);
      own = max(place, 0) / geometry.strides[i];
      isPixel = isPixel & equal(own * geometry.strides[i], place) & (own < x.sizes[2 + i]);
      own = min(own, x.sizes[2 + i] - 1);
    }
    return select(l.truth(isPixel), l.at(x, at), 0);
  });

  Sizes sizes = w.sizes;
  sizes[0] = w.sizes[1] * groups;
  sizes[1] = w.sizes[0] / groups;
  Tensor filters = l.compute(sizes, w.getElementType(), [&](Sizes at) {
    Index perGroup = max(w.sizes[1], 1);
    std::tie(at[0], at[1]) = std::pair(at[0] / perGroup * sizes[1] + at[1], at[0] % perGroup);
    for (auto [own, size] : llvm::drop_begin(llvm::zip_equal(at, sizes), 2))
      own = size - 1 - own;
    return l.at(w, at);
  });
  geometry.strides.assign(rank, 1);
  geometry.before = geometry.after = Sizes(rank, 0);
  geometry.padding = "VALID";
  return l.to(addBias(l, convolve(l, image, filters, groups, geometry), 2), x.getElementType());
}

static Tensors lowerCausalConv(Importer &l) {
  Tensor x = l.input(0, 3);
  Tensor w = l.input(1, 3);
  Geometry geometry(l, x, getSpace(w));
  geometry.dilations[0] = l.getInteger("dilation", 1);
  l.expect(geometry.dilations[0] > 0, "its dilation must be positive");
  Index history = geometry.getSpan(0) - 1;
  Tensor past =
      l.has(3) ? l.input(3, 3)
               : l.filled({x.sizes[0], x.sizes[1], history}, l.constant(x.getElementType(), 0));
  Tensor all = l.concat({past, x}, 2);
  Tensor state = l.sliceAlong(all, 2, x.sizes[2], history);
  bool gates = l.getChoice("activation", {"none", "silu", "swish"}) != "none";
  Type wide = getAccumulator(x.getElementType());
  Tensor sums =
      x.sizes[2].is(0)
          ? l.empty(x.sizes, wide)
          : l.contract({all, {l.loop(0), l.loop(1), geometry.getIndex(l, 0, 2, 3)}},
                       {l.view(w, {w.sizes[0], w.sizes[2]}), {l.loop(1), l.loop(3)}}, x.sizes);
  return {
      l.map(addBias(l, sums, 2), x.getElementType(),
            [&](Terms e) { return (gates ? e[0] * sigmoid(e[0]) : e[0]).to(x.getElementType()); }),
      state};
}

/// Each pixel sums what every tap of a window has put on it.
static Tensor lowerCol2Im(Importer &l) {
  Tensor columns = l.input(0, 3);
  Sizes window = l.integers(l.input(2));
  Index taps = product(window);
  Sizes sizes = {columns.sizes[0], l.symbols.divideSizes(columns.sizes[1], taps)};
  sizes.append(l.integers(l.input(1)));
  Term zero = l.constant(columns.getElementType(), 0);
  Tensor start = l.filled(sizes, zero);
  Geometry geometry(l, start, window);
  geometry.slide(l, start, zero);
  l.checkEqual(columns.sizes[2], product(geometry.counts), "the numbers of windows");
  int64_t rank = start.getRank();
  return l.generic(
      {{l.empty({taps}, zero.getElementType()), {l.loop(rank)}}}, {start, l.loops(rank)},
      [&](Terms e) {
        Condition isHit = true;
        Index column = 0;
        for (auto [i, tap] : llvm::enumerate(stepwell::delinearize(l.position(rank), window))) {
          Index place = l.position(2 + static_cast<int64_t>(i)) + geometry.before[i] -
                        tap * geometry.dilations[i];
          Index number = min(max(place, 0) / geometry.strides[i], geometry.counts[i] - 1);
          isHit = isHit & equal(number * geometry.strides[i], place);
          column = column * geometry.counts[i] + number;
        }
        return e[1] + select(l.truth(isHit),
                             l.at(columns,
                                  {l.position(0), l.position(1) * taps + l.position(rank), column}),
                             0);
      });
}

void addConvolutionRules(Rules &rules) {
  rules.add("Conv", [](Importer &l) {
    return l.to(addBias(l, convolve(l, l.input(0), l.input(1)), 2), l.input(0).getElementType());
  });
  rules.add("ConvInteger", [](Importer &l) {
    return convolve(l, subtractZeroPoint(l, l.input(0), 2, 1),
                    subtractZeroPoint(l, l.input(1), 3, 0));
  });
  rules.add("QLinearConv", lowerQLinearConv, /*signFrom=*/7);
  rules.add("ConvTranspose", lowerConvTranspose);
  rules.add("CausalConvWithState", lowerCausalConv);
  rules.add("Col2Im", lowerCol2Im);
}

} // namespace stepwell::from_onnx
