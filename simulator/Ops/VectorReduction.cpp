// The ops of the `vector` dialect that combine lanes. Each is a small loop nest: all the results
// advance together, by one step of the reduction at a time.

#include "simulator/Ops/Combiner.h"
#include "simulator/Ops/Vector.h"

namespace stepwell::sim {

static arith::AtomicRMWKind convertKind(vector::CombiningKind kind, Type type) {
  using Kind = arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type);
  switch (kind) {
  case vector::CombiningKind::ADD:
    return isFloat ? Kind::addf : Kind::addi;
  case vector::CombiningKind::MUL:
    return isFloat ? Kind::mulf : Kind::muli;
  case vector::CombiningKind::AND:
    return Kind::andi;
  case vector::CombiningKind::OR:
    return Kind::ori;
  case vector::CombiningKind::XOR:
    return Kind::xori;
  default:
    // The extremes have the same names, but for a last "i".
    return *arith::symbolizeAtomicRMWKind(stringifyCombiningKind(kind).rtrim('i'));
  }
}

namespace {

/// A loop nest, and the loop that each dimension of a vector follows.
using LoopsOfDimensions = SmallVector<unsigned>;
struct LaneLoops {
  Sizes sizes;
  LoopsOfDimensions ofResult;
};

/// A vector that a nest reads: its lane for each result, plus one for each step.
struct NestOperand {
  NestOperand() = default;
  NestOperand(const LaneLoops &nest, CellSlot cells, ArrayRef<unsigned> loops) : cells(cells) {
    Sizes strides(nest.sizes.size());
    int64_t stride = 1;
    for (unsigned loop : llvm::reverse(loops)) {
      strides[loop] += stride;
      stride *= nest.sizes[loop];
    }
    Sizes resultSizes, resultStrides, stepSizes = nest.sizes;
    for (unsigned loop : nest.ofResult) {
      resultSizes.push_back(std::exchange(stepSizes[loop], 1));
      resultStrides.push_back(strides[loop]);
    }
    ofResult = tabulate(resultSizes, resultStrides);
    ofStep = tabulate(stepSizes, strides);
  }

  void gather(Frame &f, size_t step, size_t width, Cell *to) const {
    gatherLanes(to, f[cells] + ofStep[step] * width, ofResult, width);
  }

  CellSlot cells;
  std::vector<uint32_t> ofResult;
  std::vector<uint32_t> ofStep;
};

struct NestInput {
  CellSlot cells;
  LoopsOfDimensions loops;
};

} // namespace

static LoopsOfDimensions getAllLoops(size_t count) {
  return llvm::to_vector(llvm::seq<unsigned>(count));
}

/// Combines one input, or the products of two, into `result`, which starts as `start`. Without
/// that, it starts as the first step's. A mask around `op` has a lane for each point of the nest.
static void emitNest(Translator &t, Operation *op, vector::CombiningKind combining,
                     const LaneLoops &nest, ArrayRef<NestInput> inputs, Value start) {
  CellSlot to = t.cells(op->getResult(0));
  Element element = Element::in(op->getResult(0).getType());
  size_t width = element.cells, count = to.count / width;
  arith::AtomicRMWKind kind = convertKind(combining, element.type);
  SmallVector<NestOperand, 2> operands;
  for (const NestInput &input : inputs)
    operands.emplace_back(nest, input.cells, input.loops);
  Kernel multiply;
  if (operands.size() == 2)
    multiply = getCombiner(convertKind(vector::CombiningKind::MUL, element.type), element.type);

  CellSlot initial = start ? t.cells(start) : CellSlot{};
  NestOperand mask;
  // An outer product without a start has nothing for a mask to keep.
  if (Value around = getEnclosingMask(op); around && (start || operands.size() == 1)) {
    mask = NestOperand(nest, t.cells(around), getAllLoops(nest.sizes.size()));
    if (!start)
      initial = t.temporary(getIdentity(kind, element.type, count));
  }
  t.emit([=, combine = getCombiner(kind, element.type), next = t.temporary(to.count),
          factor = t.temporary(to.count)](Frame &f) {
    Cell *results = f[to], *terms = f[next];
    std::copy_n(f[initial], initial.count, results);
    for (size_t step : llvm::seq(operands.front().ofStep.size())) {
      operands.front().gather(f, step, width, terms);
      if (operands.size() == 2) {
        operands.back().gather(f, step, width, f[factor]);
        multiply(f.machine, count, terms, terms, f[factor]);
      }
      if (step == 0 && initial.count == 0) {
        std::copy_n(terms, to.count, results);
        continue;
      }
      combine(f.machine, count, mask.cells.count ? terms : results, results, terms);
      for (auto [result, lane] : llvm::enumerate(mask.ofResult)) {
        const Cell &isSet = f[mask.cells][mask.ofStep[step] + lane];
        if (isSet.undefined)
          std::fill_n(results + result * width, width, element.undefinedCell());
        else if (isSet.bits)
          std::copy_n(terms + result * width, width, results + result * width);
      }
    }
  });
}

