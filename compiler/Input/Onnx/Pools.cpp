// Maxima, means and norms of windows.

#include "compiler/Input/Onnx/Windows.h"

namespace stepwell::from_onnx {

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

void addPoolRules(Rules &rules) {
  rules.add("MaxPool", lowerMaxPool);
  rules.add("AveragePool", lowerAveragePool);
  rules.add("LpPool", lowerLpPool);
}

} // namespace stepwell::from_onnx
