#include "compiler/Codegen/Common/Coordinate.h"

#include "compiler/Codegen/Common/Vectors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace stepwell {

Coordinate::Coordinate(Index first, Index step, int64_t multiple) : step(step) {
  if (first.known())
    constant = *first.known();
  else
    terms.push_back({first, 1, multiple});
}

Coordinate Coordinate::ofLanes(Value lanes) {
  Coordinate result;
  result.lanes = lanes;
  return result;
}

Coordinate Coordinate::unknown() {
  Coordinate result;
  result.known = false;
  return result;
}

bool Coordinate::isSameAs(const Coordinate &other) const {
  return known == other.known && constant == other.constant && lanes == other.lanes &&
         step.isSameAs(other.step) &&
         llvm::equal(terms, other.terms, [](const Term &x, const Term &y) {
           return x.factor == y.factor && x.value.isSameAs(y.value);
         });
}

Index Coordinate::getFirst() const {
  Index sum = 0;
  for (const Term &term : terms)
    sum = sum + term.value * term.factor;
  // Last, so that neighbouring elements share all the rest of their addresses.
  return sum + constant;
}

Coordinate Coordinate::withStep(Index other) const {
  Coordinate result(constant, other);
  result.terms = terms;
  return result;
}

/// The largest power of 2, up to a limit, that is known to divide the first lane.
int64_t Coordinate::getMultiple() const {
  constexpr uint64_t kLimit = 1 << 16;
  uint64_t bits = kLimit | static_cast<uint64_t>(constant);
  for (const Term &term : terms)
    bits |= static_cast<uint64_t>(times(term.factor, term.multiple));
  return int64_t{1} << llvm::countr_zero(bits);
}

bool isKnown(ArrayRef<Coordinate> position) {
  return llvm::all_of(position, std::mem_fn(&Coordinate::isKnown));
}

bool isUniform(ArrayRef<Coordinate> position) {
  return llvm::all_of(position, std::mem_fn(&Coordinate::isUniform));
}

bool isSame(ArrayRef<Coordinate> x, ArrayRef<Coordinate> y) {
  return llvm::equal(x, y, std::mem_fn(&Coordinate::isSameAs));
}

bool isInScope(Emitter &b, Block *block) {
  Block *current = b.getInsertionBlock();
  while (current && current != block)
    current = current->getParentOp() ? current->getParentOp()->getBlock() : nullptr;
  return current != nullptr;
}

Value CoordinateMath::getLanes(const Coordinate &x, int64_t lanes) {
  if (x.lanes)
    return x.lanes;
  Value first = repeat(b, x.getFirst().get(b), lanes);
  if (x.isUniform())
    return first;
  Value numbers =
      arith::ConstantOp::create(b, DenseIntElementsAttr::get(cast<ShapedType>(first.getType()),
                                                             llvm::to_vector(llvm::seq(lanes))));
  Value steps = b.createOrFold<arith::MulIOp>(numbers, repeat(b, x.step.get(b), lanes));
  return b.createOrFold<arith::AddIOp>(first, steps);
}

Index CoordinateMath::emitOnce(Kind kind, Coordinate x, Index y) {
  x.step = 0;
  llvm::erase_if(emitted, [&](const Emitted &old) { return !isInScope(b, old.block); });
  for (const Emitted &old : emitted)
    if (old.kind == kind && old.y.isSameAs(y) && old.x.isSameAs(x))
      return old.result;
  Index first = x.getFirst();
  Index result = kind == Kind::Product ? first * y
                 : kind == Kind::Quotient
                     ? first / y
                     : Index(b, b.createOrFold<arith::FloorDivSIOp>(first.get(b), y.get(b)));
  emitted.push_back({kind, std::move(x), y, result, b.getInsertionBlock()});
  return result;
}

Coordinate CoordinateMath::add(const Coordinate &x, const Coordinate &y, int64_t lanes) {
  if (!x.known || !y.known)
    return Coordinate::unknown();
  if (x.lanes || y.lanes) {
    Value first = getLanes(x, lanes);
    return Coordinate::ofLanes(b.createOrFold<arith::AddIOp>(first, getLanes(y, lanes)));
  }
  Coordinate sum(plus(x.constant, y.constant), x.step + y.step);
  sum.terms = x.terms;
  for (const Coordinate::Term &term : y.terms) {
    auto *same = llvm::find_if(
        sum.terms, [&](const Coordinate::Term &other) { return other.value.isSameAs(term.value); });
    if (same == sum.terms.end())
      sum.terms.push_back(term);
    else
      same->factor = plus(same->factor, term.factor);
  }
  llvm::erase_if(sum.terms, [](const Coordinate::Term &term) { return term.factor == 0; });
  return sum;
}

