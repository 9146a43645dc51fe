// Ops that depend on the order of elements: scans, sorts, and those whose result has a size that
// the data decides.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Input/LinalgExt/Ops.h"

namespace stepwell::from_onnx {

/// The bits that `count` values need: 0 for one, and 3 for five.
static Index countBits(Importer &l, Index count) {
  if (count.known())
    return llvm::Log2_64_Ceil(std::max<int64_t>(*count.known(), 1));
  Term rest = l.term(max(count, 1) - 1).toInteger(64);
  return l.index(64 - apply<math::CountLeadingZerosOp>(rest));
}

static Index getPowerOfTwo(Importer &l, Index exponent) {
  return exponent.known() ? int64_t{1} << *exponent.known()
                          : l.index(1 << l.term(exponent).toInteger(64));
}

/// Combines each element with all that come before it. Each round doubles the reach of the last.
/// `axis` need not be known.
static Tensor scan(Importer &l, const Tensor &x, Index axis, bool goesBack,
                   function_ref<Term(Term, Term)> combine) {
  auto pick = [&](ArrayRef<Index> each) {
    Index chosen = 0;
    for (auto [i, own] : llvm::enumerate(each))
      chosen = select(equal(axis, static_cast<int64_t>(i)), own, chosen);
    return chosen;
  };
  Index size = pick(x.sizes);
  Values results =
      emitFor(l.b, 0, countBits(l, size), 1, x.value, [&](Index round, ValueRange before) {
        Tensor old = {before[0], x.sizes};
        Index reach = getPowerOfTwo(l, round);
        return Values{
            l.tabulate(x.sizes, x.getElementType(), {{old, l.loops(x.getRank())}}, [&](Terms e) {
               Sizes at = l.positions(x.getRank());
               Index other = goesBack ? pick(at) + reach : pick(at) - reach;
               Condition exists = (other >= 0) & (other < size);
               for (auto [i, own] : llvm::enumerate(at))
                 own = select(exists & equal(axis, static_cast<int64_t>(i)), other, own);
               return select(l.truth(exists), combine(l.at(old, at), e[0]), e[0]);
             }).value};
      });
  return {results[0], x.sizes};
}

static Tensor lowerCumulative(Importer &l, bool multiplies) {
  Tensor x = l.input(0);
  Index axis = l.normalizeAxis(l.integer(l.input(1)), x.getRank());
  bool goesBack = l.getInteger("reverse", 0) != 0;
  Tensor terms = l.to(x, getAccumulator(x.getElementType()));
  if (l.getInteger("exclusive", 0) != 0) {
    terms = l.compute(x.sizes, terms.getElementType(), [&](Sizes at) {
      Condition isFirst = false;
      for (auto [i, own, size] : llvm::enumerate(at, x.sizes)) {
        Condition isAxis = equal(axis, static_cast<int64_t>(i));
        isFirst = isFirst | (isAxis & equal(own, goesBack ? size - 1 : 0));
        own = select(isAxis, goesBack ? min(own + 1, size - 1) : max(own - 1, 0), own);
      }
      return select(l.truth(isFirst), multiplies ? 1 : 0, l.at(terms, at));
    });
  }
  return l.to(
      scan(l, terms, axis, goesBack, [&](Term p, Term q) { return multiplies ? p * q : p + q; }),
      x.getElementType());
}

static Tensor lowerLogCumSumExp(Importer &l) {
  Tensor x = l.input(0);
  l.expect(x.isFloat(), "it needs floats");
  Tensor sums = scan(l, l.to(x, getAccumulator(x.getElementType())), l.getAxis(x.getRank(), 0),
                     false, [](Term p, Term q) {
                       Term larger = maximum(p, q);
                       return select(abs(larger) < kInfinity,
                                     larger + apply<math::Log1pOp>(exp(-abs(p - q))), larger);
                     });
  return l.to(sums, x.getElementType());
}

/// Where the elements of a list are not zero, in order.
static Tensor findNonZero(Importer &l, const Tensor &list) {
  Type wide = l.b.getI64Type();
  Index size = list.sizes[0];
  if (size.is(0))
    return l.empty({0}, wide);
  Tensor flags = l.map(list, wide, [&](Terms e) { return (e[0] != 0).to(wide); });
  Tensor counts = scan(l, flags, 0, false, [](Term p, Term q) { return p + q; });
  Index total = l.symbols.noteSize(l.integer(l.sum(flags, 0)));
  Index rounds = countBits(l, size);
  // A binary search for the first place with that many up to it.
  return l.compute({total}, wide, [&](const Sizes &at) {
    Values found =
        emitFor(l.b, 0, rounds, 1, Index(0).get(l.b), [&](Index round, ValueRange before) {
          Index first(l.b, before[0]);
          Index next = first + getPowerOfTwo(l, rounds - 1 - round);
          Condition isShort = l.index(l.at(counts, min(next, size) - 1)) <= at[0];
          return Values{select(isShort, next, first).get(l.b)};
        });
    return Term(l.b, found[0]).to(wide);
  });
}

static Tensor lowerNonZero(Importer &l) {
  Tensor x = l.input(0);
  Tensor places = findNonZero(l, l.view(x, {product(x.sizes)}));
  Sizes sizes = {x.getRank(), places.sizes[0]};
  if (product(sizes).is(0))
    return l.empty(sizes, l.b.getI64Type());
  return l.tabulate(sizes, l.b.getI64Type(), {{places, {l.loop(1)}}}, [&](Terms e) {
    Index chosen = 0;
    for (auto [i, own] : llvm::enumerate(stepwell::delinearize(l.index(e[0]), x.sizes)))
      chosen = select(equal(l.position(0), static_cast<int64_t>(i)), own, chosen);
    return l.term(chosen).toInteger(64);
  });
}

/// Along `axis`, the elements at `places`, which has one dimension.
static Tensor take(Importer &l, const Tensor &x, int64_t axis, const Tensor &places) {
  Sizes sizes = x.sizes;
  sizes[axis] = places.sizes[0];
  return l.tabulate(sizes, x.getElementType(), {{places, {l.loop(axis)}}}, [&](Terms e) {
    Sizes at = l.positions(x.getRank());
    at[axis] = l.index(e[0]);
    return l.at(x, at);
  });
}

static Tensor lowerCompress(Importer &l) {
  Tensor x = l.find("axis") ? l.input(0) : l.view(l.input(0), {product(l.input(0).sizes)});
  return take(l, x, l.getAxis(x.getRank(), 0), findNonZero(l, l.input(1, 1)));
}

/// The elements in order along `axis`, and where each came from. It is stable, and a NaN is
/// largest.
static Tensors sort(Importer &l, const Tensor &x, int64_t axis, bool descends) {
  Type wide = l.b.getI64Type();
  Tensor places =
      l.compute(x.sizes, wide, [&](const Sizes &at) { return l.term(at[axis]).to(wide); });
  Values operands = {x.value, places.value};
  auto op = linalg_ext::SortOp::create(l.b, ValueRange(operands).getTypes(), operands,
                                       l.b.getI64IntegerAttr(axis), /*bodiesCount=*/1);
  OpBuilder::InsertionGuard guard(l.b);
  Type element = x.getElementType();
  Block *body = l.b.createBlock(&op->getRegion(0), {}, {element, element, wide, wide},
                                SmallVector<Location>(4, l.b.getLoc()));
  Term low(l.b, body->getArgument(descends ? 1 : 0));
  Term high(l.b, body->getArgument(descends ? 0 : 1));
  Term precedes = less(low, high, x.isUnsigned) | ((low == low) & (high != high));
  linalg_ext::YieldOp::create(l.b, precedes.get());
  return {{op->getResult(0), x.sizes, x.isUnsigned}, {op->getResult(1), x.sizes}};
}

static Tensors lowerTopK(Importer &l) {
  l.ignore({"sorted"});
  Tensor x = l.input(0);
  int64_t axis = l.getAxis(x.getRank(), -1);
  Index count = l.has(1) ? l.integer(l.input(1)) : l.getInteger("k");
  Tensors sorted = sort(l, x, axis, l.getInteger("largest", 1) != 0);
  for (Tensor &each : sorted)
    each = l.sliceAlong(each, axis, 0, count);
  return sorted;
}

/// The boxes of all batches and classes go through their candidates together, best first.
static Tensor lowerNonMaxSuppression(Importer &l) {
  Tensor boxes = l.input(0, 3);
  Tensor scores = l.input(1, 3);
  l.expect(boxes.isFloat() && scores.isFloat(), "it needs floats");
  auto getLimit = [&](size_t input, double otherwise) {
    return l.has(input) ? l.scalar(l.input(input)).toFloat(32)
                        : l.constant(l.b.getF32Type(), otherwise);
  };
  Index most = l.has(2) ? l.integer(l.input(2)) : 0;
  Term overlap = getLimit(3, 0);
  Term lowest = getLimit(4, -kInfinity);
  bool areCentred = l.getInteger("center_point_box", 0) != 0;
  Tensors sorted = sort(l, scores, 2, /*descends=*/true);
  Type flag = l.b.getI1Type();
  Type wide = l.b.getI64Type();
  Tensor alive = l.map(sorted[0], flag, [&](Terms e) { return e[0].toFloat(32) > lowest; });
  Tensor counts = l.sum(l.to(alive, wide), 2);
  Index rounds = l.integer(l.reduce(counts, {0, 1, 2}, l.constant(wide, 0),
                                    [](Terms e) { return maximum(e[0], e[1]); }));

  Values left = emitFor(l.b, 0, rounds, 1, alive.value, [&](Index round, ValueRange before) {
    Tensor old = {before[0], alive.sizes};
    return Values{l.tabulate(alive.sizes, flag, {{old, l.loops(3)}}, [&](Terms e) {
                     Sizes at = l.positions(3);
                     auto readEdges = [&](Index rank, int64_t axis) {
                       Index box = l.index(l.at(sorted[1], {at[0], at[1], rank}));
                       Term p = l.at(boxes, {at[0], box, axis}).toFloat(32);
                       Term q = l.at(boxes, {at[0], box, axis + 2}).toFloat(32);
                       return areCentred ? std::pair(p - q / 2, p + q / 2)
                                         : std::pair(minimum(p, q), maximum(p, q));
                     };
                     Term common = 1, first = 1, second = 1;
                     for (int64_t axis : {0, 1}) {
                       auto [a, b] = readEdges(round, axis);
                       auto [c, d] = readEdges(at[2], axis);
                       common = maximum(minimum(b, d) - maximum(a, c), 0) * common;
                       first = (b - a) * first;
                       second = (d - c) * second;
                     }
                     Term isCovered = l.truth(at[2] > round) & l.at(old, {at[0], at[1], round}) &
                                      (common / (first + second - common) > overlap);
                     return e[0] & negation(isCovered);
                   }).value};
  });
  alive = {left[0], alive.sizes};
  Tensor ranks = scan(l, l.to(alive, wide), 2, false, [](Term p, Term q) { return p + q; });
  Tensor chosen =
      l.map({alive, ranks}, flag, [&](Terms e) { return e[0] & l.truth(l.index(e[1]) <= most); });
  Tensor places = findNonZero(l, l.view(chosen, {product(chosen.sizes)}));
  if (places.sizes[0].is(0))
    return l.empty({0, 3}, wide);
  return l.tabulate({places.sizes[0], 3}, wide, {{places, {l.loop(0)}}}, [&](Terms e) {
    Sizes at = stepwell::delinearize(l.index(e[0]), chosen.sizes);
    Index column = l.position(1);
    return l
        .term(select(equal(column, 0), at[0],
                     select(equal(column, 1), at[1], l.index(l.at(sorted[1], at)))))
        .to(wide);
  });
}

void addOrderedRules(Rules &rules) {
  rules.add("CumSum", [](Importer &l) { return lowerCumulative(l, /*multiplies=*/false); });
  rules.add("CumProd", [](Importer &l) { return lowerCumulative(l, /*multiplies=*/true); });
  rules.add("LogCumSumExp", lowerLogCumSumExp);
  rules.add("NonZero", lowerNonZero, Rules::kOwnSign);
  rules.add("Compress", lowerCompress);
  rules.add("TopK", lowerTopK);
  rules.add("NonMaxSuppression", lowerNonMaxSuppression);
}

} // namespace stepwell::from_onnx
