// Drops what tells IREE how and where to run a program, and changes no result:
//   linalg.matmul {lowering_config = #iree_gpu.lowering_config<...>}  ->  linalg.matmul
//   bufferization.to_tensor (memref.alloc : memref<8xf32, 1>)         ->  tensor.empty
// A schedule for matrix cores is kept for the target to judge. Any other gets a note, since its
// author may be timing it.

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/LoweringConfig.h"
#include "compiler/Input/Iree/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {
#define GEN_PASS_DEF_DROPHINTSPASS
#include "compiler/Input/Iree/Passes.h.inc"

static bool isSchedule(NamedAttribute attribute) {
  return llvm::is_contained({"lowering_config", "translation_info", "compilation_info"},
                            attribute.getName().strref());
}

static bool isHint(NamedAttribute attribute) {
  StringRef prefix = attribute.getName().strref().split('.').first;
  return isSchedule(attribute) || prefix == "iree" || iree::isIreeDialect(prefix) ||
         attribute.getValue()
             .walk([](OpaqueAttr) { return WalkResult::interrupt(); })
             .wasInterrupted();
}

/// An argument's name stays, in its location.
static void dropSignatureHints(FunctionOpInterface function) {
  auto keepOthers = [&](ArrayRef<NamedAttribute> attributes) {
    return DictionaryAttr::get(function.getContext(),
                               llvm::filter_to_vector(attributes, std::not_fn(isHint)));
  };
  for (unsigned i : llvm::seq(function.getNumArguments())) {
    auto name = function.getArgAttrOfType<StringAttr>(i, "iree.abi.name");
    if (name && !function.isExternal())
      function.getArgument(i).setLoc(NameLoc::get(name, function.getArgument(i).getLoc()));
    function.setArgAttrs(i, keepOthers(function.getArgAttrs(i)));
  }
  for (unsigned i : llvm::seq(function.getNumResults()))
    function.setResultAttrs(i, keepOthers(function.getResultAttrs(i)));
}

/// A buffer that is only ever made into tensors says in which memory to keep them.
static void dropStaging(memref::AllocOp alloc) {
  if (!alloc.getType().getMemorySpace() ||
      !llvm::all_of(alloc->getUsers(), llvm::IsaPred<bufferization::ToTensorOp, memref::DeallocOp>))
    return;
  for (Operation *user : llvm::make_early_inc_range(alloc->getUsers())) {
    OpBuilder b(user);
    for (Value result : user->getResults())
      result.replaceAllUsesWith(
          tensor::EmptyOp::create(b, user->getLoc(), result.getType(), alloc.getDynamicSizes()));
    user->erase();
  }
  alloc.erase();
}

namespace {
struct DropHints : impl::DropHintsPassBase<DropHints> {
  void runOnOperation() override {
    bool hasNoted = false;
    getOperation().walk([&](Operation *op) {
      if (std::optional<MmaRequest> request = readLoweringConfig(op)) {
        op->setLoc(request->attachTo(op->getLoc()));
        hasNoted = true;
      }
    });
    SmallVector<memref::AllocOp> allocations;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (NamedAttribute attribute : llvm::to_vector(op->getDiscardableAttrs())) {
        if (isSchedule(attribute) && !std::exchange(hasNoted, true))
          emitRemark(op->getLoc()) << "this " << attribute.getName().strref() << " is for one of "
                                   << "IREE's pipelines and does not fit the target, so Stepwell "
                                   << "chooses the schedule";
        if (isHint(attribute))
          op->removeDiscardableAttr(attribute.getName());
      }
      if (auto function = dyn_cast<FunctionOpInterface>(op))
        dropSignatureHints(function);
      if (auto forall = dyn_cast<scf::ForallOp>(op))
        forall.removeMappingAttr();
      if (auto alloc = dyn_cast<memref::AllocOp>(op))
        allocations.push_back(alloc);
      // Tensors are values, so no order among threads can change one.
      bool isBarrier = op->getName().getStringRef() == "gpu.barrier";
      // `iree_codegen.dispatch_config` repeats an export inside its module.
      if (!isBarrier && !(isa<iree::EntryPointOp>(op) && isa<ModuleOp>(op->getParentOp())))
        return WalkResult::advance();
      op->erase();
      return WalkResult::skip();
    });
    llvm::for_each(allocations, dropStaging);
  }
};
} // namespace
} // namespace stepwell
