// Gives each tensor of unknown rank the rank of those that it is cast from or to:
//   %u = tensor.cast %a : tensor<4x8xf32> to tensor<*xf32>
//   %e = math.exp %u : tensor<*xf32>          ->  both are tensor<?x?xf32>
// After inlining, so one function may serve callers of several ranks.

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace stepwell {
#define GEN_PASS_DEF_RESOLVERANKSPASS
#include "compiler/Input/Passes.h.inc"

static bool isUnranked(Value value) { return isa<UnrankedTensorType>(value.getType()); }

namespace {

class Ranks {
public:
  void learnFrom(Operation *op) {
    for (Value result : op->getResults())
      note(result);
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        note(argument);

    if (isa<tensor::CastOp, tensor::BitcastOp, sw::BarrierOp>(op) ||
        op->hasTrait<OpTrait::Elementwise>()) {
      for (Value operand : op->getOperands())
        for (Value result : op->getResults())
          tie(operand, result);
    } else if (auto branch = dyn_cast<RegionBranchOpInterface>(op)) {
      RegionBranchSuccessorMapping edges;
      branch.getSuccessorOperandInputMapping(edges);
      for (auto &[operand, targets] : edges)
        for (Value target : targets)
          tie(operand->get(), target);
    } else if (auto reshape = dyn_cast<tensor::ReshapeOp>(op)) {
      ShapedType shape = reshape.getShape().getType();
      if (isUnranked(reshape) && shape.hasStaticShape())
        known.emplace_back(reshape, shape.getNumElements());
    }
  }

  LogicalResult assign() {
    DenseMap<Value, int64_t> ranks;
    for (auto [value, rank] : known) {
      int64_t earlier = ranks.try_emplace(classes.getLeaderValue(value), rank).first->second;
      if (earlier != rank)
        return emitError(value.getLoc()) << "this tensor is used with rank " << earlier
                                         << " and with rank " << rank << ", but can have only one";
    }
    for (Value value : unranked) {
      auto rank = ranks.find(classes.getLeaderValue(value));
      if (rank == ranks.end())
        return emitError(value.getLoc()) << "nothing says what rank this " << value.getType()
                                         << " has; cast it from or to a ranked tensor";
      value.setType(RankedTensorType::get(SmallVector<int64_t>(rank->second, ShapedType::kDynamic),
                                          getElementTypeOrSelf(value)));
      if (auto reshape = value.getDefiningOp<tensor::ReshapeOp>()) {
        Emitter b(reshape.getLoc(), reshape);
        ShapedType shape = reshape.getShape().getType();
        reshape.getShapeMutable().set(
            build::castTo(b, reshape.getShape(), shape.clone({rank->second})));
      }
    }
    return success();
  }

private:
  void note(Value value) {
    if (!isUnranked(value))
      return;
    unranked.push_back(value);
    classes.insert(value);
  }

  void tie(Value x, Value y) {
    if (!isUnranked(x))
      std::swap(x, y);
    if (!isUnranked(x))
      return;
    if (isUnranked(y))
      classes.unionSets(x, y);
    else if (auto ranked = dyn_cast<RankedTensorType>(y.getType()))
      known.emplace_back(x, ranked.getRank());
  }

  Values unranked;
  llvm::EquivalenceClasses<Value> classes;
  SmallVector<std::pair<Value, int64_t>> known;
};

struct ResolveRanks : impl::ResolveRanksPassBase<ResolveRanks> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Ranks ranks;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) { ranks.learnFrom(op); });
    if (failed(ranks.assign()))
      return signalPassFailure();
    Block &body = function.front();
    function.setType(FunctionType::get(&getContext(), body.getArgumentTypes(),
                                       body.getTerminator()->getOperandTypes()));
  }
};

} // namespace
} // namespace stepwell
