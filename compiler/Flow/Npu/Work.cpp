#include "compiler/Flow/Npu/Work.h"

#include "compiler/Dialect/Generic.h"
#include "compiler/Schedule/NpuKernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

namespace stepwell {

/// Bounds a core's code, and the time to find a kernel.
constexpr size_t kMostOps = 16;

/// For each dimension of a tensor the loop along it, or this if it has one element.
constexpr int64_t kNoLoop = -1;

bool computes(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!generic)
    return isa_and_present<sw::AttentionOp>(op);
  return llvm::any_of(generic.getBody()->without_terminator(), [](Operation &inner) {
    return !isa<CastOpInterface, arith::ConstantOp>(inner);
  });
}

/// Null if the cores cannot multiply them.
static Type findOperandType(const Contraction &contraction) {
  Type lhs = contraction.getElementType(0);
  Type rhs = contraction.getElementType(1);
  Type sum = contraction.getElementType(Contraction::kOutput);
  if (lhs.isBF16() && rhs.isBF16() && sum.isF32())
    return lhs;
  // A sum that wraps at fewer bits is the low end of one that wraps at 32.
  if (!lhs.isSignlessInteger() || !rhs.isSignlessInteger() || !sum.isInteger() ||
      !isNpuElement(sum))
    return {};
  unsigned bits = std::max({lhs.getIntOrFloatBitWidth(), rhs.getIntOrFloatBitWidth(), 8U});
  return IntegerType::get(lhs.getContext(), llvm::PowerOf2Ceil(bits));
}

static std::string findObstacle(const Contraction &contraction) {
  if (!findOperandType(contraction))
    return llvm::formatv("the cores do not multiply {0} by {1} into {2}",
                         contraction.getElementType(0), contraction.getElementType(1),
                         contraction.getElementType(Contraction::kOutput));
  std::array<bool, 2> hasOwnLoop = {};
  bool hasWindow = false;
  for (unsigned i : {0, 1}) {
    hasWindow |= contraction.getAccess(i).hasWindow();
    for (const Access::Dimension &dimension : contraction.getAccess(i).dimensions) {
      for (Access::Term term : dimension.terms) {
        if (term.step <= 0)
          return "it reads an input backwards";
        hasOwnLoop[i] |= contraction.belongsTo(term.loop, i);
      }
    }
  }
  if (hasWindow ? !hasOwnLoop[0] || !hasOwnLoop[1] : !hasOwnLoop[0] && !hasOwnLoop[1])
    return "its sums share no operands, as a matmul's do";
  return "";
}

static std::string findElementwiseObstacle(linalg::GenericOp op) {
  if (op.getNumResults() != 1)
    return "it has several results";
  if (op.getNumReductionLoops() > 0 || !isOneForOne(*op.getDpsInitOperand(0)))
    return "it is a reduction, but no contraction";
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isIndexedPlainly(operand))
      return "it reads a window or a diagonal";
    if (Type type = getElementTypeOrSelf(operand.get()); !isNpuElement(type) && !type.isInteger(1))
      return "the cores have no " + llvm::to_string(type);
  }
  // From the end, since a check stands before the op that it guards.
  for (Operation &inner : llvm::reverse(op.getBody()->without_terminator()))
    if (!runsOnNpuCore(&inner))
      return "the cores have no vector instruction for its " + inner.getName().getStringRef().str();
  return "";
}

std::string findNpuObstacle(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return "it is " + op->getName().stripDialect().str();
  if (generic.hasDynamicShape())
    return "its sizes are dynamic";
  if (llvm::is_contained(generic.getStaticLoopRanges(), 0))
    return "it has a size of 0";
  std::optional<Contraction> contraction = Contraction::matchAny(op);
  return contraction ? findObstacle(*contraction) : findElementwiseObstacle(generic);
}

static bool isMap(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && generic.getNumReductionLoops() == 0 && findNpuObstacle(op).empty();
}

/// The one value of all elements of `tensor`: a scalar, or an attribute. Null if there is none.
static OpFoldResult findSplat(Value tensor) {
  tensor = lookThroughReshapes(tensor);
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>();
      fill && fill.value().getType() == getElementTypeOrSelf(tensor))
    return getAsOpFoldResult(fill.value());
  SplatElementsAttr splat;
  if (matchPattern(tensor, m_Constant(&splat)))
    return splat.getSplatValue<Attribute>();
  return {};
}

static bool isAllZeros(Value tensor) {
  auto value = dyn_cast_if_present<Attribute>(findSplat(tensor));
  return value && (matchPattern(value, m_Zero()) || matchPattern(value, m_AnyZeroFloat()));
}

