#include "compiler/Codegen/Common/Body.h"

#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Dialect/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

namespace {

class BodyRunner {
public:
  BodyRunner(Evaluator &evaluator, ArrayRef<Coordinate> loops, Lanes lanes,
             ArrayRef<Operation *> skipped)
      : evaluator(evaluator), b(evaluator.b), math(evaluator.math), loops(loops), lanes(lanes),
        skipped(skipped) {}

  Values run(Block &body, ValueRange arguments) {
    fusesMultiplyAdd = isReduction(body.getParentOp());
    for (auto [argument, value] : llvm::zip_equal(body.getArguments(), arguments))
      if (value)
        values.map(argument, value);
    return runBlock(body);
  }

private:
  Values runBlock(Block &block) {
    Location outer = b.getLoc();
    for (Operation &op : block.without_terminator()) {
      b.setLoc(op.getLoc());
      runOp(&op);
    }
    b.setLoc(outer);
    return Values(llvm::map_range(block.getTerminator()->getOperands(),
                                  [&](Value value) { return get(value); }));
  }

  Value get(Value original) {
    auto found = coordinates.find(original);
    if (found == coordinates.end())
      return values.lookupOrDefault(original);
    return found->second.isUniform() ? found->second.getFirst().get(b)
                                     : math.getLanes(found->second, lanes.count);
  }

  Coordinate getCoordinate(Value original) {
    if (auto found = coordinates.find(original); found != coordinates.end())
      return found->second;
    Value value = get(original);
    return isVector(value) ? Coordinate::ofLanes(value) : Coordinate(Index(b, value));
  }

  void runOp(Operation *op) {
    if (llvm::is_contained(skipped, op)) {
      Value first = op->getOperand(0);
      auto argument = dyn_cast<BlockArgument>(first);
      bool isRunning = argument && argument.getOwner() == op->getBlock() && !values.contains(first);
      return values.map(op->getResult(0), get(op->getOperand(isRunning ? 1 : 0)));
    }
    if (std::optional<Coordinate> coordinate = computeCoordinate(op)) {
      coordinates[op->getResult(0)] = *coordinate;
      return;
    }
    TypeSwitch<Operation *>(op)
        .Case([&](tensor::ExtractOp extract) {
          Position position(llvm::map_range(extract.getIndices(), [&](Value index) {
            // Adding forgets where it came from: it need not span the dimension that it indexes.
            return math.add(getCoordinate(index), 0, lanes.count);
          }));
          values.map(extract.getResult(), evaluator.evaluate(extract.getTensor(), position, lanes));
        })
        .Case([&](sw::AssertOp check) { runAssert(check); })
        .Default([&](Operation *) {
          auto branch = dyn_cast<scf::IfOp>(op);
          if (branch && lanes.count > 1)
            runBranch(branch);
          else if (op->getNumRegions() > 0)
            runScalarRegions(op);
          else
            runElementwise(op);
        });
  }

  /// Arithmetic on indices that keeps lanes evenly spaced.
  std::optional<Coordinate> computeCoordinate(Operation *op) {
    if (op->getNumResults() != 1 || !op->getResult(0).getType().isIndex())
      return std::nullopt;
    auto operand = [&](unsigned i) { return getCoordinate(op->getOperand(i)); };
    if (auto index = dyn_cast<linalg::IndexOp>(op))
      return loops[index.getDim()];
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      Index wanted = operand(1).getFirst();
      Index size = 0;
      for (auto [i, candidate] : llvm::enumerate(evaluator.getSizes(dim.getSource())))
        size = select(equal(wanted, Index(i)), candidate, size);
      return size;
    }
    if (isa<arith::AddIOp, arith::SubIOp>(op)) {
      Coordinate x = operand(0);
      return math.add(x, math.multiply(operand(1), isa<arith::SubIOp>(op) ? -1 : 1, lanes.count),
                      lanes.count);
    }
    if (isa<arith::MulIOp>(op))
      for (unsigned i : {1, 0})
        if (Coordinate factor = operand(i); factor.isUniform())
          return math.multiply(operand(1 - i), factor.getFirst(), lanes.count);
    if (auto apply = dyn_cast<affine::AffineApplyOp>(op)) {
      AffineMap map = apply.getAffineMap();
      auto symbols =
          llvm::map_to_vector(llvm::seq(map.getNumDims(), map.getNumInputs()),
                              [&](unsigned i) { return getAffineDimExpr(i, op->getContext()); });
      return math.apply(map.getResult(0).replaceSymbols(symbols),
                        Position(llvm::map_range(llvm::seq(op->getNumOperands()), operand)),
                        lanes.count);
    }
    return std::nullopt;
  }

