// Lets a kernel read a constant in the order that it would otherwise pack it into on every call:
//   sw.dispatch @k ins(%x, arith.constant : tensor<64x32xf32>)
//   ->  sw.dispatch @k_packed ins(%x, sw.constant -> tensor<64x32xf32, #sw.packed<...>>)
// A kernel that only looks elements up in such a constant, as a tied embedding does, reads the
// packed one too, so that a module holds it once.

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Schedule/CpuLoops.h"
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

/// The type that some data has been packed as.
using PackedTypes = DenseMap<Attribute, RankedTensorType>;

static void replace(OpOperand &operand, RankedTensorType type, ElementsAttr value) {
  OpBuilder builder(operand.getOwner());
  operand.set(sw::ConstantOp::create(builder, operand.get().getLoc(), type, value));
}

/// Replaces the constants that `kernel` would like packed.
static void packInputs(sw::DispatchOp dispatch, sw::KernelOp kernel, PackedTypes &packed) {
  auto schedule = dyn_cast<sw::MatmulScheduleAttr>(kernel.getScheduleAttr());
  if (!schedule)
    return;
  Contraction contraction = *Contraction::match(getMainOp(kernel));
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
    packed[value] = cast<RankedTensorType>(argument.getType()).cloneWithEncoding(packing);
    replace(operand, packed[value], value);
  }
}

static void shareTables(sw::DispatchOp dispatch, sw::KernelOp kernel, const PackedTypes &packed) {
  // Packed, the elements of a row lie apart. A smaller table is not worth that.
  constexpr int64_t kFewestElements = 1 << 18;
  if (!isa<sw::LoopScheduleAttr>(kernel.getScheduleAttr()))
    return;
  for (auto [operand, argument] : llvm::zip(dispatch->getOpOperands(), kernel.getArguments())) {
    ElementsAttr value = isOnlyLookedUp(argument) ? findData(operand.get()) : nullptr;
    RankedTensorType type = packed.lookup(value);
    if (type && type.dropEncoding() == argument.getType() &&
        type.getNumElements() >= kFewestElements)
      replace(operand, type, value);
  }
}

namespace {
struct PackConstants : impl::PackConstantsPassBase<PackConstants> {
  void runOnOperation() override {
    SymbolTable symbols(getKernelsModule(getOperation()));
    auto getKernel = [&](sw::DispatchOp dispatch) {
      return symbols.lookup<sw::KernelOp>(dispatch.getKernel().getLeafReference());
    };
    PackedTypes types;
    getOperation().walk([&](sw::DispatchOp op) { packInputs(op, getKernel(op), types); });
    getOperation().walk([&](sw::DispatchOp op) { shareTables(op, getKernel(op), types); });

    // Dispatches share kernels, and may differ in which inputs are constant.
    DenseMap<std::pair<Operation *, Type>, sw::KernelOp> packedKernels;
    DenseSet<Operation *> used;
    getOperation().walk([&](sw::DispatchOp dispatch) {
      sw::KernelOp kernel = getKernel(dispatch);
      if (llvm::count_if(dispatch.getArguments().getTypes(), getPacking) >
          llvm::count_if(kernel.getArgumentTypes(), getPacking)) {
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
