#include "simulator/Npu/Cost.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Utils/VectorUtils.h"
#include "mlir/Interfaces/CallInterfaces.h"

#include <numeric>

namespace stepwell::sim::npu {

constexpr double Work::*kParts[] = {&Work::vector, &Work::loads, &Work::stores,    &Work::serial,
                                    &Work::least,  &Work::macs,  &Work::macCycles, &Work::accesses};

Work &Work::operator+=(const Work &other) {
  for (double Work::*part : kParts)
    this->*part += other.*part;
  return *this;
}

Work Work::operator*(double times) const {
  // Far more than any run, and still finite after many more products.
  constexpr double kMost = 1e30;
  Work product;
  for (double Work::*part : kParts)
    product.*part = std::min(this->*part * times, kMost);
  return product;
}

double Work::getCycles() const {
  return std::max(std::max({vector, loads / kLoadsPerCycle, stores}) + serial, least);
}

Work getVectorMacWork(double count, const MacRate &rate, bool hasNarrowResult) {
  double measured = hasNarrowResult ? rate.measuredNarrow : rate.measured;
  return {.vector = std::max(count / rate.peak, 1.0),
          .least = measured > 0 ? count / measured : 0,
          .macs = count,
          .macCycles = count / rate.peak};
}

/// The widest vector that `op` takes or gives. Null if there is none.
static VectorType findVectorType(Operation *op) {
  auto getBits = [](VectorType type) {
    return !type ? 0
                 : type.getNumElements() *
                       (type.getElementType().isIndex() ? 32 : type.getElementTypeBitWidth());
  };
  VectorType widest;
  auto consider = [&](TypeRange types) {
    for (Type type : types)
      if (auto vector = dyn_cast<VectorType>(type); getBits(vector) > getBits(widest))
        widest = vector;
  };
  consider(op->getOperandTypes());
  consider(op->getResultTypes());
  return widest;
}

static bool isVectorCode(Block &block) {
  return llvm::any_of(block, [](Operation &op) {
    return findVectorType(&op) && !op.hasTrait<OpTrait::ConstantLike>();
  });
}

static double countPieces(int64_t elements, Type element, int64_t pieceBits) {
  int64_t bits = element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 32;
  return std::ceil(static_cast<double>(elements) * static_cast<double>(bits) /
                   static_cast<double>(pieceBits));
}

/// An instruction that multiplies also widens its operands.
static Type findNarrowType(Value value) {
  while (isa_and_present<arith::ExtSIOp, arith::ExtUIOp, arith::ExtFOp, vector::ShapeCastOp,
                         vector::TransposeOp, vector::BroadcastOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return getElementTypeOrSelf(value);
}

/// The accesses of 256 bits that move `type` to or from the memref of `op`.
static double countAccesses(Operation *op, VectorType type) {
  int64_t run = type.getRank() == 0 ? 1 : type.getShape().back();
  if (isa<vector::GatherOp, vector::ScatterOp>(op))
    run = 1;
  if (auto transfer = dyn_cast<VectorTransferOpInterface>(op)) {
    auto memref = dyn_cast<MemRefType>(transfer.getShapedType());
    if (!memref || !transfer.getPermutationMap().isMinorIdentityWithBroadcasting() ||
        !memref.isLastDimUnitStride())
      run = 1;
    else if (type.getRank() <= memref.getRank() && vector::isContiguousSlice(memref, type))
      run = type.getNumElements();
  }
  int64_t runs = type.getNumElements() / run;
  return static_cast<double>(runs) * countPieces(run, type.getElementType(), kAccessBits);
}

Work CostModel::measureVector(Operation *op) const {
  VectorType type = findVectorType(op);
  if (hasEffect<MemoryEffects::Write>(op))
    return {.stores = countAccesses(op, type), .accesses = 1};
  if (hasEffect<MemoryEffects::Read>(op))
    return {.loads = countAccesses(op, type), .accesses = 1};
  auto lanes = static_cast<double>(type.getNumElements());
  if (isa<vector::ContractionOp, vector::OuterProductOp, vector::FMAOp, arith::MulIOp,
          arith::MulFOp>(op)) {
    if (auto contraction = dyn_cast<vector::ContractionOp>(op)) {
      SmallVector<int64_t> sizes;
      contraction.getIterationBounds(sizes);
      lanes = std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<>());
    }
    return getVectorMacWork(
        lanes, chip.getRate(findNarrowType(op->getOperand(0)), findNarrowType(op->getOperand(1))));
  }
  // The vector unit has no instruction for these.
  if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemFOp, arith::RemSIOp,
          arith::RemUIOp>(op) ||
      (isa<math::MathDialect>(op->getDialect()) && !isa<math::AbsFOp, math::AbsIOp>(op)))
    return {.serial = lanes};
  // It moves only the part that it takes or puts.
  if (isa<vector::ExtractOp, vector::ExtractStridedSliceOp, vector::InsertOp,
          vector::InsertStridedSliceOp>(op)) {
    bool inserts = isa<vector::InsertOp, vector::InsertStridedSliceOp>(op);
    type = dyn_cast<VectorType>(inserts ? op->getOperand(0).getType() : op->getResult(0).getType());
  }
  return {.vector =
              type ? countPieces(type.getNumElements(), type.getElementType(), kVectorBits) : 1};
}

