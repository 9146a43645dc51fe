#include "compiler/Input/Facts.h"

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/ScopedHashTable.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_RESOLVESIZESPASS
#include "compiler/Input/Passes.h.inc"

static bool isInteger(Value value) { return value.getType().isSignlessIntOrIndex(); }

/// Null unless `value` is a tensor with a dynamic size.
static RankedTensorType getDynamicType(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && !type.hasStaticShape() ? type : nullptr;
}

namespace {

/// Tells ops apart by what they compute.
struct SameComputation : DenseMapInfo<Operation *> {
  static unsigned getHashValue(const Operation *key) {
    auto *op = const_cast<Operation *>(key);
    return OperationEquivalence::computeHash(op, OperationEquivalence::directHashValue,
                                             OperationEquivalence::ignoreHashValue,
                                             OperationEquivalence::IgnoreLocations);
  }
  static bool isEqual(const Operation *x, const Operation *y) {
    auto isOp = [](const Operation *op) { return op != getEmptyKey() && op != getTombstoneKey(); };
    return x == y || (isOp(x) && isOp(y) &&
                      OperationEquivalence::isEquivalentTo(const_cast<Operation *>(x),
                                                           const_cast<Operation *>(y),
                                                           OperationEquivalence::IgnoreLocations));
  }
};

class Facts {
public:
  Facts(func::FuncOp function, function_ref<void(Operation *, SizeLookup)> prepare)
      : entry(function.front()), prepare(prepare) {}

  void run() { visitBlock(entry); }

private:
  //===--- The walk ---------------------------------------------------------------------------===//

  /// What holds in a block does not hold after it.
  void visitBlock(Block &block) {
    llvm::ScopedHashTableScope<Value, Value> leaderScope(leaders);
    llvm::ScopedHashTableScope<Operation *, Operation *, SameComputation> opScope(computed);
    size_t firstStretch = stretchEnds.size();
    stretchEnds.push_back(nullptr);
    Operation *op = &block.front();
    for (Value argument : block.getArguments())
      define(argument, op);
    if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp()); loop && !mayWrap(loop))
      bound(loop.getInductionVar(), loop.getLowerBound(), loop.getUpperBound());

