// Convolutions and pools. Images have a batch, channels, and then any dimensions of space.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

namespace {

/// Where the windows lie, along each dimension of space.
struct Geometry {
  Geometry(Importer &l, const Tensor &x, Sizes window) : window(std::move(window)) {
    size_t rank = this->window.size();
    l.expect(x.sizes.size() == rank + 2, "its window does not fit its input's rank");
    strides = l.getIntegers("strides", Numbers(rank, 1));
    dilations = l.getIntegers("dilations", Numbers(rank, 1));
    Numbers pads = l.getIntegers("pads", Numbers(2 * rank, 0));
    l.expect(strides.size() == rank && dilations.size() == rank && pads.size() == 2 * rank,
             "its attributes do not fit its input's rank");
    l.expect(llvm::all_of(llvm::concat<int64_t>(strides, dilations),
                          [](int64_t n) { return n > 0 && n < INT32_MAX; }),
             "its strides and dilations must be positive");
    // Some exporters write an empty one.
    padding = l.getString("auto_pad", "").empty()
                  ? "NOTSET"
                  : l.getChoice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    for (size_t i = 0; i < rank; ++i) {
      l.check(this->window[i] > 0, "its window is empty");
      before.push_back(padding == "NOTSET" ? pads[i] : 0);
      after.push_back(padding == "NOTSET" ? pads[rank + i] : 0);
    }
  }

  int64_t getRank() const { return std::ssize(window); }
  Index getSpan(size_t i) const { return (window[i] - 1) * dilations[i] + 1; }
  void splitPadding(size_t i, Index total) {
    before[i] = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    after[i] = total - before[i];
  }

  /// Works out `counts`, and pads `x` so that every window lies inside it.
  Tensor slide(Importer &l, const Tensor &x, Term filler, bool roundsUp = false) {
    Sizes low(2, 0), high(2, 0);
    for (auto [i, size] : llvm::enumerate(llvm::drop_begin(x.sizes, 2))) {
      if (padding.starts_with("SAME"))
        splitPadding(i, max((ceilDiv(size, strides[i]) - 1) * strides[i] + getSpan(i) - size, 0));
      Index room = l.symbols.simplify(size + before[i] + after[i] - getSpan(i));
      bool overhangs = roundsUp && padding == "NOTSET";
      l.check(room > (overhangs ? -strides[i] : -1),
              "a window of {} does not fit in a padded input of {}",
              {getSpan(i), room + getSpan(i)});
      Index count = (overhangs ? ceilDiv(room, strides[i]) : room / strides[i]) + 1;
      // The last window must start before the padding at the end does.
      if (overhangs)
        count = count - select((count - 1) * strides[i] >= size + before[i], 1, 0);
      counts.push_back(l.symbols.simplify(count));
      low.push_back(l.symbols.simplify(before[i]));
      high.push_back(
          l.symbols.simplify(after[i] + (overhangs ? max((count - 1) * strides[i] - room, 0) : 0)));
    }
    return l.pad(x, low, high, filler);
  }

  /// The index along dimension `i`, if loop `place` counts windows and loop `tap` runs within one.
  AffineExpr getIndex(Importer &l, size_t i, int64_t place, int64_t tap) const {
    return l.loop(place) * strides[i] + l.loop(tap) * dilations[i];
  }

  Sizes window, before, after, counts;
  Numbers strides, dilations;
  StringRef padding;
};

} // namespace

static Sizes getSpace(const Tensor &x) { return Sizes(ArrayRef(x.sizes).drop_front(2)); }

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

namespace {

/// The loops are the result's dimensions, and then the window's.
class Pool {
public:
  Pool(Importer &l, Term filler)
      : l(l), x(l.input(0)),
        geometry(l, x, llvm::to_vector_of<Index>(l.getIntegers("kernel_shape"))),
        image{geometry.slide(l, x, filler, l.getInteger("ceil_mode", 0) != 0), l.loops(2)},
        taps{l.empty(geometry.window, filler.getElementType())}, sizes{x.sizes[0], x.sizes[1]} {
    for (int64_t i = 0; i < geometry.getRank(); ++i) {
      image.indices.push_back(geometry.getIndex(l, i, 2 + i, x.getRank() + i));
      taps.indices.push_back(l.loop(x.getRank() + i));
    }
    sizes.append(geometry.counts);
  }

  /// `combine` takes the value so far, a pixel, and an element of any tensor like the result.
  Tensor reduce(Term start, TensorBuilder::Body combine, const Tensor *other = nullptr) {
    SmallVector<Access> inputs = {image, taps};
    if (other)
      inputs.push_back({*other, l.loops(x.getRank())});
    return l.generic(inputs, {l.filled(sizes, start), l.loops(x.getRank())},
                     [&](Terms e) { return combine({e.back(), e[0], e[2]}); });
  }