namespace {

/// Walks up from the last op, and writes the body that computes one element of its result.
class WorkBuilder {
public:
  /// The ops in `members` must all be taken in. Others may be, if `takesOthers`.
  WorkBuilder(linalg::GenericOp contraction, ArrayRef<Operation *> members, bool takesOthers)
      : contraction(contraction), members(members), takesOthers(takesOthers),
        b(members.back()->getLoc(), members.back()->getContext()) {}

  std::optional<NpuWork> run() {
    work.body = std::make_unique<Block>();
    b.setInsertionPointToStart(work.body.get());
    if (contraction) {
      bool isFloat = isa<FloatType>(getElementTypeOrSelf(contraction.getResult(0)));
      work.body->addArgument(isFloat ? Type(b.getF32Type()) : b.getI32Type(), b.getLoc());
    }
    Value result = members.back()->getResult(0);
    Loops loops;
    for (int64_t size : cast<ShapedType>(result.getType()).getShape())
      loops.push_back(size == 1 ? kNoLoop : addLoop(size));
    work.result = getAccess(result, loops);
    linalg::YieldOp::create(b, evaluate(result, loops));
    auto isHeld = [](const Access &x) { return isNpuElement(getElementTypeOrSelf(x.tensor)); };
    if (hasConflict || work.inputs.size() > NpuKernel::kMostInputs || !isHeld(work.result) ||
        !llvm::all_of(work.inputs, isHeld))
      return std::nullopt;
    return std::move(work);
  }

private:
  int64_t addLoop(int64_t size) {
    work.sizes.push_back(size);
    return std::ssize(work.sizes) - 1;
  }

  Access getAccess(Value tensor, ArrayRef<int64_t> loops) const {
    Access access = {tensor};
    for (int64_t loop : loops)
      access.dimensions.push_back(loop == kNoLoop
                                      ? Access::Dimension{1}
                                      : Access::Dimension{work.sizes[loop], 0, {{loop, 1}}, true});
    return access;
  }

  /// Our loop for each of `op`'s, given those along its result.
  static Loops mapLoops(linalg::GenericOp op, ArrayRef<int64_t> alongResult) {
    Loops loops(op.getNumLoops(), kNoLoop);
    for (auto [index, loop] : llvm::zip(op.getIndexingMapsArray().back().getResults(), alongResult))
      if (auto own = dyn_cast<AffineDimExpr>(index))
        loops[own.getPosition()] = loop;
    return loops;
  }

  bool takes(Operation *op) {
    if (llvm::is_contained(members, op))
      return true;
    if (!isMap(op) || op->getBlock() != members.back()->getBlock() ||
        (computes(op) && !(takesOthers && llvm::all_equal(op->getUsers()))))
      return false;
    return ++taken < kMostOps;
  }

  Value evaluate(Value tensor, const Loops &loops) {
    for (auto &[known, along, element] : done)
      if (known == tensor && along == loops)
        return element;
    Value element = evaluateAnew(tensor, loops);
    done.emplace_back(tensor, loops, element);
    return element;
  }

  Value evaluateAnew(Value tensor, const Loops &loops) {
    Operation *op = tensor.getDefiningOp();
    bool isScalar = !isa<TensorType>(tensor.getType());
    OpFoldResult splat = isScalar ? getAsOpFoldResult(tensor) : findSplat(tensor);
    if (auto constant = dyn_cast_if_present<TypedAttr>(dyn_cast_if_present<Attribute>(splat));
        isa_and_present<IntegerAttr, FloatAttr>(constant))
      return arith::ConstantOp::create(b, constant);
    if (auto scalar = dyn_cast_if_present<Value>(splat); scalar && !isScalar)
      return evaluate(scalar, {});
    if (op && op == contraction)
      return evaluateContraction(loops);
    if (op && takes(op))
      return evaluateElementwise(cast<linalg::GenericOp>(op), loops);
    work.inputs.push_back(getAccess(tensor, loops));
    return work.body->addArgument(getElementTypeOrSelf(tensor), b.getLoc());
  }

