// The `affine` dialect.

#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Address.h"
#include "simulator/Ops/Combiner.h"
#include "simulator/Ops/Loop.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Vector.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/IR/IntegerSet.h"

namespace stepwell::sim {
namespace {

/// The greatest of a map's results, or the least.
struct AffineExtreme {
  AffineExtreme(AffineMap map, bool isGreatest) : function(map), isGreatest(isGreatest) {}

  int64_t operator()(ArrayRef<int64_t> operands) const {
    int64_t best = function.evaluate(0, operands);
    for (size_t result = 1; result < function.results.size(); ++result) {
      int64_t next = function.evaluate(result, operands);
      best = isGreatest ? std::max(best, next) : std::min(best, next);
    }
    return best;
  }

  AffineFunction function;
  bool isGreatest;
};

/// The values of one induction variable.
struct AffineRange {
  AffineRange(AffineMap lower, AffineMap upper, int64_t step)
      : lower(lower, true), upper(upper, false), step(step) {
    if (step <= 0 || lower.getNumResults() == 0 || upper.getNumResults() == 0)
      unsupported("a loop without bounds or without a positive step");
  }

  /// The first, and their number.
  std::pair<int64_t, int64_t> operator()(ArrayRef<int64_t> lowerOperands,
                                         ArrayRef<int64_t> upperOperands) const {
    int64_t first = lower(lowerOperands), end = upper(upperOperands);
    if (end <= first)
      return {first, 0};
    uint64_t count = (static_cast<uint64_t>(end) - first - 1) / step + 1;
    return {first, std::min<uint64_t>(count, std::numeric_limits<int64_t>::max())};
  }

