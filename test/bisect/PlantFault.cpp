// Each kind of fault is a function that breaks an op, or returns false and leaves it alone.

#include "test/bisect/PlantFault.h"

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSwitch.h"

#include <random>

namespace stepwell {

static bool useWrongOp(Operation *op) {
  StringRef other = llvm::StringSwitch<StringRef>(op->getName().getStringRef())
                        .Case("arith.addf", "arith.subf")
                        .Case("arith.subf", "arith.addf")
                        .Case("arith.mulf", "arith.addf")
                        .Case("arith.divf", "arith.mulf")
                        .Case("arith.maximumf", "arith.minimumf")
                        .Case("arith.addi", "arith.subi")
                        .Case("arith.subi", "arith.addi")
                        .Case("arith.muli", "arith.addi")
                        .Case("arith.andi", "arith.ori")
                        .Case("arith.maxsi", "arith.minsi")
                        .Case("arith.extsi", "arith.extui")
                        .Default("");
  if (other.empty())
    return false;
  OperationState state(op->getLoc(), other, op->getOperands(), op->getResultTypes());
  op->replaceAllUsesWith(OpBuilder(op).create(state));
  op->erase();
  return true;
}

static bool addToOperand(OpOperand &operand, int64_t amount) {
  OpBuilder b(operand.getOwner());
  Location location = operand.getOwner()->getLoc();
  Value constant =
      arith::ConstantOp::create(b, location, b.getIntegerAttr(operand.get().getType(), amount));
  operand.set(arith::AddIOp::create(b, location, operand.get(), constant));
  return true;
}

static bool shortenLoop(Operation *op) {
  if (auto grid = dyn_cast<scf::ForallOp>(op)) {
    SmallVector<int64_t> ends(grid.getStaticUpperBound());
    if (ShapedType::isDynamic(ends.front()))
      return addToOperand(grid.getDynamicUpperBoundMutable()[0], -1);
    --ends.front();
    grid.setStaticUpperBound(ends);
    return true;
  }
  auto loop = dyn_cast<scf::ForOp>(op);
  return loop && addToOperand(loop.getUpperBoundMutable(),
                              -getConstantIntValue(loop.getStep()).value_or(1));
}

static bool shiftOffset(Operation *op) {
  if (auto offsets = op->getAttrOfType<DenseI64ArrayAttr>("static_offsets")) {
    SmallVector<int64_t> moved(offsets.asArrayRef());
    if (moved.empty() || ShapedType::isDynamic(moved.back()))
      return false;
    moved.back() += moved.back() > 0 ? -1 : 1;
    op->setAttr("static_offsets", DenseI64ArrayAttr::get(op->getContext(), moved));
    return true;
  }
  if (isa<tensor::ExtractOp, tensor::InsertOp, memref::LoadOp, memref::StoreOp, vector::LoadOp,
          vector::StoreOp, vector::MaskedLoadOp, vector::MaskedStoreOp>(op))
    for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
      if (operand.get().getType().isIndex())
        return addToOperand(operand, 1);
  return false;
}

static bool dropStore(Operation *op) {
  if (isa<tensor::InsertOp, tensor::InsertSliceOp, linalg::FillOp, sw::DispatchOp>(op))
    op->replaceAllUsesWith(
        cast<DestinationStyleOpInterface>(op).getDpsInits().take_front(op->getNumResults()));
  else if (!isa<memref::StoreOp, memref::CopyOp, vector::StoreOp, vector::MaskedStoreOp>(op))
    return false;
  op->erase();
  return true;
}

static bool swapOperands(Operation *op) {
  if (op->hasTrait<OpTrait::IsCommutative>() ||
      !(isa<arith::ArithDialect>(op->getDialect()) ||
        isa<linalg::LinalgOp, tensor::ConcatOp, sw::DispatchOp, sw::MmaOp, vector::ShuffleOp>(op)))
    return false;
  for (unsigned i = op->getNumOperands(); i-- > 1;) {
    Value first = op->getOperand(i - 1);
    Value second = op->getOperand(i);
    if (first != second && first.getType() == second.getType()) {
      op->setOperand(i - 1, second);
      op->setOperand(i, first);
      return true;
    }
  }
  return false;
}

namespace {

struct PlantFault : PassWrapper<PlantFault, OperationPass<ModuleOp>> {
  PlantFault(std::mt19937_64 random, StringRef previous) : random(random), previous(previous) {}
  StringRef getArgument() const override { return "plant-fault"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect>();
  }

  static SmallVector<Operation *> listOps(ModuleOp module) {
    SmallVector<Operation *> ops;
    module.walk([&](Operation *op) {
      if (!op->getParentOfType<LLVM::LLVMFuncOp>())
        ops.push_back(op);
    });
    return ops;
  }

  /// Takes the first kind and op, in a random order, that leave valid IR.
  void runOnOperation() override {
    std::vector<std::pair<StringRef, bool (*)(Operation *)>> kinds = {
        {"wrong op", useWrongOp},
        {"loop bound", shortenLoop},
        {"offset", shiftOffset},
        {"dropped store", dropStore},
        {"swapped operands", swapOperands}};
    llvm::shuffle(kinds.begin(), kinds.end(), random);
    ScopedDiagnosticHandler silence(&getContext(), [](Diagnostic &) { return success(); });
    OwningOpRef<ModuleOp> copy = getOperation().clone();
    SmallVector<Operation *> ops = listOps(*copy);
    auto order = llvm::to_vector(llvm::seq(ops.size()));
    llvm::shuffle(order.begin(), order.end(), random);
    for (auto [kind, breakOp] : kinds) {
      for (size_t i : order) {
        OperationName name = ops[i]->getName();
        if (!breakOp(ops[i]))
          continue;
        if (succeeded(verify(*copy))) {
          llvm::errs() << "planted: " << kind << ": " << name << " after " << previous << "\n";
          return getOperation().getBodyRegion().takeBody(copy->getBodyRegion());
        }
        copy = getOperation().clone();
        ops = listOps(*copy);
      }
    }
  }

  std::mt19937_64 random;
  std::string previous;
};

} // namespace

void insertFault(uint64_t seed, std::string_view phase, std::vector<NestedPass> &passes) {
  // Most loops, offsets and stores exist only in codegen.
  static constexpr std::string_view kPhases[] = {"input",   "input",   "flow",    "flow", "stream",
                                                 "codegen", "codegen", "codegen", "hal"};
  std::mt19937_64 random(seed);
  if (phase != kPhases[random() % std::size(kPhases)])
    return;
  auto end = llvm::find_if(passes, [](const NestedPass &entry) {
    return llvm::is_contained({"cpu-lower-kernel-abi", "hal-lower-host"},
                              entry.pass->getArgument());
  });
  auto previous = passes.begin() + static_cast<int64_t>(random() % (end - passes.begin()));
  passes.insert(previous + 1,
                {{}, std::make_unique<PlantFault>(random, previous->pass->getArgument())});
}

} // namespace stepwell
