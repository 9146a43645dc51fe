// The ops that work along one dimension, in its order: scans, arg-reductions and sorts.

#include "compiler/Input/LinalgExt/Conversion.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell::linalg_ext {

static Value extractAt(Emitter &b, Value tensor, ArrayRef<Value> position, uint64_t dimension,
                       Value index) {
  Values at(position);
  at[dimension] = index;
  return tensor::ExtractOp::create(b, tensor, at);
}

FailureOr<Values> convertScan(Conversion &c, uint64_t dimension, bool isInclusive) {
  Emitter &b = c.b;
  if (failed(c.expectTensors(1, 1, 2)))
    return failure();
  Value input = c.inputs[0];
  Type element = getElementTypeOrSelf(input);
  if (getElementTypeOrSelf(c.outputs[0]) != element ||
      getElementTypeOrSelf(c.outputs[1]) != element)
    return c.op->emitOpError("needs operands of one element type");
  if (failed(c.expectShape(c.outputs[1], input, dimension, /*lacksIt=*/true)) ||
      failed(c.expectShape(c.outputs[0], input, std::nullopt)) ||
      failed(c.expectRegion({element, element}, element)))
    return failure();

  SmallVector<Index> extent = sizesOf(b, c.outputs[0]);
  Index length = std::exchange(extent[dimension], 1);
  return emitFor(b, 0, length, 1, c.outputs, [&](Index step, ValueRange before) -> Values {
    Value source = (isInclusive ? step : max(step - 1, 0)).get(b);
    Condition combines = step > 0;
    Value total = c.map({}, before[1], [&](ArrayRef<Value> position, ValueRange old) {
      Values at(position);
      at.insert(at.begin() + dimension, source);
      Value next = tensor::ExtractOp::create(b, input, at);
      return emitIf(
          b, combines, [&] { return Values{c.call({old[0], next})}; }, isInclusive ? next : old[0]);
    })[0];
    SmallVector<Index> start(extent.size());
    start[dimension] = step;
    Window window(b, start, extent);
    Value piece = c.map({}, build::empty(b, extent, element),
                        [&](ArrayRef<Value> position, ValueRange) -> Values {
                          Values at(position);
                          at.erase(at.begin() + dimension);
                          return {tensor::ExtractOp::create(b, total, at)};
                        })[0];
    return {window.insert(piece, before[0]), total};
  });
}

/// The operands of an op that picks values and, with a second destination, their indices. Those
/// come from a second input, or else count along the dimension.
static LogicalResult checkSelection(Conversion &c, uint64_t dimension, bool reduces) {
  Value values = c.inputs[0];
  Type element = getElementTypeOrSelf(values);
  for (auto [input, output] : llvm::zip(c.inputs, c.outputs))
    if (getElementTypeOrSelf(input) != getElementTypeOrSelf(output))
      return c.op->emitOpError() << "cannot put elements of " << input.getType() << " in "
                                 << output.getType();
  return success(succeeded(c.expectShape(c.outputs[0], values, dimension, reduces)) &&
                 succeeded(c.expectShape(c.inputs.back(), values, std::nullopt)) &&
                 succeeded(c.expectShape(c.outputs.back(), c.outputs[0], std::nullopt)) &&
                 (c.outputs.size() == 1 || succeeded(c.expectIndices(c.outputs[1]))) &&
                 succeeded(c.expectRegion({element, element}, c.b.getI1Type())));
}

FailureOr<Values> convertArgCompare(Conversion &c, uint64_t dimension) {
  Emitter &b = c.b;
  Index base = 0;
  if (!c.inputs.empty() && c.inputs.back().getType().isIndex())
    base = {b, c.inputs.pop_back_val()};
  if (failed(c.expectTensors(1, 2, 2)) || failed(checkSelection(c, dimension, /*reduces=*/true)))
    return failure();

  int64_t rank = getType(c.inputs[0]).getRank();
  SmallVector<AffineMap> maps(c.inputs.size(), b.getMultiDimIdentityMap(rank));
  maps.append(2, maps[0].dropResult(dimension));
  return Values(build::generic(b, c.inputs, c.outputs, maps, [&](ValueRange elements) -> Values {
    ValueRange best = elements.take_back(2);
    Value index = elements[1];
    if (c.inputs.size() == 1) {
      Index position(b, linalg::IndexOp::create(b, dimension).getResult());
      index = c.castIndex((base + position).get(b), best[1].getType());
    }
    Value wins = c.call({elements[0], best[0]});
    return {arith::SelectOp::create(b, wins, elements[0], best[0]),
            arith::SelectOp::create(b, wins, index, best[1])};
  }));
}

/// Given the element at one place of a line, and another's: whether the first goes before.
using Precedes = function_ref<Value(ArrayRef<Value> line, Value first, Value second)>;