  void runElementwise(Operation *op) {
    Values operands(llvm::map_range(op->getOperands(), [&](Value value) { return get(value); }));
    SmallVector<Type> types(op->getResultTypes());
    if (llvm::any_of(operands, isVector)) {
      for (Value &operand : operands)
        operand = spread(b, operand, lanes.count);
      for (Type &type : types)
        type = VectorType::get({lanes.count}, type);
      // A lane that is masked off must not trap.
      if (lanes.mask && isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                            arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op))
        for (Value &operand : operands)
          operand = arith::SelectOp::create(
              b, lanes.mask, operand, arith::ConstantOp::create(b, b.getOneAttr(types.front())));
    }
    Operation *copy = b.insert(op->clone());
    copy->setOperands(operands);
    for (auto [result, type] : llvm::zip_equal(copy->getResults(), types))
      result.setType(type);
    if (fusesMultiplyAdd && isa<arith::MulFOp, arith::AddFOp>(copy))
      allowFusedMultiplyAdd(copy);
    values.map(op->getResults(), copy->getResults());
  }

  void runAssert(sw::AssertOp check) {
    auto report = [&](Value condition, function_ref<Value(Value)> pick) {
      Values numbers(
          llvm::map_range(check.getValues(), [&](Value value) { return pick(get(value)); }));
      sw::AssertOp::create(b, condition, check.getMessage(), numbers);
    };
    Value holds = get(check.getCondition());
    if (lanes.count == 1)
      return report(holds, std::identity());

    Value fails = intersect(b, lanes.mask, invert(spread(b, holds, lanes.count)));
    Condition failsAnywhere =
        isVector(holds) ? isAnySet(b, fails) : ~Condition(b, OpFoldResult(holds));
    emitIf(b, failsAnywhere, [&] {
      emitFor(b, 0, lanes.count, 1, [&](Index lane) {
        auto pick = [&](Value value) -> Value {
          return isVector(value) ? vector::ExtractOp::create(b, value, OpFoldResult(lane.get(b)))
                                 : value;
        };
        report(invert(pick(fails)), pick);
      });
    });
  }

  Value invert(Value condition) {
    return b.createOrFold<arith::XOrIOp>(
        condition, arith::ConstantOp::create(b, b.getOneAttr(condition.getType())));
  }

  void runBranch(scf::IfOp branch) {
    Value condition = get(branch.getCondition());
    Values results(llvm::map_range(branch.getResultTypes(), [&](Type type) {
      return zeroOf(b, VectorType::get({lanes.count}, type));
    }));
    for (Region *side : branch.getRegions()) {
      if (side->empty())
        continue;
      Value isTaken = side == &branch.getThenRegion() ? condition : invert(condition);
      Lanes outer = lanes;
      if (isVector(isTaken))
        lanes.mask = intersect(b, lanes.mask, isTaken);
      auto runSide = [&] {
        Values taken = runBlock(side->front());
        for (auto [value, other] : llvm::zip_equal(taken, results)) {
          value = spread(b, value, lanes.count);
          if (isVector(isTaken))
            value = arith::SelectOp::create(b, isTaken, value, other);
        }
        return taken;
      };
      results = emitIf(b, isVector(isTaken) ? isAnySet(b, lanes.mask) : Condition(b, isTaken),
                       runSide, results);
      lanes = outer;
    }
    values.map(branch.getResults(), results);
  }

  /// Copies an op with regions, which runs on one lane.
  void runScalarRegions(Operation *op) {
    auto copyAlone = [&](Operation *original, ValueRange operands) {
      Operation *copy = b.insert(original->cloneWithoutRegions());
      copy->setOperands(operands);
      return copy;
    };
    Operation *copy = copyAlone(
        op, Values(llvm::map_range(op->getOperands(), [&](Value value) { return get(value); })));
    OpBuilder::InsertionGuard guard(b);
    for (auto [from, to] : llvm::zip_equal(op->getRegions(), copy->getRegions())) {
      for (Block &block : from) {
        b.createBlock(&to, to.end(), block.getArgumentTypes(),
                      SmallVector<Location>(block.getNumArguments(), op->getLoc()));
        values.map(block.getArguments(), to.back().getArguments());
        copyAlone(block.getTerminator(), runBlock(block));
      }
    }
    values.map(op->getResults(), copy->getResults());
  }

  Evaluator &evaluator;
  Emitter &b;
  CoordinateMath &math;
  ArrayRef<Coordinate> loops;
  Lanes lanes;
  ArrayRef<Operation *> skipped;
  bool fusesMultiplyAdd = false;
  IRMapping values;
  DenseMap<Value, Coordinate> coordinates;
};

} // namespace

void allowFusedMultiplyAdd(Operation *op) {
  auto arithmetic = cast<arith::ArithFastMathInterface>(op);
  arith::FastMathFlagsAttr flags = arithmetic.getFastMathFlagsAttr();
  op->setAttr(arithmetic.getFastMathAttrName(),
              arith::FastMathFlagsAttr::get(
                  op->getContext(), (flags ? flags.getValue() : arith::FastMathFlags::none) |
                                        arith::FastMathFlags::contract));
}

Values runBody(Evaluator &evaluator, linalg::GenericOp op, ArrayRef<Coordinate> loops,
               ValueRange arguments, Lanes lanes, ArrayRef<Operation *> combiners) {
  return BodyRunner(evaluator, loops, lanes, combiners).run(*op.getBody(), arguments);
}

Values runScalarBody(Evaluator &evaluator, Block &body, ValueRange arguments) {
  return BodyRunner(evaluator, {}, {}, {}).run(body, arguments);
}

void runIteration(Evaluator &evaluator, linalg::GenericOp op, ArrayRef<Coordinate> loops) {
  Values arguments = evaluator.evaluateInputs(op, loops, {});
  std::vector<Position> positions;
  for (auto [init, result] : llvm::zip_equal(op.getDpsInitsMutable(), op.getResults())) {
    positions.push_back(evaluator.getPosition(init, loops, 1));
    arguments.push_back(evaluator.load(result, positions.back(), {}));
  }
  for (auto [result, position, value] :
       llvm::zip_equal(op.getResults(), positions, runBody(evaluator, op, loops, arguments, {})))
    evaluator.store(result, position, value, {});
}

} // namespace stepwell
