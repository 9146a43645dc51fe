#include "compiler/Input/Onnx/Symbols.h"

#include "compiler/Input/Build.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

namespace stepwell::from_onnx {

using Polynomial = std::map<std::vector<size_t>, int64_t>;

/// Anything larger is left as it is.
constexpr size_t kMostTerms = 16;
constexpr size_t kMostFactors = 8;
/// No size is larger, so a polynomial with smaller factors is taken not to overflow.
constexpr int64_t kLargestFactor = int64_t{1} << 48;

static Polynomial getConstant(int64_t number) {
  return number == 0 ? Polynomial() : Polynomial{{{}, number}};
}

static std::optional<int64_t> findConstant(const Polynomial &x) {
  if (x.empty())
    return 0;
  return x.size() == 1 && x.begin()->first.empty() ? std::optional(x.begin()->second)
                                                   : std::nullopt;
}

static Polynomial add(Polynomial x, const Polynomial &y, int64_t factor) {
  for (const auto &[term, number] : y) {
    x[term] = plus(x[term], times(number, factor));
    if (x[term] == 0)
      x.erase(term);
  }
  return x;
}

static Polynomial multiply(const Polynomial &x, const Polynomial &y) {
  Polynomial product;
  for (const auto &[left, first] : x) {
    for (const auto &[right, second] : y) {
      std::vector<size_t> term;
      std::ranges::merge(left, right, std::back_inserter(term));
      product = add(product, {{term, first}}, second);
    }
  }
  return product;
}

static bool isWide(Value value) {
  return value.getType().isIndex() || value.getType().isInteger(64);
}

bool Symbols::isNatural(const Polynomial &polynomial) const {
  if (std::optional<int64_t> number = findConstant(polynomial))
    return *number >= 0;
  return llvm::all_of(polynomial, [&](const auto &term) {
    return term.second >= 0 && term.second < kLargestFactor &&
           llvm::all_of(term.first, [&](size_t atom) { return atoms[atom].isNatural; });
  });
}

bool Symbols::isVisible(Index index) const {
  return index.known() || index.get(b).getParentRegion()->isAncestor(b.getBlock()->getParent());
}

Index Symbols::emit(const Polynomial &polynomial) {
  if (auto found = emitted.find(polynomial); found != emitted.end() && isVisible(found->second))
    return found->second;
  Index sum = 0;
  for (const auto &[term, factor] : llvm::reverse(polynomial)) {
    Index product = 1;
    for (size_t atom : term)
      product = product * atoms[atom].value;
    sum = sum + product * factor;
  }
  if (!sum.known())
    expanded[sum.get(b)] = polynomial;
  return emitted[polynomial] = sum;
}

Polynomial Symbols::intern(Atom atom, Value condition, function_ref<Index(Index, Index)> compute) {
  auto [found, isNew] =
      interned.try_emplace({atom.kind, atom.x, atom.y, condition.getAsOpaquePointer()});
  if (isNew || !isVisible(atoms[found->second].value)) {
    Index x = emit(atom.x);
    atom.value = compute(x, emit(atom.y));
    if (atom.value.known()) {
      interned.erase(found);
      return getConstant(*atom.value.known());
    }
    found->second = atoms.size();
    atoms.push_back(atom);
  }
  return {{{found->second}, 1}};
}

/// Nothing unless `y` is one term, which divides each of `x`'s.
static std::optional<Polynomial> divideExactly(const Polynomial &x, const Polynomial &y) {
  if (y.size() != 1 || y.begin()->second <= 0)
    return x == y && !x.empty() ? std::optional(getConstant(1)) : std::nullopt;
  Polynomial quotient;
  for (const auto &[term, factor] : x) {
    if (factor % y.begin()->second != 0 || !std::ranges::includes(term, y.begin()->first))
      return std::nullopt;
    std::vector<size_t> rest;
    std::ranges::set_difference(term, y.begin()->first, std::back_inserter(rest));
    quotient[rest] = factor / y.begin()->second;
  }
  return quotient;
}

Polynomial Symbols::divide(Kind kind, const Polynomial &x, const Polynomial &y) {
  if (std::optional<Polynomial> quotient = divideExactly(x, y))
    return kind == Kind::Quotient ? *quotient : Polynomial();
  return intern({{}, isNatural(x) && isNatural(y), kind, x, y}, {}, [&](Index p, Index q) {
    Value dividend = p.get(b);
    Value divisor = q.get(b);
    return Index(b, kind == Kind::Quotient ? b.createOrFold<arith::DivSIOp>(dividend, divisor)
                                           : b.createOrFold<arith::RemSIOp>(dividend, divisor));
  });
}

std::optional<Polynomial> Symbols::expandOp(Operation *op) {
  if (isa<arith::IndexCastOp>(op) && isWide(op->getOperand(0)))
    return expand(op->getOperand(0));
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivSIOp, arith::DivUIOp,
           arith::RemSIOp, arith::RemUIOp, arith::MinSIOp, arith::MaxSIOp, arith::SelectOp>(op))
    return std::nullopt;
  Polynomial x = expand(op->getOperand(op->getNumOperands() - 2));
  Polynomial y = expand(op->getOperands().back());
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return add(x, y, isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MulIOp>(op))
    return multiply(x, y);
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op)) {
    bool isMinimum = isa<arith::MinSIOp>(op);
    if (!findConstant(x) || !findConstant(y))
      for (bool isAbove : {true, false})
        if (isNatural(isAbove ? add(x, y, -1) : add(y, x, -1)))
          return isAbove == isMinimum ? y : x;
    bool isPositive = isMinimum ? isNatural(x) && isNatural(y) : isNatural(x) || isNatural(y);
    return intern(
        {{}, isPositive, isMinimum ? Kind::Minimum : Kind::Maximum, std::max(x, y), std::min(x, y)},
        {}, [&](Index p, Index q) { return isMinimum ? min(p, q) : max(p, q); });
  }
  if (isa<arith::SelectOp>(op)) {
    Value chosen = simplify(op->getOperand(0));
    Condition condition(b, chosen);
    if (condition.known() || x == y)
      return condition.is(false) ? y : x;
    return intern({{}, isNatural(x) && isNatural(y), Kind::Choice, x, y}, chosen,
                  [&](Index p, Index q) { return select(condition, p, q); });
  }
  // An index is only ever divided where it is not negative.
  if (isa<arith::DivUIOp, arith::RemUIOp>(op) && !op->getResult(0).getType().isIndex())
    return std::nullopt;
  return divide(isa<arith::DivSIOp, arith::DivUIOp>(op) ? Kind::Quotient : Kind::Remainder, x, y);
}