/// Gives, for each position in a tensor of `sizes`, the index along `dimension` of what belongs
/// there. It is a bitonic network: each round is parallel, and only ever exchanges elements, so
/// the result is a permutation even if the order is not one, as with NaNs.
static Value findOrder(Conversion &c, ArrayRef<Index> sizes, uint64_t dimension,
                       Precedes precedes) {
  Emitter &b = c.b;
  Index length = sizes[dimension];
  auto createIndices = [&](Conversion::Body body) {
    return c.map({}, build::empty(b, sizes, b.getIndexType()), body);
  };
  auto exchange = [&](Value order, Index flippedBits) {
    return createIndices([&](ArrayRef<Value> position, ValueRange) -> Values {
      Index own(b, position[dimension]);
      Index other(b, arith::XOrIOp::create(b, own.get(b), flippedBits.get(b)).getResult());
      other = select(other < length, other, own);
      Value low = extractAt(b, order, position, dimension, min(own, other).get(b));
      Value high = extractAt(b, order, position, dimension, max(own, other).get(b));
      Value takesHigh =
          arith::XOrIOp::create(b, precedes(position, high, low), (own > other).get(b));
      return {arith::SelectOp::create(b, takesHigh, high, low)};
    });
  };
  auto powerOfTwo = [&](Index exponent) {
    return Index(b, arith::ShLIOp::create(b, Index(1).get(b), exponent.get(b)).getResult());
  };

  Value last = c.castIndex(max(length - 1, 0).get(b), b.getI64Type());
  Index levels =
      64 - Index(b, c.castIndex(math::CountLeadingZerosOp::create(b, last), b.getIndexType()));
  Values order = createIndices(
      [&](ArrayRef<Value> position, ValueRange) { return Values{position[dimension]}; });
  return emitFor(b, 0, levels, 1, order, [&](Index level, ValueRange runs) {
    // Merges pairs of sorted runs. The first round mirrors, so that all runs ascend.
    return emitFor(b, 0, level + 1, 1, runs, [&](Index round, ValueRange before) {
      Index distance = powerOfTwo(level - round);
      return exchange(before[0], select(equal(round, 0), 2 * distance - 1, distance));
    });
  })[0];
}

/// The region may be strict or not. Where it prefers neither, `breaksTie` decides.
static Value compare(Conversion &c, ValueRange first, ValueRange second, Value breaksTie) {
  auto call = [&](ValueRange x, ValueRange y) {
    Values arguments;
    for (auto [left, right] : llvm::zip_equal(x, y))
      arguments.append({left, right});
    return c.call(arguments);
  };
  Value forward = call(first, second);
  Value isDecided = arith::XOrIOp::create(c.b, forward, call(second, first));
  return arith::SelectOp::create(c.b, isDecided, forward, breaksTie);
}

static Values permute(Conversion &c, ValueRange sources, Value order, uint64_t dimension,
                      ValueRange destinations) {
  return c.map({}, destinations, [&](ArrayRef<Value> position, ValueRange) {
    Value index = tensor::ExtractOp::create(c.b, order, position);
    return Values(llvm::map_range(
        sources, [&](Value source) { return extractAt(c.b, source, position, dimension, index); }));
  });
}

FailureOr<Values> convertSort(Conversion &c, uint64_t dimension) {
  Emitter &b = c.b;
  // At first the op sorted its destinations.
  if (c.inputs.empty())
    c.inputs = c.outputs;
  size_t count = c.outputs.size();
  if (failed(c.expectTensors(count, count, count)) ||
      failed(c.expectShape(c.inputs[0], c.inputs[0], dimension)))
    return failure();
  SmallVector<Type> arguments;
  for (auto [input, output] : llvm::zip_equal(c.inputs, c.outputs)) {
    arguments.append({getElementTypeOrSelf(input), getElementTypeOrSelf(output)});
    if (arguments.back() != getElementTypeOrSelf(input))
      return c.op->emitOpError("needs each destination to have its input's element type");
    for (Value operand : {input, output})
      if (failed(c.expectShape(operand, c.inputs[0], std::nullopt)))
        return failure();
  }
  if (failed(c.expectRegion(arguments, b.getI1Type())))
    return failure();

  auto precedes = [&](ArrayRef<Value> line, Value first, Value second) {
    auto read = [&](Value index) {
      return Values(llvm::map_range(
          c.inputs, [&](Value input) { return extractAt(b, input, line, dimension, index); }));
    };
    Values left = read(first);
    Values right = read(second);
    return compare(c, left, right, (Index(b, first) < Index(b, second)).get(b));
  };
  Value order = findOrder(c, sizesOf(b, c.inputs[0]), dimension, precedes);
  return permute(c, c.inputs, order, dimension, c.outputs);
}

/// What the destinations hold competes with the input. Of equal values, the lower index wins.
FailureOr<Values> convertTopk(Conversion &c, uint64_t dimension) {
  Emitter &b = c.b;
  size_t count = std::min<size_t>(c.outputs.size(), 2);
  if (failed(c.expectTensors(1, count, count)) ||
      failed(checkSelection(c, dimension, /*reduces=*/false)))
    return failure();
  if (c.inputs.size() < count) {
    Type type = getElementTypeOrSelf(c.outputs[1]);
    c.inputs.append(c.map({}, build::empty(b, sizesOf(b, c.inputs[0]), type),
                          [&](ArrayRef<Value> position, ValueRange) {
                            return Values{c.castIndex(position[dimension], type)};
                          }));
  }
  Values all;
  for (auto [input, output] : llvm::zip_equal(c.inputs, c.outputs))
    all.push_back(tensor::ConcatOp::create(b, dimension, ValueRange{output, input}));

  auto precedes = [&](ArrayRef<Value> line, Value first, Value second) {
    auto read = [&](Value tensor, Value index) {
      return extractAt(b, tensor, line, dimension, index);
    };
    Value left = read(all[0], first);
    Value right = read(all[0], second);
    if (count == 2) {
      first = read(all[1], first);
      second = read(all[1], second);
    }
    return compare(c, left, right,
                   arith::CmpIOp::create(b, arith::CmpIPredicate::slt, first, second));
  };
  Value order = findOrder(c, sizesOf(b, all[0]), dimension, precedes);
  return permute(c, all, order, dimension, c.outputs);
}

} // namespace stepwell::linalg_ext
