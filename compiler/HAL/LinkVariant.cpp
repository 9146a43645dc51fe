// Makes a variant one module, as its shared object will be, with the two arrays that the runtime
// looks up in it: the exported functions and the kernels.

#include "compiler/Dialect/Index.h"
#include "compiler/HAL/KernelTable.h"
#include "compiler/HAL/Passes.h"
#include "runtime/Abi.h"

namespace stepwell {
#define GEN_PASS_DEF_LINKVARIANTPASS
#include "compiler/HAL/Passes.h.inc"

static void createTable(ModuleOp variant, StringRef name, ArrayRef<LLVM::LLVMFuncOp> functions) {
  Emitter b = Emitter::atBlockEnd(variant.getLoc(), variant.getBody());
  // One null past the end, so that an empty table still has an address.
  auto type = LLVM::LLVMArrayType::get(b.getType<LLVM::LLVMPointerType>(), functions.size() + 1);
  auto table = LLVM::GlobalOp::create(b, type, /*isConstant=*/true, LLVM::Linkage::External, name,
                                      Attribute());
  b.createBlock(&table.getInitializerRegion());
  Value entries = LLVM::ZeroOp::create(b, type);
  for (auto [i, function] : llvm::enumerate(functions))
    entries = LLVM::InsertValueOp::create(b, entries, LLVM::AddressOfOp::create(b, function),
                                          ArrayRef<int64_t>(static_cast<int64_t>(i)));
  LLVM::ReturnOp::create(b, entries);
}

namespace {
struct LinkVariant : impl::LinkVariantPassBase<LinkVariant> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    createTable(variant, abi::kKernelsSymbol, getKernelTable(variant));
    createTable(variant, abi::kFunctionsSymbol,
                llvm::filter_to_vector(variant.getOps<LLVM::LLVMFuncOp>(), [](Operation *function) {
                  return function->hasAttr(sw::SwDialect::kSignatureAttr);
                }));

    // A name on both sides is a string or a declaration from libm, and the same in each.
    ModuleOp kernels = getKernelsModule(variant);
    SymbolTable symbols(variant);
    for (Operation &op : llvm::make_early_inc_range(*kernels.getBody()))
      if (!symbols.lookup(SymbolTable::getSymbolName(&op)))
        op.moveBefore(kernels);
    kernels.erase();
  }
};
} // namespace
} // namespace stepwell