/// The cells of `value` as numbers of `type`, which is no narrower.
static CellSlot emitPromotion(Translator &t, Value value, Type type) {
  Element from = Element::in(value.getType());
  CellSlot cells = t.cells(value);
  if (from.type == type)
    return cells;
  if (!type.isIntOrFloat() || !from.type.isIntOrFloat() ||
      isa<FloatType>(type) != isa<FloatType>(from.type) ||
      type.getIntOrFloatBitWidth() <= from.type.getIntOrFloatBitWidth())
    unsupported("a contraction of " + formatType(from.type) + " to " + formatType(type));
  Kernel extend = getKernel(from.codec ? "arith.extf" : "arith.extsi", from.type, type);
  size_t count = cells.count / from.cells;
  CellSlot promoted = t.temporary(count * Element::of(type).cells);
  t.emit([=](Frame &f) { extend(f.machine, count, f[promoted], f[cells]); });
  return promoted;
}

static void translateContraction(Translator &t, vector::ContractionOp op) {
  SmallVector<LoopsOfDimensions, 3> loops;
  LaneLoops nest{Sizes(op.getIteratorTypes().size(), 1), {}};
  for (auto [map, type] : llvm::zip(op.getIndexingMapsArray(), op->getOperandTypes())) {
    LoopsOfDimensions &followed = loops.emplace_back();
    for (auto [dimension, size] : llvm::enumerate(getLaneShape(type))) {
      followed.push_back(map.getDimPosition(dimension));
      nest.sizes[followed.back()] = size;
    }
  }
  nest.ofResult = loops[2];
  Type type = getElementTypeOrSelf(op.getType());
  emitNest(t, op, op.getKind(), nest,
           {{emitPromotion(t, op.getLhs(), type), loops[0]},
            {emitPromotion(t, op.getRhs(), type), loops[1]}},
           op.getAcc());
}

/// As upstream lowers it: an inclusive scan ignores the initial value, and the second result is the
/// first one's last slice.
static void translateScan(Translator &t, vector::ScanOp op) {
  ArrayRef<int64_t> shape = op.getSourceType().getShape();
  Element element = Element::in(op.getSourceType());
  size_t length = shape[op.getReductionDim()];
  size_t lanes = countElements(shape.drop_front(op.getReductionDim() + 1));
  t.emit([length, lanes, row = lanes * element.cells, isInclusive = op.getInclusive(),
          combine = getCombiner(convertKind(op.getKind(), element.type), element.type),
          source = t.cells(op.getSource()), initial = t.cells(op.getInitialValue()),
          to = t.cells(op.getDest()), last = t.cells(op.getAccumulatedValue())](Frame &f) {
    for (size_t outer = 0; outer < last.count; outer += row) {
      const Cell *next = f[source] + outer * length;
      Cell *sums = f[to] + outer * length;
      std::copy_n(isInclusive ? next : f[initial] + outer, row, sums);
      next += isInclusive ? row : 0;
      for (size_t step = 1; step < length; ++step, sums += row, next += row)
        combine(f.machine, lanes, sums + row, sums, next);
      std::copy_n(sums, row, f[last] + outer);
    }
  });
}

void addVectorReductionRules(Rules &rules) {
  rules.add([](Translator &t, vector::ReductionOp op) {
    Sizes sizes(op.getSourceVectorType().getShape());
    emitNest(t, op, op.getKind(), {sizes, {}},
             NestInput{t.cells(op.getVector()), getAllLoops(sizes.size())}, op.getAcc());
  });
  rules.add([](Translator &t, vector::MultiDimReductionOp op) {
    LaneLoops nest{Sizes(op.getSourceVectorType().getShape()), {}};
    LoopsOfDimensions all = getAllLoops(nest.sizes.size());
    nest.ofResult = llvm::filter_to_vector(all, [&](unsigned d) { return !op.isReducedDim(d); });
    emitNest(t, op, op.getKind(), nest, NestInput{t.cells(op.getSource()), all}, op.getAcc());
  });
  rules.add([](Translator &t, vector::OuterProductOp op) {
    Sizes sizes(op.getResultVectorType().getShape());
    LoopsOfDimensions all = getAllLoops(sizes.size());
    emitNest(t, op, op.getKind(), {sizes, all},
             {{t.cells(op.getLhs()), {0}},
              {t.cells(op.getRhs()), llvm::to_vector(llvm::drop_begin(all))}},
             op.getAcc());
  });
  rules.add(translateContraction);
  rules.add(translateScan);
}

} // namespace stepwell::sim