    // Set while the ops that `prepare` has put before it are visited.
    Operation *prepared = nullptr;
    while (op) {
      if (prepare && !prepared) {
        prepared = op;
        useLeaders(op);
        Operation *previous = op->getPrevNode();
        prepare(op, [&](Value tensor, int64_t dimension) { return size(tensor, dimension); });
        op = previous ? previous->getNextNode() : &block.front();
      }
      if (op == prepared)
        prepared = nullptr;
      useLeaders(op);
      auto check = dyn_cast<sw::AssertOp>(op);
      if (check && matchPattern(check.getCondition(), m_Zero()))
        return eraseAllAfter(check);
      Operation *next = op->getNextNode();
      if (check)
        visitCheck(check, firstStretch);
      else
        visit(op, next);
      op = next;
    }
  }

  void visit(Operation *op, Operation *next) {
    if (op->getNumResults() == 1 && isInteger(op->getResult(0)) &&
        (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
         isa<tensor::DimOp, tensor::ExtractOp>(op))) {
      simplify(op);
      return;
    }
    for (OpResult result : op->getResults())
      if (getDynamicType(result))
        if (Values derived = deriveSizes(result); !derived.empty())
          sizes[result] = derived;

    if (op->getNumRegions() > 0 || llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>)) {
      stretchEnds.back() = op;
      size_t stretch = stretchEnds.size() - 1;
      // Any other op with a region is refused later.
      if (isa_and_present<scf::SCFDialect, linalg::LinalgDialect, tensor::TensorDialect,
                          sw::SwDialect>(op->getDialect()))
        for (Region &region : op->getRegions())
          for (Block &block : region)
            visitBlock(block);
      stretchEnds.push_back(nullptr);
      if (isa<scf::IfOp, scf::ForOp>(op))
        for (OpResult result : op->getResults())
          keepSizesThroughRegions(result, stretch);
    }
    for (Value result : op->getResults())
      define(result, next);
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      bound(index, constant(0), getLoopSize(index));
    if (isa<scf::YieldOp>(op))
      for (OpOperand &operand : op->getOpOperands())
        yielded[&operand] = sizesOf(operand.get());
  }

  /// The rest of the block never runs, and folding could make it invalid.
  void eraseAllAfter(sw::AssertOp check) {
    Operation *terminator = check->getBlock()->getTerminator();
    Emitter b(check.getLoc(), check);
    for (OpOperand &operand : terminator->getOpOperands())
      operand.set(build::placeholder(b, operand.get().getType()));
    while (terminator->getPrevNode() != check)
      terminator->getPrevNode()->erase();
  }

  /// Notes where `value` became known, and reads before `next` the sizes that nothing has told.
  void define(Value value, Operation *next) {
    stretches[value] = stretchEnds.size() - 1;
    RankedTensorType type = getDynamicType(value);
    if (!type)
      return;
    Values known = sizes.lookup(value);
    known.resize(type.getRank());
    for (auto [i, size] : llvm::enumerate(known)) {
      if (size || !type.isDynamicDim(i))
        continue;
      Emitter b(value.getLoc(), next);
      size = tensor::DimOp::create(b, value, constant(i));
      define(size, next);
      ranges.try_emplace(size, ConstantIntRanges::fromSigned(APInt(64, 0), APInt(64, INT64_MAX)));
    }
    sizes[value] = known;
  }

  //===--- Integers ---------------------------------------------------------------------------===//

  Value constant(TypedAttr value) {
    Value &made = constants[value];
    if (!made) {
      auto b = Emitter::atBlockBegin(entry.getParentOp()->getLoc(), &entry);
      made = arith::ConstantOp::create(b, value);
      ranges.try_emplace(made, ConstantIntRanges::constant(cast<IntegerAttr>(value).getValue()));
    }
    return made;
  }
  Value constant(int64_t index) {
    return constant(Builder(entry.getParentOp()).getIndexAttr(index));
  }
  Value truth() { return constant(Builder(entry.getParentOp()).getBoolAttr(true)); }

  /// The one value that stands for all that are known to equal this one.
  Value getLeader(Value value) {
    Value leader = value;
    int64_t steps = 0;
    for (; Value next = leaders.lookup(leader); ++steps)
      leader = next;
    if (steps > 1)
      leaders.insert(value, leader);
    return leader;
  }

  void useLeaders(Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (leaders.count(operand.get()) != 0)
        operand.set(getLeader(operand.get()));
  }

  ConstantIntRanges getRange(Value value) {
    auto found = ranges.find(value);
    return found != ranges.end() ? found->second : IntegerValueRange::getMaxRange(value).getValue();
  }

  /// Notes that `begin <= index < end`.
  void bound(Value index, Value begin, Value end) {
    limits[index] = end;
    APInt least = getRange(begin).smin();
    APInt limit = getRange(end).smax();
    if (least.slt(limit))
      ranges.try_emplace(index, ConstantIntRanges::fromSigned(least, limit - 1));
  }

  bool mayWrap(scf::ForOp loop) {
    bool overflows = false;
    std::ignore = getRange(loop.getUpperBound())
                      .smax()
                      .sadd_ov(getRange(loop.getStep()).smax() - 1, overflows);
    return overflows || loop.getUnsignedCmp();
  }

  Value getLoopSize(linalg::IndexOp index) {
    auto op = index->getParentOfType<linalg::LinalgOp>();
    AffineExpr loop = getAffineDimExpr(index.getDim(), index.getContext());
    for (auto [operand, map] : llvm::zip_equal(op->getOperands(), op.getIndexingMapsArray()))
      if (std::optional<unsigned> dimension = map.getResultPosition(loop))
        return size(operand, *dimension);
    llvm_unreachable("the verifier found a size for each loop");
  }

  /// Only for ops whose ranges are plainly right, since a wrong one would remove a check.
  std::optional<ConstantIntRanges> inferRange(Operation *op) {
    if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::DivUIOp, arith::RemUIOp,
             arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp, arith::MaxUIOp, arith::SelectOp,
             arith::CmpIOp, arith::AndIOp, arith::ExtSIOp, arith::ExtUIOp, arith::IndexCastOp,
             arith::IndexCastUIOp>(op))
      return std::nullopt;
    SmallVector<IntegerValueRange> operands;
    for (Value operand : op->getOperands())
      operands.emplace_back(getRange(operand));
    std::optional<ConstantIntRanges> range;
    cast<InferIntRangeInterface>(op).inferResultRangesFromOptional(
        operands, [&](Value, const IntegerValueRange &result) { range = result.getValue(); });
    return range;
  }

  /// A value that is known to be the result of `op`, or null.
  Value findResult(Operation *op) {
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      std::optional<int64_t> dimension = dim.getConstantIndex();
      return dimension ? size(dim.getSource(), *dimension) : nullptr;
    }
    if (auto compare = dyn_cast<arith::CmpIOp>(op))
      if (compare.getPredicate() == arith::CmpIPredicate::slt &&
          getLeader(limits.lookup(compare.getLhs())) == compare.getRhs())
        return truth();
    SmallVector<OpFoldResult> folded;
    if (succeeded(op->fold(folded)) && !folded.empty()) {
      if (auto value = dyn_cast<Value>(folded.front()))
        return value;
      if (auto integer = dyn_cast<IntegerAttr>(cast<Attribute>(folded.front())))
        return constant(integer);
    }
    if (Operation *earlier = computed.lookup(op))
      return earlier->getResult(0);
    if (std::optional<ConstantIntRanges> range = inferRange(op)) {
      if (std::optional<APInt> only = range->getConstantValue())
        return constant(IntegerAttr::get(op->getResult(0).getType(), *only));
      ranges.try_emplace(op->getResult(0), *range);
    }
    return nullptr;
  }

  /// Gives the result of an op on integers, and erases the op if that was known before.
  Value simplify(Operation *op) {
    Value result = op->getResult(0);
    Value known = findResult(op);
    if (known && known != result) {
      result.replaceAllUsesWith(known);
      op->erase();
      return getLeader(known);
    }
    if (!known) {
      computed.insert(op, op);
      define(result, nullptr);
    }
    return result;
  }

  //===--- Checks -----------------------------------------------------------------------------===//

  void visitCheck(sw::AssertOp check, size_t firstStretch) {
    Value condition = check.getCondition();
    if (condition == truth())
      return check.erase();
    leaders.insert(condition, truth());
    auto compare = condition.getDefiningOp<arith::CmpIOp>();
    if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq ||
        !compare.getLhs().getType().isIndex())
      return;

    Value leader = getLeader(compare.getLhs());
    Value other = getLeader(compare.getRhs());
    if (stretches.lookup(other) < stretches.lookup(leader))
      std::swap(leader, other);
    if (other != leader && !matchPattern(other, m_Constant()))
      leaders.insert(other, leader);

    size_t earliest = firstStretch;
    for (ValueRange values : {ValueRange(compare.getOperands()), ValueRange(check.getValues())})
      for (Value value : values)
        earliest = std::max(earliest, stretches.lookup(value));
    if (Operation *end = stretchEnds[earliest]) {
      check->moveBefore(end);
      check.getConditionMutable().set(OpBuilder(check).clone(*compare)->getResult(0));
    }
  }

  //===--- Sizes ------------------------------------------------------------------------------===//

  Value size(Value tensor, int64_t dimension) {
    int64_t fixed = cast<ShapedType>(tensor.getType()).getDimSize(dimension);
    return ShapedType::isStatic(fixed) ? constant(fixed) : getLeader(sizes.at(tensor)[dimension]);
  }

  /// None for a scalar.
  Values sizesOf(Value value) {
    Values all;
    if (auto type = dyn_cast<RankedTensorType>(value.getType()))
      for (int64_t i : llvm::seq(type.getRank()))
        all.push_back(size(value, i));
    return all;
  }

  Value materialize(OpFoldResult given) {
    std::optional<int64_t> known = getConstantIntValue(given);
    return known ? constant(*known) : cast<Value>(given);
  }

  template <typename Op>
  Value combine(Operation *before, Value x, Value y) {
    Emitter b(before->getLoc(), before);
    return simplify(Op::create(b, x, y));
  }

  /// The sizes that the operands of its op give to `result`. None if they do not tell.
  Values deriveSizes(OpResult result) {
    Operation *op = result.getOwner();
    auto fromDynamic = [&](ValueRange given) {
      Values all;
      auto next = given.begin();
      for (int64_t size : getDynamicType(result).getShape())
        all.push_back(ShapedType::isDynamic(size) ? *next++ : nullptr);
      return all;
    };
    return TypeSwitch<Operation *, Values>(op)
        .Case([&](DestinationStyleOpInterface writer) {
          return sizesOf(writer.getTiedOpOperand(result)->get());
        })
        .Case([&](tensor::CastOp cast) { return sizesOf(cast.getSource()); })
        .Case<tensor::EmptyOp, tensor::GenerateOp>(
            [&](auto) { return fromDynamic(op->getOperands()); })
        .Case([&](tensor::SplatOp splat) { return fromDynamic(splat.getDynamicSizes()); })
        .Case<tensor::ExtractSliceOp, sw::BitcastOp>(
            [&](auto view) { return fromDynamic(view.getSizes()); })
        .Case([&](tensor::ExpandShapeOp expand) {
          return Values(llvm::map_range(expand.getMixedOutputShape(),
                                        [&](OpFoldResult size) { return materialize(size); }));
        })
        .Case([&](tensor::CollapseShapeOp collapse) {
          Values all;
          for (const ReassociationIndices &group : collapse.getReassociationIndices()) {
            Value &total = all.emplace_back(constant(1));
            for (int64_t dimension : group)
              total = combine<arith::MulIOp>(op, total, size(collapse.getSrc(), dimension));
          }
          return all;
        })
        .Case([&](tensor::PadOp pad) {
          Values all = sizesOf(pad.getSource());
          for (const auto &side : {pad.getMixedLowPad(), pad.getMixedHighPad()})
            for (auto [total, extra] : llvm::zip_equal(all, side))
              total = combine<arith::AddIOp>(op, total, materialize(extra));
          return all;
        })
        .Case([&](tensor::ConcatOp concat) {
          Values all = sizesOf(concat.getInputs().front());
          auto axis = static_cast<int64_t>(concat.getDim());
          for (Value piece : concat.getInputs().drop_front())
            all[axis] = combine<arith::AddIOp>(op, all[axis], size(piece, axis));
          return all;
        })
        .Default(Values());
  }

  /// Finds the sizes that both sides of a branch agree on, or that a loop does not change.
  void keepSizesThroughRegions(OpResult result, size_t stretch) {
    auto takeYielded = [&](Block *block) {
      Values given;
      std::swap(given, yielded[&block->getTerminator()->getOpOperand(result.getResultNumber())]);
      return given;
    };
    if (!getDynamicType(result))
      return;
    Values kept(getDynamicType(result).getRank());
    if (auto branch = dyn_cast<scf::IfOp>(result.getOwner())) {
      Values first = takeYielded(branch.thenBlock());
      Values second = takeYielded(branch.elseBlock());
      for (auto [size, x, y] : llvm::zip(kept, first, second))
        if (x == y && stretches.lookup(x) <= stretch)
          size = x;
    } else {
      auto loop = cast<scf::ForOp>(result.getOwner());
      Values initial = sizesOf(loop.getTiedLoopInit(result)->get());
      Values carried = sizes.lookup(loop.getTiedLoopRegionIterArg(result));
      Values next = takeYielded(loop.getBody());
      for (auto [size, before, inside, after] : llvm::zip(kept, initial, carried, next))
        if (inside && (after == before || after == inside))
          inside.replaceAllUsesWith(size = before);
    }
    sizes[result] = kept;
  }

  Block &entry;
  function_ref<void(Operation *, SizeLookup)> prepare;

  llvm::ScopedHashTable<Value, Value> leaders;
  llvm::ScopedHashTable<Operation *, Operation *, SameComputation> computed;
  DenseMap<Attribute, Value> constants;
  DenseMap<Value, ConstantIntRanges> ranges;
  /// What the index of a loop stays below.
  DenseMap<Value, Value> limits;
  /// Of each tensor with a dynamic size. The entries of its static sizes mean nothing.
  DenseMap<Value, Values> sizes;
  /// The sizes that a block gives to its parent, as they were known inside it.
  DenseMap<OpOperand *, Values> yielded;

  /// A stretch is a run of scalar ops, and ends at an op that makes a tensor or has a region. They
  /// are numbered in the order of the walk, which is far cheaper than MLIR's order of a block that
  /// keeps changing. Stretch 0 is that of the constants.
  SmallVector<Operation *> stretchEnds = {nullptr};
  DenseMap<Value, size_t> stretches;
};

struct ResolveSizes : impl::ResolveSizesPassBase<ResolveSizes> {
  void runOnOperation() override { simplifyWithFacts(getOperation()); }
};

} // namespace

void simplifyWithFacts(func::FuncOp function, function_ref<void(Operation *, SizeLookup)> prepare) {
  Facts(function, prepare).run();
}

} // namespace stepwell