Polynomial Symbols::expand(Value integer) {
  if (std::optional<int64_t> number = getConstantIntValue(integer))
    return getConstant(*number);
  if (auto found = expanded.find(integer);
      found != expanded.end() && llvm::all_of(found->second, [&](const auto &term) {
        return llvm::all_of(term.first, [&](size_t atom) { return isVisible(atoms[atom].value); });
      }))
    return found->second;
  std::optional<Polynomial> result;
  if (Operation *op = integer.getDefiningOp())
    result = expandOp(op);
  if (!result || result->size() > kMostTerms ||
      llvm::any_of(*result, [](const auto &term) { return term.first.size() > kMostFactors; })) {
    Index value(b, build::asIndex(b, fold(integer)));
    result = value.known() ? getConstant(*value.known()) : Polynomial{{{atoms.size()}, 1}};
    atoms.push_back({value});
  }
  return expanded[integer] = *result;
}

Polynomial Symbols::expand(Index index) {
  return index.known() ? getConstant(*index.known()) : expand(index.get(b));
}

std::optional<bool> Symbols::decide(arith::CmpIOp comparison) {
  using enum arith::CmpIPredicate;
  Polynomial difference = add(expand(comparison.getLhs()), expand(comparison.getRhs()), -1);
  auto isAtLeast = [&](int64_t sign, int64_t least) {
    return isNatural(add(getConstant(-least), difference, sign));
  };
  // The difference of two constants may overflow.
  if (findConstant(expand(comparison.getLhs())) && findConstant(expand(comparison.getRhs())))
    return arith::applyCmpPredicate(comparison.getPredicate(),
                                    APInt(64, *findConstant(expand(comparison.getLhs()))),
                                    APInt(64, *findConstant(expand(comparison.getRhs()))));
  switch (arith::CmpIPredicate predicate = comparison.getPredicate()) {
  case eq:
  case ne:
    if (difference.empty() || isAtLeast(1, 1) || isAtLeast(-1, 1))
      return difference.empty() == (predicate == eq);
    break;
  case slt:
  case sge:
    if (isAtLeast(1, 0) || isAtLeast(-1, 1))
      return isAtLeast(1, 0) == (predicate == sge);
    break;
  case sgt:
  case sle:
    if (isAtLeast(1, 1) || isAtLeast(-1, 0))
      return isAtLeast(1, 1) == (predicate == sgt);
    break;
  default:
    break;
  }
  return std::nullopt;
}

Value Symbols::fold(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !op->hasTrait<OpTrait::Elementwise>())
    return value;
  if (Value known = simplified.lookup(value);
      known && known.getParentRegion()->isAncestor(b.getBlock()->getParent()))
    return known;
  Value result;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op); comparison && isWide(comparison.getLhs()))
    if (std::optional<bool> outcome = decide(comparison))
      result = Condition(*outcome).get(b);
  if (!result) {
    Values operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return simplify(x); });
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    Values folded;
    result = succeeded(b.tryFold(copy, folded)) && !folded.empty() &&
                     !folded[0].getDefiningOp<ub::PoisonOp>()
                 ? folded[0]
                 : copy->getResult(0);
  }
  simplified[value] = result;
  return simplified[result] = result;
}

Value Symbols::simplify(Value value) {
  if (!isWide(value))
    return fold(value);
  Index index = toIndex(value);
  if (value.getType().isIndex())
    return index.get(b);
  return b.createOrFold<arith::IndexCastOp>(value.getType(), index.get(b));
}

Index Symbols::simplify(Index index) { return index.known() ? index : emit(expand(index)); }

Condition Symbols::simplify(Condition condition) {
  return condition.known() ? condition : Condition(b, fold(condition.get(b)));
}

Index Symbols::noteSize(Index size) {
  if (size.known())
    return size;
  Polynomial polynomial = expand(size);
  if (polynomial.size() == 1 && polynomial.begin()->first.size() == 1 &&
      polynomial.begin()->second > 0)
    atoms[polynomial.begin()->first.front()].isNatural = true;
  return emit(polynomial);
}

Index Symbols::divideSizes(Index dividend, Index divisor) {
  std::optional<Polynomial> exact = divideExactly(expand(dividend), expand(divisor));
  return exact ? emit(*exact) : simplify(dividend / max(divisor, 1));
}

bool Symbols::isCapped(Index part, Index whole) {
  Polynomial polynomial = expand(part);
  if (polynomial.size() != 1 || polynomial.begin()->first.size() != 1 ||
      polynomial.begin()->second != 1)
    return false;
  Polynomial other = expand(whole);
  const Atom &atom = atoms[polynomial.begin()->first.front()];
  return atom.kind == Kind::Minimum && atom.x == other && findConstant(atom.y).value_or(0) > 1;
}

} // namespace stepwell::from_onnx