  AffineExtreme lower;
  AffineExtreme upper;
  int64_t step;
};

/// A result of `affine.parallel`, and what each iteration adds to it.
struct AffineReduction {
  CellSlot total;
  CellSlot next;
  Kernel combine;
  std::vector<Cell> identity;
};

} // namespace

/// For an op that computes indices from indices: its results are undefined if any operand is.
template <typename Compute>
static void emitIndexArithmetic(Translator &t, Operation *op, IndexSlots operands,
                                Compute compute) {
  t.emit([operands = std::move(operands), results = t.slots(op->getResults()),
          compute = std::move(compute)](Frame &f) {
    Sizes values;
    uint64_t undefined = 0;
    for (IndexSlot operand : operands) {
      const Cell &cell = *f[CellSlot{operand.first, 1}];
      values.push_back(static_cast<int64_t>(cell.bits));
      undefined |= cell.undefined;
    }
    if (!undefined)
      return compute(f, values, results);
    for (const Slot &result : results)
      *f[result.cells] = {0, ~uint64_t{0}};
  });
}

static void translateDelinearize(Translator &t, affine::AffineDelinearizeIndexOp op) {
  SmallVector<OpFoldResult> operands = op.getPaddedBasis();
  operands.front() = op.getLinearIndex();
  emitIndexArithmetic(
      t, op, t.indices(operands), [](Frame &f, ArrayRef<int64_t> values, ArrayRef<Slot> results) {
        int64_t rest = values.front();
        for (size_t place = values.size() - 1; place > 0; --place) {
          if (values[place] <= 0)
            illegal("the basis " + formatIndices(values.drop_front()) + " is not positive");
          f.setIndex(results[place].cells, llvm::mod(rest, values[place]));
          rest = llvm::divideFloorSigned(rest, values[place]);
        }
        f.setIndex(results.front().cells, rest);
      });
}

static void translateLinearize(Translator &t, affine::AffineLinearizeIndexOp op) {
  auto operands = llvm::to_vector_of<OpFoldResult>(op.getMultiIndex());
  size_t rank = operands.size();
  if (rank > 0)
    llvm::append_range(operands, llvm::drop_begin(op.getPaddedBasis()));
  emitIndexArithmetic(t, op, t.indices(operands),
                      [rank](Frame &f, ArrayRef<int64_t> values, ArrayRef<Slot> results) {
                        uint64_t sum = rank > 0 ? values.front() : 0;
                        for (size_t place = 1; place < rank; ++place)
                          sum = sum * values[rank + place - 1] + values[place];
                        f.setIndex(results.front().cells, static_cast<int64_t>(sum));
                      });
}

static void translateAffineFor(Translator &t, affine::AffineForOp op) {
  t.emit([range = AffineRange(op.getLowerBoundMap(), op.getUpperBoundMap(), op.getStepAsInt()),
          lower = t.indices(op.getLowerBoundOperands()),
          upper = t.indices(op.getUpperBoundOperands()),
          loop = CountedLoop(t, op, op.getInits())](Frame &f) {
    auto [first, count] = range(f[lower], f[upper]);
    loop(f, first, range.step, count);
  });
}

static void translateAffineIf(Translator &t, affine::AffineIfOp op) {
  auto translateArm = [&](Region &region) -> Step {
    if (region.empty())
      return [](Frame &) {};
    return [body = t.block(region.front()),
            leave =
                t.moves(region.front().getTerminator()->getOperands(), op.getResults())](Frame &f) {
      body(f);
      leave(f);
    };
  };
  IntegerSet set = op.getIntegerSet();
  AffineFunction constraints(
      AffineMap::get(set.getNumDims(), set.getNumSymbols(), set.getConstraints(), op.getContext()));
  t.emit([constraints, equalities = set.getEqFlags(), operands = t.indices(op.getOperands()),
          then = translateArm(op.getThenRegion()),
          otherwise = translateArm(op.getElseRegion())](Frame &f) {
    Sizes values = constraints(f[operands]);
    for (auto [value, isEquality] : llvm::zip(values, equalities))
      if (isEquality ? value != 0 : value < 0)
        return otherwise(f);
    then(f);
  });
}

static void translateAffineParallel(Translator &t, affine::AffineParallelOp op) {
  std::vector<AffineRange> ranges;
  for (auto [dimension, step] : llvm::enumerate(op.getSteps()))
    ranges.emplace_back(op.getLowerBoundMap(dimension), op.getUpperBoundMap(dimension), step);
  Code body = t.block(*op.getBody());
  std::vector<AffineReduction> reductions;
  for (auto [attribute, result, next] : llvm::zip(op.getReductions(), op.getResults(),
                                                  op.getBody()->getTerminator()->getOperands())) {
    arith::AtomicRMWKind kind = cast<arith::AtomicRMWKindAttr>(attribute).getValue();
    Type type = getElementTypeOrSelf(result);
    CellSlot total = t.cells(result);
    reductions.push_back({total, t.cells(next), getCombiner(kind, type),
                          getIdentity(kind, type, total.count / Element::of(type).cells)});
  }
  t.emit([ranges, body, reductions, variables = t.slots(op.getIVs()),
          lower = t.indices(op.getLowerBoundsOperands()),
          upper = t.indices(op.getUpperBoundsOperands())](Frame &f) {
    Sizes firsts, counts;
    for (const AffineRange &range : ranges)
      std::tie(firsts.emplace_back(), counts.emplace_back()) = range(f[lower], f[upper]);
    for (const AffineReduction &reduction : reductions)
      llvm::copy(reduction.identity, f[reduction.total]);
    auto iterate = [&](ArrayRef<int64_t> point) {
      f.machine.countSteps(1);
      for (auto [variable, first, range, index] : llvm::zip(variables, firsts, ranges, point))
        f.setIndex(variable.cells, first + static_cast<uint64_t>(index) * range.step);
      body(f);
      for (const auto &[total, next, combine, identity] : reductions)
        combine(f.machine, total.count / combine.result.cells, f[total], f[total], f[next]);
    };
    runInParallel(f.machine, counts, "iteration", iterate, /*maySample=*/reductions.empty());
  });
}

template <typename Op>
static Address getAffineAddress(Translator &t, Op op) {
  return {t, op.getMemRef(), op.getMapOperands(), op.getAffineMap()};
}

static void addAffineMemoryRules(Rules &rules) {
  rules.add([](Translator &t, affine::AffineLoadOp op) {
    emitLoad(t, getAffineAddress(t, op), op.getResult());
  });
  rules.add([](Translator &t, affine::AffineStoreOp op) {
    emitStore(t, op.getValue(), getAffineAddress(t, op));
  });
  rules.add([](Translator &t, affine::AffineVectorLoadOp op) {
    emitVectorLoad(t, getAffineAddress(t, op), op.getResult());
  });
  rules.add([](Translator &t, affine::AffineVectorStoreOp op) {
    emitVectorStore(t, op.getValue(), getAffineAddress(t, op));
  });
  rules.add([](Translator &t, affine::AffineDmaStartOp op) {
    emitDma(t, {Address(t, op.getSrcMemRef(), op.getSrcIndices(), op.getSrcMap()),
                Address(t, op.getDstMemRef(), op.getDstIndices(), op.getDstMap()),
                op.getNumElements(), op.getStride(), op.getNumElementsPerStride()});
  });
  rules.addEach<affine::AffineDmaWaitOp, affine::AffinePrefetchOp>(
      [](Translator &, Operation *) {});
}

void addAffineRules(Rules &rules) {
  addAffineMemoryRules(rules);
  rules.addEach<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
      [](Translator &t, Operation *op) {
        AffineMap map = op->getAttrOfType<AffineMapAttr>("map").getValue();
        emitIndexArithmetic(t, op, t.indices(op->getOperands()),
                            [extreme = AffineExtreme(map, isa<affine::AffineMaxOp>(op))](
                                Frame &f, ArrayRef<int64_t> values, ArrayRef<Slot> results) {
                              f.setIndex(results.front().cells, extreme(values));
                            });
      });
  rules.add(translateDelinearize);
  rules.add(translateLinearize);
  rules.add(translateAffineFor);
  rules.add(translateAffineIf);
  rules.add(translateAffineParallel);
}

} // namespace stepwell::sim