  Value evaluateElementwise(linalg::GenericOp op, const Loops &alongResult) {
    Loops loops = mapLoops(op, alongResult);
    IRMapping values;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!op.payloadUsesValueFromOperand(&operand))
        continue;
      Loops along;
      for (AffineExpr index : op.getMatchingIndexingMap(&operand).getResults())
        along.push_back(isa<AffineDimExpr>(index) ? loops[cast<AffineDimExpr>(index).getPosition()]
                                                  : kNoLoop);
      values.map(op.getMatchingBlockArgument(&operand), evaluate(operand.get(), along));
    }
    for (Operation &inner : *op.getBody()) {
      for (Value operand : inner.getOperands())
        if (!values.contains(operand))
          values.map(operand, evaluate(operand, {}));
      if (!isa<linalg::YieldOp>(inner))
        b.clone(inner, values);
    }
    return values.lookup(op.getBody()->getTerminator()->getOperand(0));
  }

  Value evaluateContraction(const Loops &alongResult) {
    // It has been met before, in another order.
    hasConflict |= !work.factors.empty();
    Contraction matched = *Contraction::matchAny(contraction);
    Loops loops = mapLoops(contraction, alongResult);
    for (auto [loop, size] : llvm::zip_equal(loops, contraction.getStaticLoopRanges()))
      if (loop == kNoLoop)
        loop = addLoop(size);
    for (unsigned i : {0, 1}) {
      work.isUnsigned[i] = matched.isUnsigned(i);
      for (Access::Dimension &dimension :
           work.factors.emplace_back(matched.getAccess(i)).dimensions)
        for (Access::Term &term : dimension.terms)
          term.loop = loops[term.loop];
    }
    work.operandType = findOperandType(matched);

    Value sum = work.body->getArgument(0);
    Value start = contraction.getDpsInits()[0];
    if (Type type = getElementTypeOrSelf(start); type != sum.getType())
      sum = arith::TruncIOp::create(b, type, sum);
    if (isAllZeros(start))
      return sum;
    Value first = evaluate(start, alongResult);
    return isa<FloatType>(sum.getType()) ? Value(arith::AddFOp::create(b, first, sum))
                                         : arith::AddIOp::create(b, first, sum);
  }

  linalg::GenericOp contraction;
  ArrayRef<Operation *> members;
  bool takesOthers;
  ImplicitLocOpBuilder b;
  NpuWork work;
  SmallVector<std::tuple<Value, Loops, Value>> done;
  size_t taken = 0;
  bool hasConflict = false;
};

} // namespace

/// The first op to read any of `members`, if it reads each of their elements once.
static Operation *findNextMember(ArrayRef<Operation *> members) {
  Block *block = members.front()->getBlock();
  Operation *next = nullptr;
  for (Operation *member : members) {
    for (Operation *user : member->getUsers()) {
      if (user->getBlock() != block)
        return nullptr;
      if (!llvm::is_contained(members, user) && (!next || user->isBeforeInBlock(next)))
        next = user;
    }
  }
  if (!isMap(next))
    return nullptr;
  for (OpOperand &operand : next->getOpOperands())
    if (llvm::is_contained(members, operand.get().getDefiningOp()) && !isOneForOne(operand))
      return nullptr;
  return next;
}

std::optional<NpuWork> NpuWork::findAfter(linalg::GenericOp op) {
  if (!Contraction::matchAny(op) || !findNpuObstacle(op).empty())
    return std::nullopt;
  SmallVector<Operation *> members = {op};
  while (Operation *next = members.size() < kMostOps ? findNextMember(members) : nullptr)
    members.push_back(next);
  for (; !members.empty(); members.pop_back()) {
    auto isHidden = [&](Operation *member) {
      return llvm::all_of(member->getUsers(),
                          [&](Operation *user) { return llvm::is_contained(members, user); });
    };
    if (!llvm::all_of(ArrayRef(members).drop_back(), isHidden))
      continue;
    for (bool takesOthers : {true, false})
      if (std::optional<NpuWork> work = WorkBuilder(op, members, takesOthers).run();
          work && !work->factors.empty())
        return work;
  }
  return std::nullopt;
}

/// Whether the inputs can share a core's two streams, in rows along the result's.
static bool canBeStreamed(const NpuWork &work) {
  auto findInnerLoop = [](const Access &access) {
    for (const Access::Dimension &dimension : llvm::reverse(access.dimensions))
      if (!dimension.terms.empty())
        return dimension.terms.front().loop;
    return kNoLoop;
  };
  int64_t inner = findInnerLoop(work.result);
  llvm::SmallDenseSet<unsigned> widths;
  for (const Access &input : work.inputs) {
    if (inner == kNoLoop || findInnerLoop(input) != inner)
      return false;
    widths.insert(getElementTypeOrSelf(input.tensor).getIntOrFloatBitWidth());
  }
  return widths.size() == 1 || widths.size() == 2;
}

std::optional<NpuWork> NpuWork::findBefore(linalg::GenericOp op) {
  if (!isMap(op))
    return std::nullopt;
  Operation *last = op;
  for (bool takesOthers : {true, false}) {
    std::optional<NpuWork> work = WorkBuilder(nullptr, last, takesOthers).run();
    if (work && canBeStreamed(*work) &&
        !llvm::all_of(*work->body,
                      llvm::IsaPred<CastOpInterface, arith::ConstantOp, linalg::YieldOp>))
      return work;
  }
  return std::nullopt;
}

} // namespace stepwell
