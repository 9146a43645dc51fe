#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace stepwell {

template <typename Constant>
KnownOrValue<Constant>::KnownOrValue(Emitter &emitter, OpFoldResult source) {
  if (std::optional<int64_t> known = getConstantIntValue(source)) {
    constant = static_cast<Constant>(*known);
    return;
  }
  value = cast<Value>(source);
  this->emitter = &emitter;
}

template <typename Constant>
Value KnownOrValue<Constant>::get(Emitter &b) const {
  if (value)
    return value;
  if constexpr (std::is_same_v<Constant, bool>)
    return arith::ConstantOp::create(b, b.getBoolAttr(constant));
  else
    return arith::ConstantIndexOp::create(b, constant);
}

template class KnownOrValue<int64_t>;
template class KnownOrValue<bool>;

/// Gives `fold(x, y)` if both are known, and else emits `Op`.
template <typename Op, typename Operand, typename Fold, typename... Attributes>
static auto binary(Operand x, Operand y, Fold fold, Attributes... attributes) {
  using Result = KnownOrValue<decltype(fold(*x.known(), *y.known()))>;
  if (x.known() && y.known())
    return Result(fold(*x.known(), *y.known()));
  Emitter &b = x.known() ? *y.getEmitter() : *x.getEmitter();
  Value lhs = x.get(b);
  Value rhs = y.get(b);
  return Result(b, b.createOrFold<Op>(attributes..., lhs, rhs));
}

/// Wraps around, as the emitted ops do.
template <typename Operation>
static int64_t wrapping(int64_t x, int64_t y) {
  return Operation()(static_cast<uint64_t>(x), static_cast<uint64_t>(y));
}

Index operator+(Index x, Index y) {
  if (x.is(0) || y.is(0))
    return x.is(0) ? y : x;
  return binary<arith::AddIOp>(x, y, wrapping<std::plus<>>);
}

Index operator-(Index x, Index y) {
  if (x.isSameAs(y))
    return 0;
  return y.is(0) ? x : binary<arith::SubIOp>(x, y, wrapping<std::minus<>>);
}

Index operator*(Index x, Index y) {
  if (x.is(0) || y.is(0))
    return 0;
  if (x.is(1) || y.is(1))
    return x.is(1) ? y : x;
  return binary<arith::MulIOp>(x, y, wrapping<std::multiplies<>>);
}

Index operator/(Index x, Index y) {
  assert(!y.is(0) && "division by zero");
  return x.is(0) || y.is(1) ? x : binary<arith::DivUIOp>(x, y, std::divides<>());
}

Index operator%(Index x, Index y) {
  assert(!y.is(0) && "division by zero");
  return x.is(0) || y.is(1) ? 0 : binary<arith::RemUIOp>(x, y, std::modulus<>());
}

Index ceilDiv(Index x, Index y) { return (x + (y - 1)) / y; }
Index roundUp(Index x, Index multiple) { return ceilDiv(x, multiple) * multiple; }
Index roundDown(Index x, Index multiple) { return x / multiple * multiple; }

Index min(Index x, Index y) {
  return binary<arith::MinSIOp>(x, y, [](int64_t a, int64_t b) { return std::min(a, b); });
}

Index max(Index x, Index y) {
  return binary<arith::MaxSIOp>(x, y, [](int64_t a, int64_t b) { return std::max(a, b); });
}

Index clamp(Index x, Index low, Index high) {
  if (low.known() && high.known() && *low.known() >= *high.known())
    return low;
  return max(low, min(x, high));
}

Index select(Condition condition, Index ifTrue, Index ifFalse) {
  if (condition.known())
    return condition.is(true) ? ifTrue : ifFalse;
  if (ifTrue.isSameAs(ifFalse))
    return ifTrue;
  Emitter &b = *condition.getEmitter();
  Value first = ifTrue.get(b);
  Value second = ifFalse.get(b);
  return {b, b.createOrFold<arith::SelectOp>(condition.get(b), first, second)};
}

Index product(ArrayRef<Index> factors) {
  Index result = 1;
  for (Index factor : factors)
    result = result * factor;
  return result;
}

Condition operator<(Index x, Index y) {
  return binary<arith::CmpIOp>(x, y, std::less<>(), arith::CmpIPredicate::slt);
}

Condition operator<=(Index x, Index y) {
  return binary<arith::CmpIOp>(x, y, std::less_equal<>(), arith::CmpIPredicate::sle);
}

Condition equal(Index x, Index y) {
  return binary<arith::CmpIOp>(x, y, std::equal_to<>(), arith::CmpIPredicate::eq);
}

