// Lets a kernel read a constant in the order that it would otherwise pack it into on every call:
//   sw.dispatch @k ins(%x, arith.constant : tensor<64x32xf32>)
//   ->  sw.dispatch @k_packed ins(%x, sw.constant -> tensor<64x32xf32, #sw.packed<...>>)

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Schedule/CpuMatmul.h"

namespace stepwell {
#define GEN_PASS_DEF_PACKCONSTANTSPASS
#include "compiler/Constants/Passes.h.inc"

/// The data behind `tensor`, in whatever shape. Upstream folds reshapes only of literals.
static ElementsAttr findData(Value tensor) {
  while (isa_and_present<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return getConstantData(tensor);
}

/// Replaces the constants that `kernel` would like packed. Returns whether there were any.
static bool packInputs(sw::DispatchOp dispatch, sw::KernelOp kernel) {
  auto schedule = dyn_cast<sw::MatmulScheduleAttr>(kernel.getScheduleAttr());
  if (!schedule)
    return false;
  Contraction contraction = *Contraction::match(getMainOp(kernel));
  bool changed = false;
  for (unsigned input : {0, 1}) {
    auto argument = dyn_cast<BlockArgument>(contraction.getOperand(input));
    if (!argument || !argument.hasOneUse())
      continue;
    OpOperand &operand = dispatch->getOpOperand(argument.getArgNumber());
    ElementsAttr value = findData(operand.get());
    if (!value || value.empty())
      continue;
    sw::PackedAttr packing = chooseConstantPacking(contraction, schedule, input);
    if (!packing)
      continue;
    OpBuilder builder(dispatch);
    auto type = cast<RankedTensorType>(argument.getType()).cloneWithEncoding(packing);
    operand.set(sw::ConstantOp::create(builder, operand.get().getLoc(), type, value));
    changed = true;
  }
  return changed;
}

namespace {
struct PackConstants : impl::PackConstantsPassBase<PackConstants> {
  void runOnOperation() override {
    SymbolTable symbols(getKernelsModule(getOperation()));
    // Dispatches share kernels, and may differ in which inputs are constant.
    DenseMap<std::pair<Operation *, Type>, sw::KernelOp> packedKernels;
    DenseSet<Operation *> used;
    getOperation().walk([&](sw::DispatchOp dispatch) {
      auto kernel = symbols.lookup<sw::KernelOp>(dispatch.getKernel().getLeafReference());
      if (packInputs(dispatch, kernel)) {
        auto type = FunctionType::get(&getContext(), dispatch.getArguments().getTypes(),
                                      dispatch.getResultTypes());
        sw::KernelOp &packed = packedKernels[{kernel, type}];
        if (!packed) {
          packed = kernel.clone();
          packed.setName((kernel.getName() + "_packed").str());
          packed.setFunctionType(type);
          for (auto [argument, wanted] : llvm::zip_equal(packed.getArguments(), type.getInputs()))
            argument.setType(wanted);
          symbols.insert(packed);
        }
        kernel = packed;
        dispatch.setKernelAttr(SymbolRefAttr::get(dispatch.getKernel().getRootReference(),
                                                  FlatSymbolRefAttr::get(kernel)));
      }
      used.insert(kernel);
    });
    for (auto kernel : llvm::to_vector(getKernelsModule(getOperation()).getOps<sw::KernelOp>()))
      if (!used.contains(kernel))
        kernel.erase();
  }
};
} // namespace
} // namespace stepwell
