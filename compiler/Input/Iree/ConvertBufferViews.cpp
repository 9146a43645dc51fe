// Gives a function that is written against IREE's runtime its tensors back:
//   @f(%v: !hal.buffer_view) { %t = hal.tensor.import %v : ... -> tensor<4xf32> }
//   ->  @f(%t: tensor<4xf32>)
// Any other use of a buffer view stays, and is refused with its type.

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTBUFFERVIEWSPASS
#include "compiler/Input/Iree/Passes.h.inc"

static void importArgument(BlockArgument argument) {
  auto imports = llvm::make_filter_range(argument.getUsers(), llvm::IsaPred<iree::ImportOp>);
  if (imports.empty() ||
      !llvm::all_of(argument.getUsers(), llvm::IsaPred<iree::ImportOp, iree::BufferViewDimOp>))
    return;
  auto first = cast<iree::ImportOp>(*imports.begin());
  argument.setType(first.getType());
  if (first.getLabel())
    argument.setLoc(NameLoc::get(first.getLabelAttr(), argument.getLoc()));
  for (Operation *user : llvm::to_vector(argument.getUsers())) {
    Emitter b(user->getLoc(), user);
    auto size = dyn_cast<iree::BufferViewDimOp>(user);
    Value result = user->getResult(0);
    result.replaceAllUsesWith(
        size ? tensor::DimOp::create(b, argument, static_cast<int64_t>(size.getIndex()))
             : build::castTo(b, argument, result.getType()));
    user->erase();
  }
}

namespace {
struct ConvertBufferViews : impl::ConvertBufferViewsPassBase<ConvertBufferViews> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal())
      return;
    for (BlockArgument argument : function.getArguments())
      importArgument(argument);
    SmallVector<Type> results(function.getResultTypes());
    function.walk([&](iree::ExportOp exported) {
      if (!llvm::all_of(exported->getUsers(), llvm::IsaPred<func::ReturnOp>))
        return;
      for (OpOperand &use : exported->getUses())
        results[use.getOperandNumber()] = exported.getSource().getType();
      exported.replaceAllUsesWith(exported.getSource());
      exported.erase();
    });
    function.setType(
        FunctionType::get(&getContext(), function.front().getArgumentTypes(), results));
  }
};
} // namespace
} // namespace stepwell