Condition operator&(Condition x, Condition y) {
  return binary<arith::AndIOp>(x, y, std::logical_and<>());
}

Condition operator|(Condition x, Condition y) {
  return binary<arith::OrIOp>(x, y, std::logical_or<>());
}

Condition operator~(Condition x) {
  return binary<arith::XOrIOp>(x, Condition(true), std::not_equal_to<>());
}

Index sizeOf(Emitter &b, Value array, int64_t dimension) {
  return {b, linalg::createFoldedDimOp(b, b.getLoc(), array, dimension)};
}

SmallVector<Index> sizesOf(Emitter &b, Value array) {
  return llvm::map_to_vector(llvm::seq(cast<ShapedType>(array.getType()).getRank()),
                             [&](int64_t dimension) { return sizeOf(b, array, dimension); });
}

SmallVector<Index> delinearize(Index flat, ArrayRef<Index> sizes) {
  SmallVector<Index> coordinates(sizes.size());
  const auto *outermost = llvm::find_if(sizes, [](Index size) { return !size.is(1); });
  for (size_t i = sizes.size(); i-- > 0;) {
    if (&sizes[i] == outermost) {
      coordinates[i] = flat;
      break;
    }
    coordinates[i] = flat % sizes[i];
    flat = flat / sizes[i];
  }
  return coordinates;
}

Index Split::begin(Index part) const {
  if (parts.is(1) && part.known())
    return part * total;
  return min(part * ceilDiv(total, unit) / parts * unit, total);
}

void emitFor(Emitter &b, Index begin, Index end, Index step, function_ref<void(Index)> body) {
  emitFor(b, begin, end, step, {}, [&](Index i, ValueRange) {
    body(i);
    return Values();
  });
}

Values emitFor(Emitter &b, Index begin, Index end, Index step, ValueRange initial,
               function_ref<Values(Index, ValueRange)> body) {
  if (begin.known() && end.known()) {
    if ((end <= begin).is(true))
      return initial;
    if (step.known() && (end <= begin + step).is(true))
      return body(begin, initial);
  }
  auto loop = scf::ForOp::create(b, Index(begin).get(b), end.get(b), step.get(b), initial,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, body({b, loop.getInductionVar()}, loop.getRegionIterArgs()));
  return loop.getResults();
}

void emitIf(Emitter &b, Condition condition, function_ref<void()> then,
            function_ref<void()> otherwise) {
  if (condition.known()) {
    if (function_ref<void()> taken = condition.is(true) ? then : otherwise)
      taken();
    return;
  }
  auto branch = scf::IfOp::create(b, condition.get(b), static_cast<bool>(otherwise));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(branch.thenYield());
  then();
  if (otherwise) {
    b.setInsertionPoint(branch.elseYield());
    otherwise();
  }
}

Values emitIf(Emitter &b, Condition condition, function_ref<Values()> then, ValueRange otherwise) {
  if (condition.known())
    return condition.is(true) ? then() : Values(otherwise);
  auto branch = scf::IfOp::create(b, otherwise.getTypes(), condition.get(b), true, true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, then());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, otherwise);
  return branch.getResults();
}

void emitSwitch(Emitter &b, Index selector, ArrayRef<int64_t> cases,
                function_ref<void(int64_t)> body) {
  if (cases.size() == 1)
    return body(cases.front());
  emitIf(
      b, equal(selector, cases.front()), [&] { body(cases.front()); },
      [&] { emitSwitch(b, selector, cases.drop_front(), body); });
}

void emitCheck(Emitter &b, Condition condition, const Twine &message, ArrayRef<Index> values) {
  if (condition.is(true))
    return;
  Values operands(llvm::map_range(values, [&](Index value) { return value.get(b); }));
  sw::AssertOp::create(b, condition.get(b), message.str(), operands);
}

void emitGrid(Emitter &b, Index items, Index workers, function_ref<void(Index, Index)> body) {
  // Several for each thread, so that one that is held up leaves its share to the others.
  constexpr int64_t kWorkgroupsPerWorker = 16;
  if (items.is(0))
    return;
  Index count =
      items.is(1) ? 1 : min(items, select(workers > 1, workers * kWorkgroupsPerWorker, 1));
  OpFoldResult bound = count.known() ? OpFoldResult(b.getIndexAttr(*count.known())) : count.get(b);
  auto grid = scf::ForallOp::create(b, ArrayRef(bound), ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(grid.getTerminator());
  Index workgroup = count.is(1) ? Index(0) : Index(b, grid.getInductionVar(0));
  Split split = {items, count};
  Index begin = split.begin(workgroup);
  body(begin, split.end(workgroup));
}

} // namespace stepwell
