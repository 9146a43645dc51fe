#include "simulator/Ops/IreeGrid.h"

#include "compiler/Input/Iree/IreeOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell::sim {

void Folder::set(Value value, int64_t number) {
  if (value.getType().isIntOrIndex())
    known[value] = Builder(value.getContext()).getIntegerAttr(value.getType(), number);
}

Attribute Folder::fold(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  auto result = dyn_cast<OpResult>(value);
  Operation *op = value.getDefiningOp();
  if (!result || op->getNumRegions() != 0 || !value.getType().isIntOrIndex())
    return {};
  if (isa<iree::AssumeIntOp, iree::WorkloadOrdinalOp, iree::OptimizationBarrierOp>(op))
    return fold(op->getOperand(result.getResultNumber()));
  known[value] = {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value one) { return fold(one); });
  if (llvm::is_contained(operands, Attribute()))
    return {};
  // Folding may rewrite an op in place.
  OwningOpRef<Operation *> scratch = op->clone();
  SmallVector<OpFoldResult> results;
  if (failed(scratch.get()->fold(operands, results)) || results.empty())
    return {};
  OpFoldResult folded = results[result.getResultNumber()];
  Attribute number = isa<Value>(folded) ? fold(cast<Value>(folded)) : cast<Attribute>(folded);
  return known[value] = dyn_cast_if_present<IntegerAttr>(number);
}

std::optional<int64_t> Folder::operator()(Value value) {
  auto number = dyn_cast_if_present<IntegerAttr>(fold(value));
  return number ? number.getValue().trySExtValue() : std::nullopt;
}

bool givesGrid(Region &count) {
  return !count.empty() && count.getOps<iree::AutomaticCountOp>().empty();
}

static std::optional<Grid> foldGrid(ArrayRef<OpFoldResult> sizes, Folder &folder) {
  Grid grid = {1, 1, 1};
  for (auto [count, size] : llvm::zip(grid, sizes)) {
    std::optional<int64_t> number =
        isa<Value>(size) ? folder(cast<Value>(size)) : getConstantIntValue(size);
    if (!number)
      return std::nullopt;
    count = *number;
  }
  return grid;
}

std::optional<Grid> computeGrid(Region &count, ArrayRef<std::optional<int64_t>> workload) {
  Folder folder;
  for (BlockArgument argument : count.getArguments())
    if (argument.getType().isIndex() && !workload.empty())
      if (std::optional<int64_t> number = workload.consume_front())
        folder.set(argument, *number);
  if (count.front().empty())
    return std::nullopt;
  return foldGrid(llvm::to_vector_of<OpFoldResult>(count.front().back().getOperands()), folder);
}

bool usesWorkgroupIds(Region &body) {
  return body.walk([](iree::WorkgroupIdOp id) { return WalkResult(success(id.use_empty())); })
      .wasInterrupted();
}

/// The loop that `value`, perhaps scaled, paces.
static scf::ForOp findPacedLoop(Value value, bool mayScale = true) {
  for (Operation *user : value.getUsers()) {
    if (auto loop = dyn_cast<scf::ForOp>(user); loop && loop.getStep() == value)
      return loop;
    if (mayScale && isa<affine::AffineApplyOp, arith::MulIOp>(user))
      if (scf::ForOp loop = findPacedLoop(user->getResult(0), false))
        return loop;
  }
  return {};
}

std::optional<Grid> inferGrid(Region &body, Folder folder) {
  iree::CountHintOp hint;
  std::array<std::optional<int64_t>, 3> counts;
  body.walk([&](Operation *op) {
    if (auto found = dyn_cast<iree::CountHintOp>(op))
      hint = found;
    // A loop that steps by the number of workgroups is right on any grid. IREE gives each step a
    // workgroup of its own, and later removes the loop.
    auto count = dyn_cast<iree::WorkgroupCountOp>(op);
    if (scf::ForOp loop = count ? findPacedLoop(count) : nullptr) {
      folder.set(count, 1);
      std::optional<int64_t> end = folder(loop.getUpperBound());
      std::optional<int64_t> step = folder(loop.getStep());
      counts[count.getDimension()] = end > 0 && step > 0 ? llvm::divideCeil(*end, *step) : 1;
    }
  });
  if (hint)
    return foldGrid(getMixedValues(hint.getStaticSizes(), hint.getSizes(), hint.getContext()),
                    folder);

  WalkResult walk = body.walk([&](iree::WorkgroupIdOp id) {
    std::optional<int64_t> &count = counts[id.getDimension()];
    auto split =
        id->hasOneUse() ? dyn_cast<affine::AffineDelinearizeIndexOp>(*id->user_begin()) : nullptr;
    if (!count && split && split.hasOuterBound() && split.getMixedBasis().size() <= 3)
      if (std::optional<Grid> factors = foldGrid(split.getMixedBasis(), folder))
        count = countElements(*factors);
    return WalkResult(success(count || id.use_empty()));
  });
  if (walk.wasInterrupted())
    return std::nullopt;
  return Grid{counts[0].value_or(1), counts[1].value_or(1), counts[2].value_or(1)};
}

} // namespace stepwell::sim