Coordinate CoordinateMath::multiply(const Coordinate &x, Index factor, int64_t lanes) {
  if (!x.known)
    return x;
  if (x.lanes)
    return Coordinate::ofLanes(
        b.createOrFold<arith::MulIOp>(x.lanes, repeat(b, factor.get(b), lanes)));
  if (!factor.known())
    return {emitOnce(Kind::Product, x, factor), x.step * factor, x.getMultiple()};
  Coordinate product(times(x.constant, *factor.known()), x.step * factor);
  if (!factor.is(0))
    for (const Coordinate::Term &term : x.terms)
      product.terms.push_back({term.value, times(term.factor, *factor.known()), term.multiple});
  return product;
}

std::pair<Coordinate, Coordinate> CoordinateMath::divide(const Coordinate &x, Index divisor,
                                                         Kind kind, int64_t lanes) {
  if (!x.known)
    return {x, x};
  // Lanes that start at a multiple of their number cross no multiple of it.
  int64_t shared = std::gcd(x.getMultiple(), divisor.known().value_or(1));
  bool staysInOneRun = x.step.known() && *x.step.known() > 0 && *x.step.known() < shared &&
                       *x.step.known() * (lanes - 1) < shared;
  Coordinate quotient;
  if (x.isUniform() || (x.isLinear() && staysInOneRun)) {
    quotient = emitOnce(kind, x, divisor);
  } else {
    Value dividend = getLanes(x, lanes);
    Value divisors = repeat(b, divisor.get(b), lanes);
    quotient = Coordinate::ofLanes(kind == Kind::Quotient
                                       ? b.createOrFold<arith::DivUIOp>(dividend, divisors)
                                       : b.createOrFold<arith::FloorDivSIOp>(dividend, divisors));
  }
  return {quotient, add(x, multiply(multiply(quotient, divisor, lanes), -1, lanes), lanes)};
}

Coordinate CoordinateMath::apply(AffineExpr expression, ArrayRef<Coordinate> dimensions,
                                 int64_t lanes) {
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return dimensions[dimension.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Coordinate x = apply(binary.getLHS(), dimensions, lanes);
  Coordinate y = apply(binary.getRHS(), dimensions, lanes);
  if (binary.getKind() == AffineExprKind::Add || !x.known || !y.known)
    return add(x, y, lanes);
  if (binary.getKind() == AffineExprKind::Mul)
    return y.isUniform() ? multiply(x, y.getFirst(), lanes) : multiply(y, x.getFirst(), lanes);
  Index divisor = y.getFirst();
  if (binary.getKind() == AffineExprKind::CeilDiv)
    x = add(x, divisor - 1, lanes);
  auto [quotient, remainder] = divide(x, divisor, Kind::FloorQuotient, lanes);
  return binary.getKind() == AffineExprKind::Mod ? remainder : quotient;
}

Position CoordinateMath::split(Coordinate flat, ArrayRef<Index> sizes, int64_t lanes) {
  Position position(sizes.size());
  const Index *outermost = llvm::find_if(sizes, [](Index size) { return !size.is(1); });
  for (size_t i = sizes.size(); i-- > 0;) {
    if (&sizes[i] == outermost) {
      position[i] = flat;
      break;
    }
    // An array of no elements has no positions, and its code never runs.
    if (sizes[i].is(1) || sizes[i].is(0))
      continue;
    auto whole = std::make_shared<const Coordinate>(flat);
    std::tie(flat, position[i]) = divide(*whole, sizes[i], Kind::Quotient, lanes);
    flat.quotientOf = position[i].remainderOf = whole;
  }
  return position;
}

Coordinate CoordinateMath::flatten(ArrayRef<Coordinate> position, ArrayRef<Index> sizes,
                                   int64_t lanes) {
  SmallVector<std::pair<Coordinate, SmallVector<Index>>, 4> parts;
  for (auto [coordinate, size] : llvm::zip_equal(position, sizes)) {
    if (size.is(1))
      continue;
    parts.push_back({coordinate, {size}});
    while (parts.size() > 1 && parts.back().first.remainderOf &&
           parts.back().first.remainderOf == parts.end()[-2].first.quotientOf) {
      auto [remainder, innerSizes] = parts.pop_back_val();
      parts.back().first = *remainder.remainderOf;
      parts.back().second.append(innerSizes);
    }
  }
  if (parts.empty())
    return 0;
  Coordinate flat = parts.front().first;
  for (auto &[coordinate, factors] : llvm::drop_begin(parts)) {
    for (Index size : factors)
      flat = multiply(flat, size, lanes);
    flat = add(flat, coordinate, lanes);
  }
  return flat;
}

} // namespace stepwell