  /// In a body: where along dimension `i` of the input a tap of this window lies.
  Index locate(int64_t i, Index tap) const {
    return l.position(2 + i) * geometry.strides[i] + tap * geometry.dilations[i] -
           geometry.before[i];
  }

  Importer &l;
  Tensor x;
  Geometry geometry;
  Access image;
  /// Gives the window's loops their sizes.
  Access taps;
  Sizes sizes;
};

} // namespace

static Tensors lowerMaxPool(Importer &l) {
  Tensor x = l.input(0);
  Term lowest = l.getExtreme(x.getElementType(), x.isUnsigned, /*isLowest=*/true);
  Pool pool(l, lowest);
  Tensor maxima = pool.reduce(lowest, [&](Terms e) { return maximum(e[0], e[1], x.isUnsigned); });
  bool isColumnMajor = l.getInteger("storage_order", 0) != 0;
  if (!l.wants(1))
    return {maxima};
  Type wide = l.b.getI64Type();
  Term none = l.getExtreme(wide, false, /*isLowest=*/false);
  Sizes space = getSpace(x);
  Tensor first = pool.reduce(
      none,
      [&](Terms e) {
        Index place = 0;
        Condition isInside = true;
        for (auto [i, size] : llvm::enumerate(space)) {
          Index own = pool.locate(static_cast<int64_t>(i),
                                  l.position(x.getRank() + static_cast<int64_t>(i)));
          isInside = isInside & (own >= 0) & (own < size);
          place = place * size + own;
        }
        return minimum(e[0], select(l.truth(isInside) & ((e[1] == e[2]) | (e[1] != e[1])),
                                    l.term(place).to(wide), none));
      },
      &maxima);
  return {maxima, l.elementwise(first, wide, [&](Terms e) {
            Index place = l.index(e[0]);
            if (isColumnMajor) {
              Sizes at = stepwell::delinearize(place, space);
              place = 0;
              for (auto [own, size] : llvm::reverse(llvm::to_vector(llvm::zip_equal(at, space))))
                place = place * size + own;
            }
            return l.term((l.position(0) * x.sizes[1] + l.position(1)) * product(space) + place)
                .to(wide);
          })};
}

static Tensor lowerAveragePool(Importer &l) {
  Type element = l.input(0).getElementType();
  l.expect(isa<FloatType>(element), "it needs floats");
  Type wide = getAccumulator(element);
  Pool pool(l, l.constant(element, 0));
  bool countsPadding = l.getInteger("count_include_pad", 0) != 0;
  Tensor sums = pool.reduce(l.constant(wide, 0), [&](Terms e) { return e[0] + e[1].to(wide); });
  return l.elementwise(sums, element, [&](Terms e) {
    const Geometry &geometry = pool.geometry;
    Index count = 1;
    for (int64_t i = 0; i < geometry.getRank(); ++i) {
      Index size = pool.x.sizes[2 + i];
      Index begin = countsPadding ? 0 - geometry.before[i] : 0;
      Index end = countsPadding ? size + geometry.after[i] : size;
      auto countTapsBefore = [&](Index limit) {
        return min(ceilDiv(max(limit - pool.locate(i, 0), 0), geometry.dilations[i]),
                   geometry.window[i]);
      };
      count = count * (pool.image.tensor.sizes[2 + i].isSameAs(size)
                           ? geometry.window[i]
                           : countTapsBefore(end) - countTapsBefore(begin));
    }
    return (e[0] / l.term(count).to(wide)).to(element);
  });
}

static Tensor lowerLpPool(Importer &l) {
  Type element = l.input(0).getElementType();
  l.expect(isa<FloatType>(element), "it needs floats");
  Type wide = getAccumulator(element);
  auto p = static_cast<double>(l.getInteger("p", 2));
  Tensor sums = Pool(l, l.constant(element, 0)).reduce(l.constant(wide, 0), [&](Terms e) {
    return e[0] + apply<math::PowFOp>(abs(e[1].to(wide)), p);
  });
  return l.map(sums, element,
               [&](Terms e) { return apply<math::PowFOp>(e[0], 1 / p).to(element); });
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

void addWindowRules(Rules &rules) {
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
  rules.add("MaxPool", lowerMaxPool);
  rules.add("AveragePool", lowerAveragePool);
  rules.add("LpPool", lowerLpPool);
  rules.add("Col2Im", lowerCol2Im);
}

} // namespace stepwell::from_onnx
