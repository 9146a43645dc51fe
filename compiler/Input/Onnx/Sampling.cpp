// Ops that read an image between its pixels. Coordinates are worked out in f32.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

/// Keys's kernel, at a distance of at least 0.
static Term weighCubic(Term x, double a) {
  Term near = ((a + 2) * x - (a + 3)) * x * x + 1;
  Term far = ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
  return select(x < 1, near, select(x < 2, far, 0));
}

static Term toReal(Importer &l, Index number) { return l.term(number).toFloat(32); }
static Index toIndex(Importer &l, Term real) { return l.index(real.toInteger(64)); }

namespace {

/// One axis at a time.
class Resizer {
public:
  Resizer(Importer &l, bool isOld)
      : l(l), mode(l.getChoice("mode", {"nearest", "linear", "cubic", "bilinear"})),
        transformation(isOld ? "asymmetric"
                             : l.getChoice("coordinate_transformation_mode",
                                           {"half_pixel", "half_pixel_symmetric",
                                            "pytorch_half_pixel", "align_corners", "asymmetric",
                                            "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding(isOld ? "floor"
                       : l.getChoice("nearest_mode",
                                     {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubicFactor(l.getFloat("cubic_coeff_a", -0.75)),
        outside(l.getFloat("extrapolation_value", 0)),
        excludesOutside(l.getInteger("exclude_outside", 0) != 0),
        antialiases(l.getInteger("antialias", 0) != 0), isOld(isOld) {}

  Tensor run() {
    Tensor x = l.input(0);
    Type element = x.getElementType();
    bool isUnsigned = x.isUnsigned;
    for (const Axis &axis : readAxes(x))
      if (crops() || !axis.size.isSameAs(x.sizes[axis.number]) ||
          !matchPattern(axis.scale.get(), m_OneFloat()))
        x = mode == "nearest" ? pickNearest(x, axis) : interpolate(x, axis);
    if (x.getElementType() == element)
      return x;
    return l.map(x, element, [&](Terms e) {
      return isa<FloatType>(element) ? e[0].to(element)
                                     : quantize(e[0], l.constant(element, 0), isUnsigned);
    });
  }

private:
  struct Axis {
    int64_t number;
    Index size;
    Term scale;
    /// The part that is cropped, as fractions.
    Term begin = 0, end = 1;
  };

  bool crops() const { return transformation == "tf_crop_and_resize"; }

  Values readReals(size_t input) {
    Values reals = l.has(input) ? l.getScalars(l.input(input)) : Values();
    for (Value &each : reals)
      each = Term(l.b, each).toFloat(32).get();
    return reals;
  }

  SmallVector<Axis> readAxes(const Tensor &x) {
    Numbers numbers = l.getIntegers("axes", llvm::to_vector(llvm::seq(x.getRank())));
    Values region = isOld ? Values() : readReals(1);
    Values scales = readReals(isOld ? 1 : 2);
    if (const Setting *given = l.find("scales"))
      for (double scale : given->floats)
        scales.push_back(l.constant(l.b.getF32Type(), scale).get());
    Sizes sizes = l.has(3) ? l.integers(l.input(3)) : Sizes();
    l.expect((sizes.empty() ? scales.size() : sizes.size()) == numbers.size() &&
                 (!crops() || region.size() == 2 * numbers.size()),
             "it needs a scale or a size for each axis");

    SmallVector<Axis> axes;
    for (auto [i, number] : llvm::enumerate(numbers)) {
      number = l.normalizeAxis(number, x.getRank());
      Index old = x.sizes[number];
      Term scale = sizes.empty()            ? Term(l.b, scales[i])
                   : sizes[i].isSameAs(old) ? l.constant(l.b.getF32Type(), 1)
                                            : toReal(l, sizes[i]) / toReal(l, old);
      axes.push_back({number, sizes.empty() ? scaleSize(old, scale, 0) : sizes[i], scale});
      if (crops()) {
        axes.back().begin = {l.b, region[i]};
        axes.back().end = {l.b, region[numbers.size() + i]};
      }
    }
    StringRef policy =
        l.getChoice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    if (policy != "stretch" && !sizes.empty()) {
      Term common = axes[0].scale;
      for (const Axis &axis : axes)
        common = (policy == "not_larger" ? minimum : maximum)(common, axis.scale, false);
      for (Axis &axis : axes)
        axis = {axis.number, scaleSize(x.sizes[axis.number], common, 0.5), common, axis.begin,
                axis.end};
    }
    for (Axis &axis : axes) {
      axis.scale = {l.b, l.symbols.simplify(axis.scale.get())};
      l.check(axis.size >= 0, "a size cannot be {}", {axis.size});
    }
    return axes;
  }

  /// A whole factor keeps the algebra of sizes exact.
  Index scaleSize(Index size, Term scale, double bias) {
    APFloat known(0.0F);
    if (matchPattern(l.symbols.simplify(scale.get()), m_ConstantFloat(&known)) &&
        known.isInteger() && std::abs(known.convertToFloat()) < 1e6)
      return l.symbols.simplify(size * static_cast<int64_t>(known.convertToFloat()));
    return l.symbols.simplify(toIndex(l, floor(toReal(l, size) * scale + bias)));
  }

  /// Where pixel `i` of the result lies in an input of `size`.
  Term locate(const Axis &axis, Index size, Index i) {
    Term x = toReal(l, i);
    Term old = toReal(l, size);
    Term width = old * axis.scale;
    Term isSingle = l.truth(axis.size <= 1);
    if (transformation == "asymmetric")
      return x / axis.scale;
    if (transformation == "tf_half_pixel_for_nn")
      return (x + 0.5) / axis.scale;
    if (transformation == "align_corners")
      return select(isSingle, 0, x * (old - 1) / toReal(l, axis.size - 1));
    if (crops())
      return select(isSingle, 0.5 * (axis.begin + axis.end) * (old - 1),
                    axis.begin * (old - 1) + x * (axis.end - axis.begin) * (old - 1) / (width - 1));
    Term centre = (x + 0.5) / axis.scale - 0.5;
    if (transformation == "half_pixel_symmetric")
      return centre + old / 2 * (1 - toReal(l, axis.size) / width);
    return transformation == "pytorch_half_pixel" ? select(isSingle, 0, centre) : centre;
  }

  Term extrapolate(Term place, Index size, Term value) {
    return crops() ? select((place < 0) | (place > toReal(l, size - 1)), outside, value) : value;
  }

  Tensor pickNearest(const Tensor &x, const Axis &axis) {
    Sizes sizes = x.sizes;
    Index old = std::exchange(sizes[axis.number], axis.size);
    return l.compute(sizes, x.getElementType(), [&](Sizes at) {
      Term place = locate(axis, old, at[axis.number]);
      Term nearest = rounding == "floor" ? floor(place)
                     : rounding == "round_prefer_ceil"
                         ? floor(place + 0.5)
                         : apply<math::CeilOp>(rounding == "ceil" ? place : place - 0.5);
      at[axis.number] = max(min(toIndex(l, nearest), old - 1), 0);
      return extrapolate(place, old, l.at(x, at));
    });
  }

  Tensor interpolate(const Tensor &x, const Axis &axis) {
    Sizes sizes = x.sizes;
    Index old = std::exchange(sizes[axis.number], axis.size);
    Type f32 = l.b.getF32Type();
    // Against aliasing, the kernel widens as the image shrinks.
    Term squeeze = antialiases ? minimum(axis.scale, 1) : l.constant(f32, 1);
    Index reach =
        l.symbols.simplify(toIndex(l, apply<math::CeilOp>((mode == "cubic" ? 2 : 1) / squeeze)));
    auto findPixel = [&](Index i, Index tap) {
      return toIndex(l, floor(locate(axis, old, i))) + tap + 1 - reach;
    };
    Tensor weights = l.compute({axis.size, 2 * reach}, f32, [&](const Sizes &at) {
      Index pixel = findPixel(at[0], at[1]);
      Term distance = abs(toReal(l, pixel) - locate(axis, old, at[0])) * squeeze;
      Term weight = mode == "cubic" ? weighCubic(distance, cubicFactor) : maximum(1 - distance, 0);
      return excludesOutside ? select(l.truth((pixel >= 0) & (pixel < old)), weight, 0) : weight;
    });
    if (antialiases || excludesOutside)
      weights = l.mapWide({weights, l.sum(weights, 1)}, [](Terms e) { return e[0] / e[1]; });

    Type wide = x.isFloat() ? getAccumulator(x.getElementType()) : f32;
    int64_t rank = x.getRank();
    Tensor sums = l.generic({{weights, {l.loop(axis.number), l.loop(rank)}}},
                            {l.filled(sizes, l.constant(wide, 0)), l.loops(rank)}, [&](Terms e) {
                              Sizes at = l.positions(rank);
                              at[axis.number] = max(
                                  min(findPixel(at[axis.number], l.position(rank)), old - 1), 0);
                              return e[1] + e[0].to(wide) * l.at(x, at).to(wide, x.isUnsigned);
                            });
    if (!crops())
      return sums;
    return l.elementwise(sums, wide, [&](Terms e) {
      return extrapolate(locate(axis, old, l.position(axis.number)), old, e[0]);
    });
  }

  Importer &l;
  StringRef mode, transformation, rounding;
  double cubicFactor, outside;
  bool excludesOutside, antialiases, isOld;
};

} // namespace

/// Into the range from `low` to `high`, as between two mirrors.
static Term reflect(Term x, Term low, Term high) {
  Term period = 2 * (high - low);
  Term phase = abs(x - low) - floor(abs(x - low) / period) * period;
  return select(period > 0, low + minimum(phase, period - phase), low);
}

static Tensor lowerGridSample(Importer &l) {
  Tensor x = l.input(0);
  Tensor grid = l.input(1, x.getRank());
  int64_t rank = x.getRank() - 2;
  l.expect(rank >= 1 && rank <= 3, "it needs 1 to 3 dimensions of space");
  StringRef mode = l.getChoice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  StringRef padding = l.getChoice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = l.getInteger("align_corners", 0) != 0;
  int64_t taps = mode == "nearest" ? 1 : mode.ends_with("cubic") ? 4 : 2;
  Sizes sizes = {x.sizes[0], x.sizes[1]};
  llvm::append_range(sizes, ArrayRef(grid.sizes).slice(1, rank));
  Type wide = x.isFloat() ? getAccumulator(x.getElementType()) : l.b.getF32Type();
  Sizes window(rank, taps);
  Tensor sums = l.generic(
      {{l.empty({product(window)}, wide), {l.loop(rank + 2)}}},
      {l.filled(sizes, l.constant(wide, 0)), l.loops(rank + 2)}, [&](Terms e) {
        Sizes at = l.positions(rank + 2);
        Sizes entry = at;
        entry.erase(entry.begin() + 1);
        entry.push_back(0);
        Term weight = l.constant(l.b.getF32Type(), 1);
        Condition isInside = true;
        for (auto [i, tap] : llvm::enumerate(stepwell::delinearize(l.position(rank + 2), window))) {
          entry.back() = rank - 1 - static_cast<int64_t>(i);
          Index size = x.sizes[2 + i];
          Term length = toReal(l, size);
          Term unit = (l.at(grid, entry).toFloat(32) + 1) / 2;
          Term place = alignsCorners ? unit * (length - 1) : unit * length - 0.5;
          auto bringIn = [&](Term p) {
            Term margin = l.constant(l.b.getF32Type(), alignsCorners ? 0 : 0.5);
            p = padding == "reflection" ? reflect(p, -margin, length - 1 + margin) : p;
            return padding == "zeros" ? p : minimum(maximum(p, 0), length - 1);
          };
          // A cubic's taps are each brought in by themselves.
          place = taps == 4 ? place : bringIn(place);
          Term pixel =
              taps == 1 ? roundToEven(place) : floor(place) + toReal(l, tap + 1 - taps / 2);
          if (taps > 1)
            weight = weight *
                     (taps == 4 ? weighCubic(abs(place - pixel), -0.75) : 1 - abs(place - pixel));
          Index index = toIndex(l, clamp(taps == 4 ? bringIn(pixel) : pixel, -1, INT32_MAX));
          isInside = isInside & (index >= 0) & (index < size);
          at[2 + i] = max(min(index, size - 1), 0);
        }
        return e[1] +
               select(l.truth(isInside), weight.to(wide) * l.at(x, at).to(wide, x.isUnsigned), 0);
      });
  return l.to(sums, x.getElementType());
}

static Tensor lowerAffineGrid(Importer &l) {
  Tensor matrices = l.input(0, 3);
  Sizes image = l.integers(l.input(1));
  l.expect(image.size() > 2, "it needs the sizes of an image");
  bool alignsCorners = l.getInteger("align_corners", 0) != 0;
  auto rank = std::ssize(image) - 2;
  Sizes sizes = image;
  sizes.erase(sizes.begin() + 1);
  sizes.push_back(rank);
  Type wide = getAccumulator(matrices.getElementType());
  return l.compute(sizes, matrices.getElementType(), [&](const Sizes &at) {
    auto read = [&](int64_t column) { return l.at(matrices, {at[0], at.back(), column}).to(wide); };
    Term sum = read(rank);
    for (int64_t i = 0; i < rank; ++i) {
      Term place = l.term(at[1 + i]).to(wide);
      Term size = l.term(sizes[1 + i]).to(wide);
      Term unit = alignsCorners ? place / maximum(size - 1, 1) : (place + 0.5) / size;
      sum = sum + read(rank - 1 - i) * (2 * unit - 1);
    }
    return sum.to(matrices.getElementType());
  });
}

void addSamplingRules(Rules &rules) {
  rules.add("Resize", [](Importer &l) { return Resizer(l, l.getOpset() < 11).run(); });
  rules.add("Upsample", [](Importer &l) { return Resizer(l, /*isOld=*/true).run(); });
  rules.add("GridSample", lowerGridSample);
  rules.add("AffineGrid", lowerAffineGrid);
}

} // namespace stepwell::from_onnx
