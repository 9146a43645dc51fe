// Finds attention that is written out as two contractions with a softmax between them:
//   x = (q . k) * scale + mask;  e = exp(x - max(x));  (e / sum(e)) . v   ->   sw.attention
// It matches the arithmetic of one element, so it does not matter how that is shared out among
// generics, or which reshapes and transposes lie between them. The scores then never exist whole.

#include "compiler/Flow/Axes.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {
#define GEN_PASS_DEF_RECOGNIZEATTENTIONPASS
#include "compiler/Flow/Passes.h.inc"

/// Skips casts that only round an intermediate value. One to fewer bits quantizes it on purpose,
/// and one to f64 asks for more than the attention might give.
static Value skipCasts(Value value) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()) &&
         llvm::is_contained({16U, 32U}, getElementTypeOrSelf(value).getIntOrFloatBitWidth()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The number that a scalar is, or that a tensor is full of.
static std::optional<double> getNumber(Value value) {
  if (auto fill = value.getDefiningOp<linalg::FillOp>())
    value = fill.value();
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

/// Whether no score of `type` can be told from `number` by adding to it, or lie below it.
static bool isBelowAll(std::optional<double> number, Type type) {
  const llvm::fltSemantics &semantics = cast<FloatType>(type).getFloatSemantics();
  return number && *number <= APFloat::getLargest(semantics, /*Negative=*/true).convertToDouble();
}

/// Whether nothing but `end` needs what is computed from `start`.
static bool onlyLeadsTo(Operation *start, Operation *end) {
  constexpr size_t kMostOps = 64;
  SetVector<Operation *> reached;
  reached.insert(start);
  for (size_t i = 0; i < reached.size(); ++i) {
    if (!wouldOpBeTriviallyDead(reached[i]) || reached.size() > kMostOps)
      return false;
    for (Operation *user : reached[i]->getUsers())
      if (user != end)
        reached.insert(user);
  }
  return true;
}

namespace {

/// A scalar of a generic's body, with where its loops are; or an element of a tensor; or a scalar
/// from outside.
using Term = Axes::Element;

/// A reduction: `combiner` joins its running value with `term`.
struct Reduction {
  Term term;
  Operation *combiner;
  std::optional<double> start;
};

class Matcher {
public:
  explicit Matcher(linalg::GenericOp root) : root(root) {}

  bool match() {
    Value destination = root.getDpsInits()[0];
    result = {root.getResult(0)};
    for (unsigned dimension : llvm::seq(cast<ShapedType>(destination.getType()).getRank()))
      result.position.push_back(axes.add(destination, dimension));
    std::optional<std::array<Term, 2>> factors = matchDot(result, keys);
    if (!factors || keys.empty())
      return false;
    for (int side : {0, 1}) {
      value = (*factors)[1 - side];
      std::optional<Term> guarded = matchGuard((*factors)[side]);
      isGuarded = guarded.has_value();
      if (std::optional<Term> scores = matchSoftmax(guarded.value_or((*factors)[side])))
        return matchScores(*scores);
    }
    return false;
  }

  void rewrite() {
    Emitter b(root.getLoc(), root);
    bool isDouble = llvm::any_of(std::array{&query, &key, &value, &result}, [](const Term *term) {
      return getElementTypeOrSelf(term->tensor).isF64();
    });
    Type type = isDouble ? b.getF64Type() : b.getF32Type();
    auto constant = [&](double number) -> Value {
      return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
    };
    Value scale = constant(1);
    for (auto [factor, divides] : scales) {
      Value scalar = getNumber(factor) ? constant(*getNumber(factor))
                                       : convertScalarToDtype(b, b.getLoc(), factor, type, false);
      scale = divides ? b.createOrFold<arith::DivFOp>(scale, scalar)
                      : b.createOrFold<arith::MulFOp>(scale, scalar);
    }

    SmallVector<Axes::Position> positions = {query.position, key.position, value.position, {}};
    if (mask.tensor)
      positions.push_back(mask.position);
    positions.push_back(result.position);
    Values inputs = {axes.spread(b, query), axes.spread(b, key), axes.spread(b, value),
                     mask.tensor ? createMask(b, type) : Value()};
    Value empty = axes.createEmpty(b, result.position, getElementTypeOrSelf(result.tensor));
    auto op = sw::AttentionOp::create(
        b, empty.getType(), inputs[0], inputs[1], inputs[2], scale, inputs[3], empty,
        b.getAffineMapArrayAttr(axes.getMaps(b.getContext(), positions)), isGuarded);
    result.tensor.replaceAllUsesWith(
        axes.gather(b, op.getResult(0), result.position, result.tensor.getType()));
  }

private:
  /// Goes to the op that computes `term`, or to a tensor or scalar that is not computed by
  /// elements.
  Term resolve(Term term) {
    while (stepsLeft-- > 0) {
      term = toElement(term);
      if (!isa<TensorType>(term.tensor.getType()))
        break;
      if (std::optional<Term> source = axes.stepBack(term)) {
        term = *source;
        continue;
      }
      std::optional<Axes::Position> loops = Axes::getLoops(term);
      if (!loops)
        break;
      term = {getYielded(term.tensor), *loops};
    }
    return term;
  }

  /// If `term` is an input of its generic, that input's element.
  static Term toElement(const Term &term) {
    Value scalar = skipCasts(term.tensor);
    auto argument = dyn_cast<BlockArgument>(scalar);
    auto op = argument ? dyn_cast<linalg::GenericOp>(argument.getOwner()->getParentOp()) : nullptr;
    if (!op || argument.getArgNumber() >= op.getNumDpsInputs())
      return {scalar, term.position};
    OpOperand &input = *op.getMatchingOpOperand(argument);
    if (!isa<TensorType>(input.get().getType()))
      return {input.get()};
    return Axes::project(input, term.position).value_or(Term{scalar, term.position});
  }

  static Value getYielded(Value tensor) {
    Operation &yield = tensor.getDefiningOp<linalg::GenericOp>().getBody()->back();
    return yield.getOperand(cast<OpResult>(tensor).getResultNumber());
  }

  static bool isInBody(Value scalar) {
    return isa<linalg::GenericOp>(scalar.getParentBlock()->getParentOp());
  }

  /// The operands of `term`, if it is an `Op`.
  template <typename Op>
  std::optional<SmallVector<Term, 3>> open(const Term &given) {
    Term term = resolve(given);
    auto op = term.tensor.getDefiningOp<Op>();
    if (!op || !isInBody(term.tensor))
      return std::nullopt;
    return llvm::map_to_vector<3>(op->getOperands(),
                                  [&](Value operand) { return Term{operand, term.position}; });
  }

  bool isSame(const Term &first, const Term &second) {
    Term x = resolve(first);
    Term y = resolve(second);
    return x.tensor == y.tensor && axes.refine(x.position) == axes.refine(y.position);
  }

  /// `element` as a reduction along `over`.
  std::optional<Reduction> matchReduction(const Term &element, const Axes::Digits &over) {
    if (!isa<TensorType>(element.tensor.getType()) || axes.meets(element.position, over))
      return std::nullopt;
    std::optional<Axes::Position> loops = Axes::getLoops(element, &over);
    if (!loops)
      return std::nullopt;
    auto op = element.tensor.getDefiningOp<linalg::GenericOp>();
    OpOperand *destination = op.getTiedOpOperand(cast<OpResult>(element.tensor));
    Operation *combiner = getYielded(element.tensor).getDefiningOp();
    if (!combiner || combiner->getNumOperands() != 2)
      return std::nullopt;
    for (unsigned side : {0, 1})
      if (combiner->getOperand(side) == op.getMatchingBlockArgument(destination))
        return Reduction{
            {combiner->getOperand(1 - side), *loops}, combiner, getNumber(destination->get())};
    return std::nullopt;
  }

  std::optional<Term> matchSum(const Term &element, const Axes::Digits &over) {
    std::optional<Reduction> sum = matchReduction(element, over);
    if (!sum || !isa<arith::AddFOp>(sum->combiner) || sum->start != 0)
      return std::nullopt;
    return sum->term;
  }

  /// The two factors of a contraction, which are elements of tensors. Its sum gets the axis `over`.
  std::optional<std::array<Term, 2>> matchDot(const Term &element, Axes::Digits &over) {
    auto op = element.tensor.getDefiningOp<linalg::GenericOp>();
    if (!op || op.getNumDpsInputs() != 2)
      return std::nullopt;
    SmallVector<unsigned> reduced;
    op.getReductionDims(reduced);
    for (unsigned loop : reduced) {
      Value tensor;
      unsigned dimension = 0;
      if (over.empty() && succeeded(op.mapIterationSpaceDimToOperandDim(loop, tensor, dimension)))
        over = axes.add(tensor, dimension);
    }
    std::optional<Term> term = matchSum(element, over);
    auto product = term ? skipCasts(term->tensor).getDefiningOp<arith::MulFOp>() : nullptr;
    if (!product || !isInBody(product))
      return std::nullopt;
    std::array<Term, 2> factors;
    for (auto [factor, operand] : llvm::zip_equal(factors, product->getOperands())) {
      factor = toElement({operand, term->position});
      if (!isFloatTensor(factor.tensor) || (!over.empty() && !axes.meets(factor.position, over)))
        return std::nullopt;
    }
    return factors;
  }

  static bool isFloatTensor(Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && !type.getEncoding() && isa<FloatType>(type.getElementType());
  }

  /// x, if `term` is exp(x - max(x)).
  std::optional<Term> matchWeight(const Term &term) {
    auto exponent = open<math::ExpOp>(term);
    auto difference = exponent ? open<arith::SubFOp>(exponent->front()) : std::nullopt;
    if (!difference)
      return std::nullopt;
    std::optional<Reduction> greatest = matchReduction(resolve(difference->back()), keys);
    if (!greatest || !isa<arith::MaximumFOp, arith::MaxNumFOp>(greatest->combiner) ||
        !isSame(greatest->term, difference->front()))
      return std::nullopt;
    bool startsLow = isBelowAll(greatest->start, greatest->combiner->getResult(0).getType()) ||
                     (isa<arith::MaxNumFOp>(greatest->combiner) && greatest->start &&
                      std::isnan(*greatest->start));
    return startsLow ? std::optional(difference->front()) : std::nullopt;
  }

  /// x, if `term` is 0 where x is NaN and else x. PyTorch so defines a row with no open key.
  std::optional<Term> matchGuard(const Term &term) {
    auto choice = open<arith::SelectOp>(term);
    if (!choice || getNumber(resolve((*choice)[1]).tensor) != 0)
      return std::nullopt;
    auto compared = open<arith::CmpFOp>(choice->front());
    if (!compared ||
        !llvm::all_of(*compared, [&](const Term &side) { return isSame(side, choice->back()); }))
      return std::nullopt;
    auto test = resolve(choice->front()).tensor.getDefiningOp<arith::CmpFOp>();
    bool findsNaN = test && (test.getPredicate() == arith::CmpFPredicate::UNO ||
                             test.getPredicate() == arith::CmpFPredicate::UNE);
    return findsNaN ? std::optional(choice->back()) : std::nullopt;
  }

  /// x, if `term` is softmax(x).
  std::optional<Term> matchSoftmax(const Term &term) {
    auto matchQuotient = [&](const Term &above, const Term &below) -> std::optional<Term> {
      std::optional<Term> scores = matchWeight(above);
      std::optional<Term> summed = scores ? matchSum(resolve(below), keys) : std::nullopt;
      std::optional<Term> same = summed ? matchWeight(*summed) : std::nullopt;
      return same && isSame(*scores, *same) ? scores : std::nullopt;
    };
    if (auto quotient = open<arith::DivFOp>(term))
      return matchQuotient(quotient->front(), quotient->back());
    auto product = open<arith::MulFOp>(term);
    for (int side = 0; product && side < 2; ++side)
      if (auto inverse = open<arith::DivFOp>((*product)[side]))
        if (getNumber(resolve(inverse->front()).tensor) == 1)
          return matchQuotient((*product)[1 - side], inverse->back());
    return std::nullopt;
  }

  /// The mask's tensor, from before any broadcast.
  bool takeMask(const Term &term) {
    mask = toElement(term);
    auto type = dyn_cast<RankedTensorType>(mask.tensor.getType());
    if (!type || type.getEncoding())
      return false;
    while (std::optional<Term> source = stepsLeft-- > 0 ? axes.stepBack(mask) : std::nullopt)
      mask = *source;
    return true;
  }

  bool matchScores(const Term &scores) {
    if (auto sum = open<arith::AddFOp>(scores))
      return (matchProduct(sum->front()) && takeMask(sum->back())) ||
             (matchProduct(sum->back()) && takeMask(sum->front()));
    auto choice = open<arith::SelectOp>(scores);
    if (!choice)
      return matchProduct(scores);
    for (int side : {1, 2}) {
      Value other = resolve((*choice)[3 - side]).tensor;
      Type type = getElementTypeOrSelf(other);
      // Adding the lowest f16 would not hide a score.
      if (isBelowAll(getNumber(other), type.isF16() ? Float32Type::get(type.getContext()) : type)) {
        closed = getNumber(other);
        isOpenIfSet = side == 1;
        return matchProduct((*choice)[side]) && takeMask(choice->front());
      }
    }
    return false;
  }

  /// What is left of `term` once the scalars that multiply it have gone into `scales`.
  Term takeScales(Term term) {
    auto take = [&](const Term &factor, const Term &rest, bool divides) {
      Value scalar = resolve(factor).tensor;
      if (!getNumber(scalar) && (!isa<FloatType>(scalar.getType()) || isInBody(scalar)))
        return false;
      scales.push_back({scalar, divides});
      term = rest;
      return true;
    };
    while (stepsLeft > 0) {
      auto product = open<arith::MulFOp>(term);
      auto quotient = open<arith::DivFOp>(term);
      if (!(product && (take(product->back(), product->front(), false) ||
                        take(product->front(), product->back(), false))) &&
          !(quotient && take(quotient->back(), quotient->front(), true)))
        break;
    }
    return term;
  }

  /// The query or the key from before it was scaled, if that is a tensor with the same axes.
  Term unscale(const Term &factor) {
    size_t before = scales.size();
    Term rest = toElement(takeScales(factor));
    auto isKept = [&](const Axes::Digits &digits) {
      return llvm::all_of(digits, [&](unsigned axis) { return axes.meets(rest.position, axis); });
    };
    if (isFloatTensor(rest.tensor) && llvm::all_of(axes.refine(factor.position), isKept))
      return rest;
    scales.truncate(before);
    return factor;
  }

  /// Whether `term` is a contraction times some scalars.
  bool matchProduct(const Term &term) {
    scales.clear();
    depth.clear();
    Term dot = resolve(takeScales(term));
    std::optional<std::array<Term, 2>> factors = matchDot(dot, depth);
    if (!factors)
      return false;
    bool isKeyFirst = axes.meets(factors->front().position, keys);
    key = unscale((*factors)[isKeyFirst ? 0 : 1]);
    query = unscale((*factors)[isKeyFirst ? 1 : 0]);
    return !axes.meets(query.position, keys) && onlyLeadsTo(dot.tensor.getDefiningOp(), root);
  }

  /// A choice between the score and a very low number becomes a mask that adds 0 or that number.
  Value createMask(Emitter &b, Type type) {
    Value given = axes.spread(b, mask);
    if (!closed || (isOpenIfSet && std::isinf(*closed)))
      return given;
    Values choices;
    for (double number : {isOpenIfSet ? 0 : *closed, isOpenIfSet ? *closed : 0})
      choices.push_back(arith::ConstantOp::create(b, b.getFloatAttr(type, number)));
    auto choose = [&](OpBuilder &body, Location location, ValueRange elements) {
      Value chosen = arith::SelectOp::create(body, location, elements[0], choices[0], choices[1]);
      linalg::YieldOp::create(body, location, chosen);
    };
    Value empty = axes.createEmpty(b, mask.position, type);
    int64_t rank = cast<ShapedType>(empty.getType()).getRank();
    return linalg::GenericOp::create(b, empty.getType(), given, empty,
                                     SmallVector(2, b.getMultiDimIdentityMap(rank)),
                                     SmallVector(rank, utils::IteratorType::parallel), choose)
        .getResult(0);
  }

  linalg::GenericOp root;
  Axes axes;
  Axes::Digits keys;
  Axes::Digits depth;
  Term query;
  Term key;
  Term value;
  Term mask;
  Term result;
  /// Scalars or tensors of one number, and whether each divides.
  SmallVector<std::pair<Value, bool>> scales;
  /// If the mask is a condition: the score where it is not open.
  std::optional<double> closed;
  bool isOpenIfSet = true;
  bool isGuarded = false;
  /// Keeps the pass linear.
  int stepsLeft = 1024;
};

struct RecognizeAttention : impl::RecognizeAttentionPassBase<RecognizeAttention> {
  void runOnOperation() override {
    bool changed = false;
    getOperation().walk([&](linalg::GenericOp op) {
      if (op.getNumResults() != 1 || op.getNumReductionLoops() == 0)
        return;
      if (Matcher matcher(op); matcher.match()) {
        matcher.rewrite();
        changed = true;
      }
    });
    IRRewriter rewriter(&getContext());
    if (changed)
      (void)runRegionDCE(rewriter, getOperation()->getRegions());
  }
};

} // namespace
} // namespace stepwell
