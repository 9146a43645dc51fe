// What happens to a block of scores between attention's two products: the region, the mask, and
// one step of the online softmax.

#include "compiler/Codegen/CPU/Attention.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/Math/Coefficients.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

#include <numbers>

namespace stepwell {

using enum arith::CmpFPredicate;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

static double getLowest(FloatType type) {
  return APFloat::getLargest(type.getFloatSemantics(), /*Negative=*/true).convertToDouble();
}

/// `x` if it compares so with `y`, and else `y`, as it is if either is NaN. One instruction.
static Value prefer(Emitter &b, Value x, arith::CmpFPredicate predicate, Value y) {
  return arith::SelectOp::create(b, arith::CmpFOp::create(b, predicate, x, y), x, y);
}

KeyRange Attention::trim(const KeyRange &block, const RowGroup &group, const Strips &maxima,
                         Address offsets) const {
  if (!op.getMask())
    return block;
  Address mask = origins[op.kMask];
  bool isBoolean = mask.getElementType().isInteger();
  Index start = keys.getOffset(op.kMask, block.first);
  emitFor(b, 0, group.count, 1, [&](Index row) {
    Value offset = (getRow(op.kMask, group, row) + start).offset.get(b);
    memref::StoreOp::create(b, offset, offsets.buffer, row.get(b));
  });

  // Many programs mask with the lowest float. That too weighs nothing once each row has a score.
  Value closed;
  if (!isBoolean) {
    Value least = constant(getLowest(type) / 4, lanes);
    Condition lacksScore = false;
    for (int64_t strip : llvm::seq(maxima.count))
      lacksScore =
          lacksScore |
          isAnySet(b, arith::CmpFOp::create(b, ULT, read(maxima.at(strip, 0), lanes), least));
    closed = arith::SelectOp::create(b, lacksScore.get(b), constant(-kInfinity, 1),
                                     constant(getLowest(type) / 2, 1));
  }

  Index stride = keys.getStride(op.kMask);
  auto scan = [&](Index key, int64_t length, ValueRange before) {
    // The greatest and the least byte; or, for floats, whether any is open and any is not zero.
    auto vectorType = VectorType::get({length}, isBoolean ? b.getI8Type() : b.getI1Type());
    Value none = zeroOf(b, vectorType);
    Value all = arith::ConstantOp::create(b, b.getOneAttr(vectorType));
    Values seen = emitFor(
        b, 0, group.count, 1, {none, isBoolean ? all : none},
        [&](Index row, ValueRange above) -> Values {
          Index offset(b, memref::LoadOp::create(b, offsets.buffer, row.get(b)).getResult());
          Address from = mask + offset + key * stride;
          if (isBoolean) {
            Value bytes = loadVector(b, from, length);
            return {arith::OrIOp::create(b, above[0], bytes),
                    arith::MinUIOp::create(b, above[1], bytes)};
          }
          Value values = read(from, length);
          Value isOpen = arith::CmpFOp::create(b, UGT, values, repeat(b, closed, length));
          Value changes = arith::CmpFOp::create(b, UNE, values, constant(0, length));
          return {arith::OrIOp::create(b, above[0], isOpen),
                  arith::OrIOp::create(b, above[1], changes)};
        });
    if (isBoolean)
      seen = {arith::CmpIOp::create(b, arith::CmpIPredicate::ne, seen[0], none),
              arith::CmpIOp::create(b, arith::CmpIPredicate::eq, seen[1], none)};
    Condition isOpen = isAnySet(b, seen[0]);
    Index begin(b, before[0]);
    Index end(b, before[1]);
    return Values{select(isOpen, min(begin, key), begin).get(b),
                  select(isOpen, key + length, end).get(b),
                  (Condition(b, before[2]) | isAnySet(b, seen[1])).get(b)};
  };
  Values found = forEachVector(keys, block.count, stride.is(1),
                               {block.count.get(b), Index(0).get(b), Condition().get(b)}, scan);
  Index begin(b, found[0]);
  Index first = block.first + begin;
  return {first, Index(b, found[1]) - begin, {b, found[2]}};
}

Value Attention::applyMask(Value scores, Value mask) const {
  int64_t length = getLength(scores);
  if (getElementTypeOrSelf(op.getMask()).isInteger()) {
    Value isOpen = arith::CmpFOp::create(b, UNE, mask, constant(0, length));
    return arith::SelectOp::create(b, isOpen, scores, constant(-kInfinity, length));
  }
  Value floor = prefer(b, mask, OLT, constant(getLowest(type), length));
  Value scaled = arith::MulFOp::create(b, mask, constant(std::numbers::log2e, length));
  return add(b, scores, prefer(b, floor, OGT, scaled));
}

/// Whether a region can run on vectors, some of whose lanes are not scores.
static bool isVectorizable(Block &region) {
  return region.getNumArguments() == 1 &&
         llvm::all_of(region.without_terminator(), [](Operation &op) {
           return isa<arith::ConstantOp>(op) ||
                  (isPure(&op) && op.hasTrait<OpTrait::Vectorizable>());
         });
}

static Value cloneOnVectors(Emitter &b, Block &region, Value scores) {
  int64_t length = getLength(scores);
  IRMapping mapping;
  mapping.map(region.getArgument(0), scores);
  auto lookUp = [&](Value value) {
    return mapping.contains(value) ? mapping.lookup(value) : repeat(b, value, length);
  };
  for (Operation &op : region.without_terminator()) {
    if (isa<arith::ConstantOp>(op)) {
      mapping.map(op.getResult(0), repeat(b, b.clone(op)->getResult(0), length));
      continue;
    }
    Values operands(llvm::map_range(op.getOperands(), lookUp));
    Operation *clone = b.clone(op, mapping);
    clone->setOperands(operands);
    for (Value result : clone->getResults())
      result.setType(VectorType::get({length}, result.getType()));
  }
  return lookUp(region.back().getOperand(0));
}

static Value cloneOnScalars(Emitter &b, Block &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  SmallVector<Operation *> reads;
  for (Operation &op : region.without_terminator())
    b.clone(op, mapping)->walk([&](Operation *inner) {
      if (isa<tensor::ExtractOp, tensor::DimOp>(inner))
        reads.push_back(inner);
    });
  Value result = mapping.lookupOrDefault(region.back().getOperand(0));
  for (Operation *read : reads) {
    Emitter at(read->getLoc(), read);
    Value buffer = getBuffer(read->getOperand(0));
    ValueRange indices = read->getOperands().drop_front();
    Value value = isa<tensor::DimOp>(read) ? Value(memref::DimOp::create(at, buffer, indices[0]))
                                           : memref::LoadOp::create(at, buffer, indices);
    if (result == read->getResult(0))
      result = value;
    read->replaceAllUsesWith(ValueRange(value));
    read->erase();
  }
  return result;
}

void Attention::applyRegion(const Strips &strips, Index length, const Factor &matrix,
                            const RowGroup &group, const KeyRange &range) const {
  if (op.getRegion().empty())
    return;
  Block &region = op.getRegion().front();
  Type given = region.getArgument(0).getType();
  if (isVectorizable(region))
    return emitFor(b, 0, length, 1, [&](Index i) {
      for (int64_t strip : llvm::seq(strips.count)) {
        Address place = strips.at(strip, i);
        Value scores = cloneOnVectors(b, region, convert(read(place, lanes), given));
        storeVector(b, convert(scores, type), place);
      }
    });

  Values arguments(1 + loopSizes.size(), Index(0).get(b));
  auto locate = [&](const AttentionAxis &axis, Index position) {
    SmallVector<Index> sizes =
        llvm::map_to_vector(axis.loops, [&](unsigned loop) { return max(loopSizes[loop], 1); });
    for (auto [loop, coordinate] : llvm::zip_equal(axis.loops, delinearize(position, sizes)))
      arguments[1 + loop] = coordinate.get(b);
  };
  locate(batches, group.batch);
  emitFor(b, 0, group.count, 1, [&](Index row) {
    locate(rows, min(group.first + row, rows.size - 1));
    emitFor(b, 0, range.count, 1, [&](Index key) {
      locate(keys, range.first + key);
      Address place = matrix.at(row, key);
      Value offset = place.offset.get(b);
      arguments[0] = convert(memref::LoadOp::create(b, place.buffer, offset), given);
      Value score = cloneOnScalars(b, region, arguments);
      memref::StoreOp::create(b, convert(score, type), place.buffer, offset);
    });
  });
}

/// 2^x for x <= 0. In f32 it takes two thirds of the instructions of `math.exp2`, and a twentieth
/// off the whole attention, since nothing overflows and a weight under 2^-126 may be 0.
static Value getWeights(const Attention &a, Value x) {
  Emitter &b = a.b;
  if (!a.type.isF32())
    return math::Exp2Op::create(b, x);
  constexpr int kBias = 127;
  constexpr int kFractionBits = 23;
  auto constant = [&](double value) { return a.constant(value, a.lanes); };
  // Adding this rounds to an integer, and leaves that in the low bits as a float's exponent.
  Value rounder = constant(0x1.8p23 + kBias);
  x = prefer(b, constant(-kBias), OGT, x);
  Value rounded = add(b, x, rounder);
  Value rest = arith::SubFOp::create(b, x, arith::SubFOp::create(b, rounded, rounder));
  Value sum;
  for (double coefficient : llvm::reverse(kExp2))
    sum = sum ? vector::FMAOp::create(b, sum, rest, constant(coefficient)) : constant(coefficient);
  Value shift = repeat(b, arith::ConstantIntOp::create(b, kFractionBits, 32), a.lanes);
  Value power =
      arith::ShLIOp::create(b, arith::BitcastOp::create(b, shift.getType(), rounded), shift);
  return arith::MulFOp::create(b, sum, arith::BitcastOp::create(b, sum.getType(), power));
}

void Attention::weigh(const Strips &scores, Index length, bool lanesAreKeys,
                      const Statistics &statistics, const Strips &results,
                      Index resultLength) const {
  auto eachStrip = [&](function_ref<Value(int64_t)> body) {
    return Values(llvm::map_range(llvm::seq(scores.count), body));
  };
  Values old = eachStrip([&](int64_t j) { return read(statistics.maxima.at(j, 0), lanes); });
  Values maxima = emitFor(b, 0, length, 1, old, [&](Index i, ValueRange before) {
    return eachStrip(
        [&](int64_t j) { return prefer(b, read(scores.at(j, i), lanes), OGT, before[j]); });
  });
  Values bases = eachStrip([&](int64_t j) -> Value {
    Value maximum = maxima[j];
    for (int64_t distance = 1; lanesAreKeys && distance < lanes; distance *= 2) {
      auto partners =
          llvm::map_to_vector(llvm::seq(lanes), [&](int64_t i) { return i ^ distance; });
      maximum = prefer(b, vector::ShuffleOp::create(b, maximum, maximum, partners), OGT, maximum);
    }
    storeVector(b, maximum, statistics.maxima.at(j, 0));
    // While a row has no score, -infinity less -infinity would be NaN.
    return prefer(b, constant(getLowest(type), lanes), OGT, maximum);
  });
  auto power = [&](Value score, int64_t j) -> Value {
    return getWeights(*this, arith::SubFOp::create(b, score, bases[j]));
  };

  Values decays = eachStrip([&](int64_t j) { return power(old[j], j); });
  Values sums(scores.count, constant(0, lanes));
  sums = emitFor(b, 0, length, 1, sums, [&](Index i, ValueRange before) {
    return eachStrip([&](int64_t j) {
      Value weights = power(read(scores.at(j, i), lanes), j);
      storeVector(b, weights, scores.at(j, i));
      return add(b, before[j], weights);
    });
  });
  for (int64_t j : llvm::seq(scores.count)) {
    Address sum = statistics.sums.at(j, 0);
    storeVector(b, vector::FMAOp::create(b, read(sum, lanes), decays[j], sums[j]), sum);
  }
  scale(results, resultLength, decays);
}

void Attention::scale(const Strips &strips, Index length, ArrayRef<Value> factors) const {
  emitFor(b, 0, length, 1, [&](Index i) {
    for (int64_t strip : llvm::seq(strips.count)) {
      Address place = strips.at(strip, i);
      storeVector(b, arith::MulFOp::create(b, read(place, lanes), factors[strip]), place);
    }
  });
}

void Attention::normalize(const Strips &results, Index length, const Strips &sums) const {
  emitIf(b, keys.size > 0, [&] {
    Value one = constant(1, lanes);
    Values factors;
    for (int64_t strip : llvm::seq(sums.count))
      factors.push_back(arith::DivFOp::create(b, one, read(sums.at(strip, 0), lanes)));
    scale(results, length, factors);
    if (!op.getZeroIfUndefined())
      return;
    Value zero = constant(0, lanes);
    for (int64_t strip : llvm::seq(sums.count)) {
      Value isUndefined = arith::CmpFOp::create(b, ULE, read(sums.at(strip, 0), lanes), zero);
      emitFor(b, 0, select(isAnySet(b, isUndefined), length, 0), 1, [&](Index i) {
        Address place = results.at(strip, i);
        storeVector(b, arith::SelectOp::create(b, isUndefined, zero, read(place, lanes)), place);
      });
    }
  });
}

} // namespace stepwell
