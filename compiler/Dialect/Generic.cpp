#include "compiler/Dialect/Generic.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

bool isIndexedPlainly(OpOperand &operand) {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  llvm::SmallDenseSet<AffineExpr> seen;
  return llvm::all_of_zip(op.getMatchingIndexingMap(&operand).getResults(), op.getShape(&operand),
                          [&](AffineExpr index, int64_t size) {
                            return isa<AffineDimExpr>(index) ? seen.insert(index).second
                                                             : index == 0 && size == 1;
                          });
}

static SmallVector<int64_t> getLoopsOutside(linalg::GenericOp op, OpOperand &operand) {
  AffineMap map = op.getMatchingIndexingMap(&operand);
  return llvm::filter_to_vector(llvm::seq<int64_t>(op.getNumLoops()),
                                [&](int64_t loop) { return !map.isFunctionOfDim(loop); });
}

bool isOneForOne(OpOperand &operand) {
  auto op = cast<linalg::GenericOp>(operand.getOwner());
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  return isIndexedPlainly(operand) &&
         llvm::all_of(getLoopsOutside(op, operand), [&](int64_t loop) { return sizes[loop] == 1; });
}

SmallVector<int64_t> getReducedLoops(linalg::GenericOp op) {
  return getLoopsOutside(op, *op.getDpsInitOperand(0));
}

bool isRegular(linalg::GenericOp op) {
  return op.getNumDpsInits() > 0 && llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
           return isIndexedPlainly(init) && getLoopsOutside(op, init) == getReducedLoops(op);
         });
}

bool isReduction(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && isRegular(generic) && !getReducedLoops(generic).empty();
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
