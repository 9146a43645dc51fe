#include "compiler/Dialect/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

static AffineMap getMap(OpOperand &operand) {
  return cast<AffineMapAttr>(cast<linalg::GenericOp>(operand.getOwner())
                                 .getIndexingMaps()[operand.getOperandNumber()])
      .getValue();
}

bool isIndexedPlainly(OpOperand &operand) {
  AffineMap map = getMap(operand);
  Type type = operand.get().getType();
  llvm::SmallBitVector seen(map.getNumDims());
  for (unsigned i = 0; i < map.getNumResults(); ++i) {
    auto loop = dyn_cast<AffineDimExpr>(map.getResult(i));
    if (loop ? seen.test(loop.getPosition())
             : map.getResult(i) != 0 || cast<ShapedType>(type).getDimSize(i) != 1)
      return false;
    if (loop)
      seen.set(loop.getPosition());
  }
  return true;
}

static SmallVector<int64_t> getLoopsOutside(OpOperand &operand) {
  AffineMap map = getMap(operand);
  SmallVector<int64_t> loops;
  for (unsigned loop = 0; loop < map.getNumDims(); ++loop)
    if (!map.isFunctionOfDim(loop))
      loops.push_back(loop);
  return loops;
}

static MutableArrayRef<OpOperand> getDestinations(linalg::GenericOp op) {
  return op->getOpOperands().take_back(op->getNumResults());
}

bool isOneForOne(OpOperand &operand) {
  SmallVector<int64_t> sizes = cast<linalg::GenericOp>(operand.getOwner()).getStaticLoopRanges();
  return isIndexedPlainly(operand) &&
         llvm::all_of(getLoopsOutside(operand), [&](int64_t loop) { return sizes[loop] == 1; });
}

SmallVector<int64_t> getReducedLoops(linalg::GenericOp op) {
  return getLoopsOutside(getDestinations(op).front());
}

bool isRegular(linalg::GenericOp op) {
  MutableArrayRef<OpOperand> destinations = getDestinations(op);
  return !destinations.empty() && llvm::all_of(destinations, isIndexedPlainly) &&
         llvm::all_of(destinations.drop_front(), [&](OpOperand &other) {
           return getLoopsOutside(other) == getReducedLoops(op);
         });
}

bool isReduction(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && op->getNumResults() > 0 && !getReducedLoops(generic).empty() &&
         isRegular(generic);
}

bool readsDestination(OpOperand &destination) {
  if (isa<linalg::FillOp>(destination.getOwner()))
    return false;
  if (auto attention = dyn_cast<sw::AttentionOp>(destination.getOwner()))
    return attention.isOnline();
  auto op = dyn_cast<linalg::GenericOp>(destination.getOwner());
  // An op that is not regular may leave elements unwritten, and so may a reduction that is empty.
  return !op || op.payloadUsesValueFromOperand(&destination) || !isRegular(op) || isReduction(op);
}

bool updatesInMemory(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return generic ? !isRegular(generic)
                 : isa<DestinationStyleOpInterface>(op) && !isa<linalg::FillOp>(op);
}

bool runsAsWritten(Operation *root) {
  return updatesInMemory(root) && !isa<tensor::InsertSliceOp>(root);
}

bool isVectorizable(linalg::GenericOp op) {
  auto isPlain = [](Type type) { return type.isIntOrIndexOrFloat(); };
  WalkResult walk = op.getBody()->walk([&](Operation *inner) {
    return WalkResult(
        success(llvm::all_of(inner->getResultTypes(), isPlain) &&
                (inner->hasTrait<OpTrait::Vectorizable>() || inner->getNumOperands() == 0 ||
                 isa<linalg::YieldOp, scf::IfOp, scf::YieldOp, tensor::ExtractOp,
                     affine::AffineApplyOp, sw::AssertOp>(inner) ||
                 (isa<tensor::DimOp>(inner) && cast<tensor::DimOp>(inner).getConstantIndex()))));
  });
  return !walk.wasInterrupted() && llvm::all_of(op.getBody()->getArgumentTypes(), isPlain);
}

SmallVector<Operation *> getCombiners(linalg::GenericOp op) {
  SmallVector<Operation *> combiners;
  for (auto [before, after] :
       llvm::zip_equal(op.getRegionOutputArgs(), op.getBody()->getTerminator()->getOperands())) {
    Operation *combiner = after.getDefiningOp();
    Type type = after.getType();
    // Narrower floats may lack the infinities that a maximum starts from.
    if (!before.hasOneUse() || *before.user_begin() != combiner || !after.hasOneUse() ||
        (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 16) ||
        !isa<arith::AddFOp, arith::AddIOp, arith::MulFOp, arith::MulIOp, arith::AndIOp,
             arith::OrIOp, arith::XOrIOp, arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
             arith::MinNumFOp, arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp, arith::MinUIOp>(
            combiner))
      return {};
    combiners.push_back(combiner);
  }
  return combiners;
}

int64_t estimateCost(Operation *op) {
  constexpr int64_t kFunction = 16;
  constexpr int64_t kDivision = 6;
  int64_t cost = 0;
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    generic.getBody()->walk([&](Operation *inner) {
      if (isa<math::MathDialect>(inner->getDialect()) &&
          !isa<math::AbsFOp, math::AbsIOp, math::FmaOp, math::FloorOp, math::CeilOp,
               math::RoundEvenOp, math::CopySignOp>(inner))
        cost += kFunction;
      else if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemFOp, arith::RemSIOp,
                   arith::RemUIOp, tensor::ExtractOp>(inner))
        cost += kDivision;
      else if (inner->getNumOperands() > 0 && !inner->hasTrait<OpTrait::IsTerminator>())
        ++cost;
    });
  return cost;
}

} // namespace stepwell
