// Ops that combine the elements along some axes.

#include "compiler/Input/Onnx/Importer.h"

namespace stepwell::from_onnx {

using Reducer = std::function<Tensor(Importer &, const Tensor &, ArrayRef<int64_t>)>;

static Tensor lowerReduction(Importer &l, const Reducer &reducer) {
  Tensor x = l.input(0);
  Sizes axes = l.getList("axes", 1).value_or(Sizes());
  if (l.getInteger("noop_with_empty_axes", 0) == 0 && axes.empty())
    axes = llvm::to_vector_of<Index>(llvm::seq(x.getRank()));
  l.expect(axes.size() <= x.sizes.size(), "it has more axes than its input");
  SmallVector<Condition> marks = markAxes(l, axes, x.getRank());
  // A dimension that may or may not be reduced becomes two, of which one has size 1.
  Sizes split, kept;
  Numbers reduced;
  for (auto [size, isMarked] : llvm::zip_equal(x.sizes, marks)) {
    kept.push_back(select(isMarked, 1, size));
    if (!isMarked.is(true))
      split.push_back(kept.back());
    if (!isMarked.is(false)) {
      reduced.push_back(std::ssize(split));
      split.push_back(select(isMarked, size, 1));
    }
  }
  Tensor result = reducer(l, l.view(x, split), reduced);
  result = result.getElementType() == x.getElementType()
               ? result
               : l.map(result, x.getElementType(),
                       [&](Terms e) { return e[0].to(x.getElementType(), x.isUnsigned); });
  return l.view(result,
                l.getInteger("keepdims", 1) != 0 ? kept : dropMarked(kept, marks, axes.size()));
}

/// On the host, if it reduces all of a list that is there.
static Tensor fold(Importer &l, const Tensor &x, ArrayRef<int64_t> axes, Term start,
                   function_ref<Term(Term, Term)> combine) {
  Type element = start.getElementType();
  if (!x.scalars || std::ssize(axes) != x.getRank())
    return l.reduce(x, axes, start,
                    [&](Terms e) { return combine(e[0], e[1].to(element, x.isUnsigned)); });
  for (Value each : *x.scalars)
    start = combine(start, Term(l.b, each).to(element, x.isUnsigned));
  return l.fromScalars({l.symbols.simplify(start.get())}, Numbers(axes.size(), 1), element);
}

static Tensor findExtreme(Importer &l, const Tensor &x, ArrayRef<int64_t> axes, bool isMaximum) {
  return fold(l, x, axes, l.getExtreme(x.getElementType(), x.isUnsigned, isMaximum),
              [&](Term p, Term q) { return (isMaximum ? maximum : minimum)(p, q, x.isUnsigned); });
}

/// In at least f32, and in f64 for integers.
static Tensor asReal(Importer &l, const Tensor &x) {
  return l.to(x, x.isFloat() ? getAccumulator(x.getElementType()) : l.b.getF64Type());
}

static Tensor sumOf(Importer &l, const Tensor &x, ArrayRef<int64_t> axes,
                    function_ref<Term(Term)> term) {
  return fold(l, x, axes, l.constant(getAccumulator(x.getElementType()), 0),
              [&](Term sum, Term each) { return sum + term(each); });
}

/// The logarithm of the sum of exponentials, as what was taken out of them and the rest.
static Tensors splitLogSumExp(Importer &l, const Tensor &x, ArrayRef<int64_t> axes) {
  Type real = x.getElementType();
  Tensor shift = l.map(findExtreme(l, x, axes, true), real,
                       [](Terms e) { return select(abs(e[0]) < kInfinity, e[0], 0); });
  // The greatest adds 1, beside which a small rest would be rounded away.
  Tensor rest = l.reduce({x, shift}, axes, l.constant(real, 0),
                         [](Terms e) { return e[0] + select(e[1] == e[2], 0, exp(e[1] - e[2])); });
  Tensor ties = l.reduce({x, shift}, axes, l.constant(real, 0),
                         [&](Terms e) { return e[0] + (e[1] == e[2]).to(real, true); });
  return {shift, l.map({rest, ties}, real,
                       [](Terms e) { return apply<math::Log1pOp>(e[0] + (e[1] - 1)); })};
}

Tensor logSoftmax(Importer &l, const Tensor &x, int64_t axis) {
  Tensors parts = splitLogSumExp(l, asReal(l, x), axis);
  return l.mapWide({x, parts[0], parts[1]}, [](Terms e) { return e[0] - e[1] - e[2]; });
}

/// Finds the extreme and then its place, so that each pass can take its elements in any order.
static Tensor findPlace(Importer &l, const Tensor &x, int64_t axis, bool isMaximum,
                        bool prefersLast) {
  Type wide = l.b.getI64Type();
  Term none = l.term(prefersLast ? 0 : x.sizes[axis] - 1).to(wide);
  Tensor known = x;
  known.scalars.reset();
  return l.reduce({x, findExtreme(l, known, axis, isMaximum)}, axis, none, [&](Terms e) {
    Term isExtreme = e[1] == e[2];
    if (x.isFloat())
      isExtreme = isExtreme | (e[1] != e[1]);
    return (prefersLast ? maximum : minimum)(
        e[0], select(isExtreme, l.term(l.position(axis)).to(wide), none), false);
  });
}

static Tensor lowerArgExtreme(Importer &l, bool isMaximum) {
  Tensor x = l.input(0);
  int64_t axis = l.getAxis(x.getRank(), 0);
  Tensor place = findPlace(l, x, axis, isMaximum, l.getInteger("select_last_index", 0) != 0);
  Sizes sizes = place.sizes;
  if (l.getInteger("keepdims", 1) == 0)
    sizes.erase(sizes.begin() + axis);
  return l.view(place, sizes);
}

/// Before opset 13 these ran over all the dimensions from the axis on.
static void addRowwise(Rules &rules, StringRef op,
                       Tensor (*lower)(Importer &, const Tensor &, int64_t)) {
  rules.add(op, [lower](Importer &l) {
    Tensor x = l.input(0);
    bool flattens = l.getOpset() < 13;
    int64_t axis = l.getAxis(x.getRank(), flattens ? 1 : -1);
    Sizes sizes = x.sizes;
    if (flattens) {
      sizes.truncate(axis);
      sizes.push_back(product(ArrayRef(x.sizes).drop_front(axis)));
    }
    return l.view(lower(l, l.view(x, sizes), axis), x.sizes);
  });
}

static Tensor lowerLpNormalization(Importer &l) {
  Tensor x = l.input(0);
  bool squares = l.getInteger("p", 2) == 2;
  Tensor sum = sumOf(l, asReal(l, x), l.getAxis(x.getRank(), -1),
                     [&](Term each) { return squares ? each * each : abs(each); });
  return l.mapWide({x, sum}, [&](Terms e) {
    return select(e[1] == 0, 0, e[0] / (squares ? sqrt(e[1]) : e[1]));
  });
}

static void addGlobalPools(Rules &rules) {
  auto add = [&](StringRef op, const Reducer &reducer) {
    rules.add(op, [reducer](Importer &l) {
      Tensor x = l.input(0);
      l.expect(x.getRank() >= 2, "it needs a batch and channels");
      return l.to(reducer(l, x, llvm::to_vector(llvm::seq<int64_t>(2, x.getRank()))),
                  x.getElementType());
    });
  };
  add("GlobalAveragePool",
      [](Importer &l, const Tensor &x, ArrayRef<int64_t> axes) { return l.mean(x, axes); });
  add("GlobalMaxPool", [](Importer &l, const Tensor &x, ArrayRef<int64_t> axes) {
    return findExtreme(l, x, axes, true);
  });
  add("GlobalLpPool", [](Importer &l, const Tensor &x, ArrayRef<int64_t> axes) {
    auto p = static_cast<double>(l.getInteger("p", 2));
    Tensor sum =
        sumOf(l, asReal(l, x), axes, [&](Term each) { return apply<math::PowFOp>(abs(each), p); });
    return l.mapWide(sum, [&](Terms e) { return apply<math::PowFOp>(e[0], 1 / p); });
  });
}

void addReductionRules(Rules &rules) {
  using Axes = ArrayRef<int64_t>;
  auto add = [&](StringRef op, const Reducer &reducer) {
    rules.add(op, [reducer](Importer &l) { return lowerReduction(l, reducer); });
  };
  auto square = [](Term x) { return x * x; };
  auto same = [](Term x) { return x; };
  add("ReduceSum",
      [=](Importer &l, const Tensor &x, Axes axes) { return sumOf(l, x, axes, same); });
  add("ReduceSumSquare",
      [=](Importer &l, const Tensor &x, Axes axes) { return sumOf(l, x, axes, square); });
  add("ReduceL1", [](Importer &l, const Tensor &x, Axes axes) {
    return sumOf(l, x, axes, [&](Term e) {
      return e.isFloat() ? abs(e) : x.isUnsigned ? e : maximum(e, 0 - e);
    });
  });
  add("ReduceL2", [=](Importer &l, const Tensor &x, Axes axes) {
    return l.mapWide(sumOf(l, asReal(l, x), axes, square), [](Terms e) { return sqrt(e[0]); });
  });
  add("ReduceLogSum", [=](Importer &l, const Tensor &x, Axes axes) {
    return l.mapWide(sumOf(l, asReal(l, x), axes, same), [](Terms e) { return log(e[0]); });
  });
  add("ReduceLogSumExp", [](Importer &l, const Tensor &x, Axes axes) {
    return l.mapWide(splitLogSumExp(l, asReal(l, x), axes), [](Terms e) { return e[0] + e[1]; });
  });
  add("ReduceMean", [](Importer &l, const Tensor &x, Axes axes) { return l.mean(x, axes); });
  add("ReduceProd", [](Importer &l, const Tensor &x, Axes axes) {
    return fold(l, x, axes, l.constant(getAccumulator(x.getElementType()), 1),
                [](Term p, Term q) { return p * q; });
  });
  add("ReduceMax",
      [](Importer &l, const Tensor &x, Axes axes) { return findExtreme(l, x, axes, true); });
  add("ReduceMin",
      [](Importer &l, const Tensor &x, Axes axes) { return findExtreme(l, x, axes, false); });
  rules.add("ArgMax", [](Importer &l) { return lowerArgExtreme(l, true); }, Rules::kOwnSign);
  rules.add("ArgMin", [](Importer &l) { return lowerArgExtreme(l, false); }, Rules::kOwnSign);
  addRowwise(rules, "Softmax",
             [](Importer &l, const Tensor &x, int64_t axis) { return l.softmax(x, axis); });
  addRowwise(rules, "LogSoftmax", logSoftmax);
  addRowwise(rules, "Hardmax", [](Importer &l, const Tensor &x, int64_t axis) {
    return l.elementwise({x, findPlace(l, x, axis, true, false)}, x.getElementType(), [&](Terms e) {
      return l.truth(equal(l.index(e[1]), l.position(axis))).to(x.getElementType());
    });
  });
  rules.add("LpNormalization", lowerLpNormalization);
  addGlobalPools(rules);
}

} // namespace stepwell::from_onnx
