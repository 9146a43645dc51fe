// Replaces every TOSA op, in one walk that folds nothing:
//   tosa.add %a, %b : (tensor<4x1xf32>, tensor<4x8xf32>) -> tensor<*xf32>
//   ->  linalg.generic, reading %a at (i, 0), that gives a tensor<4x8xf32>
// This file has the walk, the types, control flow and variables.

#include "compiler/Input/Tosa/Lowering.h"
#include "compiler/Input/Tosa/Passes.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AttrTypeSubElements.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTTOSAPASS
#include "compiler/Input/Tosa/Passes.h.inc"

using namespace from_tosa;

/// TOSA's ops carry their own scales and zero points, so a quantised type only says how it is
/// stored.
static void useStorageTypes(ModuleOp module) {
  MLIRContext *context = module.getContext();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](quant::QuantizedType type) {
    return IntegerType::get(context, type.getStorageTypeIntegralWidth(),
                            type.isSigned() ? IntegerType::Signless : IntegerType::Unsigned);
  });
  replacer.addReplacement([&](tosa::mxint8Type) { return IntegerType::get(context, 8); });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

namespace {

class Converter {
public:
  explicit Converter(ModuleOp module) : l(module), symbols(module) {}

  LogicalResult run(ModuleOp module) {
    for (auto variable : module.getOps<tosa::VariableOp>())
      variables[variable.getSymName()] = tosa::getVariableType(variable);
    if (failed(convertRegions(module))) {
      // Ops that the walk did not reach may still use a shape.
      lowered.dropAllDefinedValueUses();
      return failure();
    }
    for (Operation *bridge : llvm::reverse(l.bridges))
      if (bridge->use_empty())
        bridge->erase();
    return success();
  }

private:
  LogicalResult convertRegions(Operation *parent) {
    if (isa<FunctionOpInterface>(parent) && !functions.insert(parent).second)
      return success();
    for (Region &region : parent->getRegions()) {
      if (region.empty())
        continue;
      for (Block *block : getBlocksSortedByDominance(region))
        for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*block)))
          if (failed(convert(op)))
            return failure();
    }
    return success();
  }

  void moveTo(Operation *op) {
    l.op = op;
    l.b.setInsertionPoint(op);
    l.b.setLoc(op->getLoc());
  }

  /// The type of `value`, with all that is known by now of its shape.
  Type getRefinedType(Value value) {
    auto found = l.tensors.find(value);
    if (found == l.tensors.end())
      return value.getType();
    return l.getType(found->second.sizes, getElementTypeOrSelf(value));
  }

  /// Returns whether it gave an operand a rank.
  bool rankOperands(Operation *op) {
    bool changed = false;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<UnrankedTensorType>(operand.get().getType()) || !l.tensors.contains(operand.get()))
        continue;
      operand.set(bridge(l.read(operand.get()), getRefinedType(operand.get())));
      changed = true;
    }
    return changed;
  }

  Value bridge(const Tensor &tensor, Type type) {
    Value value = l.convert(tensor, type);
    l.tensors[value] = tensor;
    return value;
  }

  LogicalResult convert(Operation *op) {
    moveTo(op);
    if (isa<tosa::TosaDialect>(op->getDialect()) || isa<quant::StorageCastOp>(op))
      return convertTosa(op);
    if (isa<quant::QuantDialect>(op->getDialect()))
      return op->emitError("this op is not supported; convert with `tosa.cast` and `tosa.mul`");
    if (isa<tensor::CastOp>(op))
      rankOperands(op);
    if (isa<func::ReturnOp>(op) && rankOperands(op)) {
      auto function = cast<func::FuncOp>(op->getParentOp());
      function.setType(l.b.getFunctionType(function.getArgumentTypes(), op->getOperandTypes()));
    }
    auto call = dyn_cast<func::CallOp>(op);
    if (call && llvm::any_of(op->getResultTypes(), llvm::IsaPred<UnrankedTensorType>))
      return rankResults(call);
    return convertRegions(op);
  }

  LogicalResult rankResults(func::CallOp call) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || failed(convertRegions(callee)))
      return success(!callee);
    moveTo(call);
    l.b.setInsertionPointAfter(call);
    for (auto [result, type] : llvm::zip_equal(call.getResults(), callee.getResultTypes())) {
      Type declared = result.getType();
      if (declared == type)
        continue;
      auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
      result.setType(type);
      Value bridged = bridge(l.read(result), declared);
      for (OpOperand *use : uses)
        use->set(bridged);
    }
    return success();
  }

  LogicalResult convertTosa(Operation *op) {
    // The verifier could not check what was unranked.
    if (rankOperands(op) && op->getNumRegions() == 0 && !isa<tosa::YieldOp>(op) &&
        failed(op->getName().verifyInvariants(op)))
      return failure();
    for (Value operand : op->getOperands())
      if (isa<UnrankedTensorType>(operand.getType()) ||
          (isa<tosa::shapeType>(operand.getType()) && !l.shapes.contains(operand)))
        return op->emitError() << "the rank and sizes of an operand of type " << operand.getType()
                               << " must follow from the ranked arguments of its function";
    if (isa<tosa::YieldOp>(op))
      return success();

    FailureOr<Results> results = lower(op);
    if (failed(results) || l.hasFailed)
      return failure();
    moveTo(op);
    for (auto [declared, result] : llvm::zip(op->getResults(), *results))
      if (failed(replace(declared, result)))
        return failure();
    // They are erased at the end, since their values are keys until then.
    op->dropAllReferences();
    op->moveBefore(&lowered, lowered.end());
    return success();
  }

  LogicalResult replace(Value declared, Tensor result) {
    auto type = cast<TensorType>(declared.getType());
    Type computed = result.value.getType();
    if (failed(verifyCompatibleShape(type, computed)) ||
        result.getElementType() != l.getResultElement(cast<OpResult>(declared).getResultNumber()))
      return l.op->emitOpError() << "gives " << computed << ", but its type says " << type;
    if (type.hasRank())
      for (auto [size, given] : llvm::zip_equal(result.sizes, type.getShape()))
        size = ShapedType::isStatic(given) ? given : size;
    result.value = l.convert(result, l.getType(result.sizes, result.getElementType()));
    declared.replaceAllUsesWith(bridge(result, type));
    return success();
  }

  FailureOr<Results> lower(Operation *op) {
    if (auto branch = dyn_cast<tosa::IfOp>(op))
      return lowerIf(branch);
    if (auto loop = dyn_cast<tosa::WhileOp>(op))
      return lowerWhile(loop);
    if (isa<tosa::VariableOp, tosa::VariableReadOp, tosa::VariableWriteOp>(op))
      return lowerVariable(op);
    if (auto custom = dyn_cast<tosa::CustomOp>(op))
      return op->emitError() << "the custom operator '" << custom.getOperatorName()
                             << "' has no meaning outside the back end that it was written for";
    if (auto scale = dyn_cast<tosa::ApplyScaleOp>(op); scale && !isa<TensorType>(scale.getType())) {
      Term scaled =
          applyScale({l.b, scale.getValue()}, {l.b, scale.getMultiplier()}, {l.b, scale.getShift()},
                     scale.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND);
      scale.replaceAllUsesWith(scaled.to(l.getResultElement()).get());
      return Results();
    }
    if (isa<tosa::shapeType>(op->getResultTypes().front())) {
      Sizes sizes = lowerShape(l);
      l.shapes[op->getResult(0)] = sizes;
      return Results();
    }
    if (isa<quant::StorageCastOp>(op) && isa<TensorType>(op->getResultTypes().front()))
      return Results{l.input(0)};
    for (auto *family :
         {lowerElementwise, lowerMovement, lowerContraction, lowerReduction, lowerBlockScaledCast})
      if (Results results = family(l); !results.empty())
        return results;
    return op->emitOpError("is not supported");
  }

  FailureOr<Results> lowerVariable(Operation *op) {
    if (auto variable = dyn_cast<tosa::VariableOp>(op)) {
      ml_program::GlobalOp::create(l.b, variable.getSymName(), tosa::getVariableType(variable),
                                   /*is_mutable=*/true, variable.getInitialValueAttr(),
                                   l.b.getStringAttr("private"));
      return Results();
    }
    auto name = SymbolRefAttr::get(op->getAttrOfType<StringAttr>("name"));
    Type type = variables.lookup(name.getValue());
    if (!type)
      return op->emitError() << "the module has no variable " << name;
    if (isa<tosa::VariableReadOp>(op))
      return Results{l.read(ml_program::GlobalLoadOp::create(l.b, type, name))};
    ml_program::GlobalStoreOp::create(l.b, name, l.convert(l.input(0), type));
    return Results();
  }

  Results readAll(ValueRange values) {
    return llvm::map_to_vector<1>(values, [&](Value value) { return l.read(value); });
  }

  /// Moves the ops of `from` to the end of `to`, which it returns to, with the terminator's
  /// operands.
  FailureOr<Results> inlineRegion(Operation *owner, Region &from, Block *to,
                                  ArrayRef<Tensor> inputs) {
    if (!from.hasOneBlock() || !isa<tosa::YieldOp>(from.front().back()) ||
        (from.getNumArguments() != 0 && from.getNumArguments() != inputs.size()))
      return owner->emitOpError("needs regions of one block, which takes the op's inputs");
    l.b.setInsertionPointToEnd(to);
    for (auto [argument, input] : llvm::zip(from.getArguments(), inputs))
      argument.replaceAllUsesWith(bridge(input, argument.getType()));
    auto ops = llvm::to_vector(llvm::make_pointer_range(from.front()));
    to->getOperations().splice(to->end(), from.front().getOperations());
    for (Operation *op : ops)
      if (failed(convert(op)))
        return failure();
    Results yielded = readAll(ops.back()->getOperands());
    ops.back()->erase();
    l.op = owner;
    l.b.setLoc(owner->getLoc());
    l.b.setInsertionPointToEnd(to);
    return yielded;
  }

  FailureOr<Values> convertAll(ArrayRef<Tensor> tensors, TypeRange types) {
    Values values;
    for (auto [tensor, type] : llvm::zip_equal(tensors, types)) {
      if (failed(verifyCompatibleShape(tensor.value.getType(), type)))
        return l.op->emitOpError() << "passes on " << tensor.value.getType() << " as " << type;
      values.push_back(l.convert(tensor, type));
    }
    return values;
  }

  Value readCondition(const Tensor &condition) {
    Index count = product(condition.sizes);
    l.require(equal(count, 1), "a condition must be one element, but this has {}", count);
    return l.at(condition, Sizes(condition.getRank(), 0)).get();
  }

  FailureOr<Results> lowerIf(tosa::IfOp op) {
    Results inputs = readAll(op.getInputList());
    // The types of the results are known only once the branches are lowered.
    auto untyped = scf::IfOp::create(l.b, TypeRange(), readCondition(l.input(0)),
                                     /*addThenBlock=*/true, /*addElseBlock=*/true);
    Results yielded[2];
    for (unsigned i : {0, 1}) {
      FailureOr<Results> results =
          inlineRegion(op, op->getRegion(i), &untyped->getRegion(i).front(), inputs);
      if (failed(results))
        return failure();
      yielded[i] = *results;
    }
    SmallVector<Type> types;
    for (auto [first, second] : llvm::zip_equal(yielded[0], yielded[1])) {
      auto shape = llvm::to_vector(cast<ShapedType>(first.value.getType()).getShape());
      for (auto [size, other] : llvm::zip(shape, second.sizes))
        size = other.is(size) ? size : ShapedType::kDynamic;
      types.push_back(RankedTensorType::get(shape, first.getElementType()));
    }
    l.b.setInsertionPoint(op);
    auto branch = scf::IfOp::create(l.b, types, untyped.getCondition(), /*addThenBlock=*/false,
                                    /*addElseBlock=*/false);
    for (unsigned i : {0, 1}) {
      branch->getRegion(i).takeBody(untyped->getRegion(i));
      l.b.setInsertionPointToEnd(&branch->getRegion(i).front());
      FailureOr<Values> values = convertAll(yielded[i], types);
      if (failed(values))
        return failure();
      scf::YieldOp::create(l.b, *values);
    }
    untyped.erase();
    return readAll(branch.getResults());
  }

  FailureOr<Results> lowerWhile(tosa::WhileOp op) {
    Results inputs = readAll(op.getInputList());
    SmallVector<Type> types;
    for (auto [input, declared] : llvm::zip(inputs, op.getBodyGraph().getArgumentTypes())) {
      auto ranked = dyn_cast<RankedTensorType>(declared);
      SmallVector<int64_t> anySizes(input.getRank(), ShapedType::kDynamic);
      types.push_back(
          RankedTensorType::get(ranked ? ranked.getShape() : anySizes, input.getElementType()));
    }
    FailureOr<Values> initial = convertAll(inputs, types);
    if (failed(initial))
      return failure();
    auto loop = scf::WhileOp::create(l.b, types, *initial, nullptr, nullptr);

    FailureOr<Results> condition = inlineRegion(op, op.getCondGraph(), loop.getBeforeBody(),
                                                readAll(loop.getBeforeArguments()));
    if (failed(condition))
      return failure();
    scf::ConditionOp::create(l.b, readCondition(condition->front()), loop.getBeforeArguments());
    FailureOr<Results> next =
        inlineRegion(op, op.getBodyGraph(), loop.getAfterBody(), readAll(loop.getAfterArguments()));
    FailureOr<Values> values = failed(next) ? FailureOr<Values>() : convertAll(*next, types);
    if (failed(values))
      return failure();
    scf::YieldOp::create(l.b, *values);
    return readAll(loop.getResults());
  }

  Lowering l;
  SymbolTable symbols;
  llvm::StringMap<Type> variables;
  DenseSet<Operation *> functions;
  Block lowered;
};

struct ConvertTosa : impl::ConvertTosaPassBase<ConvertTosa> {
  void runOnOperation() override {
    if (!getContext().getLoadedDialect<tosa::TosaDialect>())
      return;
    useStorageTypes(getOperation());
    if (failed(Converter(getOperation()).run(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
