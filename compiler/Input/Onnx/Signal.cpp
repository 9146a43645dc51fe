// Windows, and Fourier transforms as matmuls, which take time quadratic in their length.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Dialect/ElementTypes.h"

#include <numbers>

namespace stepwell::from_onnx {

/// a - b cos(t) + c cos(2t), over one period.
static Tensor makeWindow(Importer &l, double a, double b, double c) {
  Index size = l.integer(l.input(0));
  l.check(size >= 0, "its size is {}", {size});
  Type declared = l.getElement("output_datatype");
  Type element = declared ? dropSign(declared) : l.b.getF32Type();
  Type wide = element.isF64() ? element : l.b.getF32Type();
  Index period = l.getInteger("periodic", 1) != 0 ? size : size - 1;
  Tensor window = l.compute({size}, element, [&](const Sizes &at) {
    Term angle = l.term(at[0]).to(wide) * (2 * std::numbers::pi) / l.term(period).to(wide);
    return (a - b * apply<math::CosOp>(angle) + c * apply<math::CosOp>(2 * angle)).to(element);
  });
  window.isUnsigned = declared && declared.isUnsignedInteger();
  return window;
}

/// Takes [..., samples, 1 or 2] and gives [..., count, 2], for a transform of `length`.
static Tensor transform(Importer &l, const Tensor &x, Index length, Index count, bool isInverse,
                        bool isHalf) {
  l.expect(x.isFloat(), "it needs floats");
  l.check(length > 0, "its length is {}", {length});
  Type wide = getAccumulator(x.getElementType());
  Index samples = x.sizes.end()[-2], parts = x.sizes.back();
  // From half a spectrum comes a real signal.
  Index resultParts = isHalf ? 1 : 2;
  Tensor factors = l.compute({samples, parts, count, resultParts}, wide, [&](const Sizes &at) {
    Index turn = at[0] * at[2] % max(length, 1);
    Term angle =
        l.term(turn).to(wide) * ((isInverse ? 2 : -2) * std::numbers::pi) / l.term(length).to(wide);
    // A rounded angle would miss the zeros.
    Term sine = select(l.truth(equal(2 * turn, length)), 0, apply<math::SinOp>(angle));
    Term cosine = select(l.truth(equal(4 * turn, length) | equal(4 * turn, 3 * length)), 0,
                         apply<math::CosOp>(angle));
    Term factor =
        select(l.truth(equal(at[1], at[3])), cosine, select(l.truth(at[1] < at[3]), sine, -sine));
    if (isHalf)
      factor = select(l.truth(equal(at[0], 0) | equal(2 * at[0], length)), factor, 2 * factor);
    factor = isInverse ? factor / l.term(length).to(wide) : factor;
    return select(l.truth(isHalf ? 2 * at[0] <= length : at[0] < length), factor, 0);
  });
  Sizes rows(ArrayRef(x.sizes).drop_back(2)), sizes = rows;
  rows.push_back(samples * parts);
  sizes.append({count, resultParts});
  Tensor sums = l.matmul(l.view(x, rows), l.view(factors, {samples * parts, count * resultParts}));
  return l.to(l.view(sums, sizes), x.getElementType());
}

static Tensor lowerDft(Importer &l) {
  Tensor x = l.input(0);
  l.expect(x.getRank() >= 2, "it needs a signal, and a dimension for its two parts");
  int64_t last = x.getRank() - 2;
  Index axis = l.normalizeAxis(l.has(2) ? l.integer(l.input(2))
                                        : l.getInteger("axis", l.getOpset() < 20 ? 1 : -2),
                               x.getRank());
  l.check(axis <= last, "its axis cannot be the last");
  // The dimensions before the axis, and those between it and the parts, each become one.
  Index before = 1, samples = 1, after = 1;
  for (auto [i, size] : llvm::enumerate(ArrayRef(x.sizes).drop_back())) {
    auto own = static_cast<int64_t>(i);
    before = before * select(own < axis, size, 1);
    samples = select(equal(axis, own), size, samples);
    after = after * select(own > axis, size, 1);
  }
  bool isInverse = l.getInteger("inverse", 0) != 0;
  bool isOneSided = l.getInteger("onesided", 0) != 0;
  bool isHalf = isInverse && isOneSided;
  Index length = l.has(1) ? l.integer(l.input(1)) : isHalf ? 2 * (samples - 1) : samples;
  Index count = isOneSided && !isInverse ? length / 2 + 1 : length;
  Tensor lines = l.transpose(l.view(x, {before, samples, after, x.sizes.back()}), {0, 2, 1, 3});
  Tensor result = l.transpose(transform(l, lines, length, count, isInverse, isHalf), {0, 2, 1, 3});
  Sizes sizes = x.sizes;
  for (auto [i, size] : llvm::enumerate(sizes))
    size = select(equal(axis, static_cast<int64_t>(i)), count, size);
  sizes.back() = result.sizes.back();
  return l.view(result, sizes);
}

static Tensor lowerStft(Importer &l) {
  Tensor signal = l.input(0, 3);
  Index step = l.integer(l.input(1));
  Index length = l.has(3) ? l.integer(l.input(3)) : l.input(2, 1).sizes[0];
  l.check((step > 0) & (length <= signal.sizes[1]), "frames of {}, {} apart, do not fit the signal",
          {length, step});
  Sizes sizes = {signal.sizes[0], (signal.sizes[1] - length) / max(step, 1) + 1, length,
                 signal.sizes[2]};
  Tensor frames = l.compute(sizes, signal.getElementType(), [&](const Sizes &at) {
    Term sample = l.at(signal, {at[0], at[1] * step + at[2], at[3]});
    return l.has(2) ? sample * l.at(l.input(2, 1), at[2]).to(signal.getElementType()) : sample;
  });
  return transform(l, frames, length, l.getInteger("onesided", 1) != 0 ? length / 2 + 1 : length,
                   false, false);
}

void addSignalRules(Rules &rules) {
  rules.add("HannWindow", [](Importer &l) { return makeWindow(l, 0.5, 0.5, 0); }, Rules::kOwnSign);
  rules.add(
      "BlackmanWindow", [](Importer &l) { return makeWindow(l, 0.42, 0.5, 0.08); },
      Rules::kOwnSign);
  rules.add(
      "HammingWindow",
      [](Importer &l) {
        double alpha = l.getOpset() < 29 ? 25.0 / 46 : 0.54;
        return makeWindow(l, l.getFloat("alpha", alpha), l.getFloat("beta", 1 - alpha), 0);
      },
      Rules::kOwnSign);
  rules.add("DFT", lowerDft);
  rules.add("STFT", lowerStft);
}

} // namespace stepwell::from_onnx