Work CostModel::measureScalar(Operation *op) const {
  if (!isMemoryEffectFree(op))
    return {.serial = 1, .accesses = 1};
  // In vector code, the address generators step through memory beside the rest.
  if (op->getNumResults() > 0 && op->getResult(0).getType().isIndex())
    return {.serial = isVectorCode(*op->getBlock()) ? 0.0 : 1.0};
  if (!isa<arith::MulIOp, arith::MulFOp>(op))
    return {.serial = 1};
  MacRate rate = chip.getRate(findNarrowType(op->getOperand(0)), findNarrowType(op->getOperand(1)));
  return {.serial = 1, .macs = 1, .macCycles = 1 / rate.peak};
}

Work CostModel::getEntryWork(Operation *op) {
  bool isVectorLoop = isa<LoopLikeOpInterface>(op) && isVectorCode(op->getRegion(0).front());
  return {.serial = isVectorLoop ? kVectorLoopCycles : 0.0};
}

Work CostModel::getEntryWork(Block &block) { return {.serial = isVectorCode(block) ? 0.0 : 1.0}; }

Work CostModel::getPointWork(Operation *op) {
  Work work =
      op->getNumRegions() == 0 ? Work() : measure(op->getRegion(0).front()).value_or(Work());
  return work += {.serial = static_cast<double>(op->getNumOperands()), .accesses = 1};
}

static std::optional<double> countTrips(LoopLikeOpInterface loop) {
  auto lower = loop.getLoopLowerBounds(), upper = loop.getLoopUpperBounds(),
       steps = loop.getLoopSteps();
  if (!lower || !upper || !steps)
    return std::nullopt;
  double trips = 1;
  for (auto [from, to, by] : llvm::zip(*lower, *upper, *steps)) {
    auto bounds = getConstantIntValues({from, to, by});
    if (!bounds || (*bounds)[2] <= 0)
      return std::nullopt;
    auto span = static_cast<double>(__int128{(*bounds)[1]} - (*bounds)[0]);
    trips *= std::max(std::ceil(span / static_cast<double>((*bounds)[2])), 0.0);
  }
  return trips;
}

std::optional<Work> CostModel::measure(Block &block) {
  Work sum = getEntryWork(block);
  for (Operation &op : block.without_terminator()) {
    std::optional<Work> work = findFixedWork(&op);
    if (!work)
      return std::nullopt;
    sum += *work;
  }
  return sum;
}

std::optional<Work> CostModel::measure(Operation *op) {
  if (op->getName().getDialectNamespace().starts_with("aie") || isa<CallOpInterface>(op))
    return std::nullopt;
  if (auto loop = dyn_cast<LoopLikeOpInterface>(op)) {
    std::optional<double> trips = countTrips(loop);
    std::optional<Work> body = trips ? measure(op->getRegion(0).front()) : std::nullopt;
    return body ? std::optional(getEntryWork(op) += *body * *trips) : std::nullopt;
  }
  if (isa<linalg::LinalgOp, memref::CopyOp>(op)) {
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    auto copied = structured ? nullptr : dyn_cast<MemRefType>(op->getOperand(0).getType());
    if (structured ? structured.hasDynamicShape() : !copied || !copied.hasStaticShape())
      return std::nullopt;
    Work work = getPointWork(op);
    for (int64_t size :
         structured ? structured.getStaticLoopRanges() : SmallVector<int64_t>(copied.getShape()))
      work = work * static_cast<double>(size);
    return work;
  }
  if (auto mask = dyn_cast<vector::MaskOp>(op))
    return measure(*mask.getMaskBlock());
  if (op->getNumRegions() > 0)
    return std::nullopt;
  bool givesOnlyViews = op->getNumResults() > 0 && isa<BaseMemRefType>(op->getResult(0).getType());
  if (op->hasTrait<OpTrait::ConstantLike>() || givesOnlyViews ||
      isa<CastOpInterface, vector::ShapeCastOp, vector::BitCastOp>(op))
    return Work();
  return findVectorType(op) ? measureVector(op) : measureScalar(op);
}

std::optional<Work> CostModel::findFixedWork(Operation *op) {
  if (auto found = known.find(op); found != known.end())
    return found->second;
  std::optional<Work> work = measure(op);
  return known[op] = work;
}

} // namespace stepwell::sim::npu
