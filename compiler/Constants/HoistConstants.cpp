// Does work on parameters once, when the module is loaded:
//   @f { add(%x, rsqrt(#sw.parameter<"", "variance">)) }
//   ->  @f { add(%x, #sw.initializer_result<0>) }  @sw.initializer { return rsqrt(...) }

#include "compiler/Constants/ConstantWork.h"
#include "compiler/Constants/Initializer.h"
#include "compiler/Constants/Passes.h"

namespace stepwell {
#define GEN_PASS_DEF_HOISTCONSTANTSPASS
#include "compiler/Constants/Passes.h.inc"

namespace {
struct HoistConstants : impl::HoistConstantsPassBase<HoistConstants> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    llvm::erase(functions, findInitializer(module));
    ConstantWork work(functions, ConstantWork::Kind::Late);
    if (work.getRoots().empty())
      return simplifyInitializer(module);

    func::FuncOp initializer = findOrCreateInitializer(module);
    Operation *terminator = initializer.front().getTerminator();
    Emitter b(initializer.getLoc(), terminator);
    Values copies = work.clone(b);
    SmallVector<ElementsAttr> names;
    for (Value copy : copies)
      names.push_back(sw::InitializerResultAttr::get(&getContext(),
                                                     cast<ShapedType>(copy.getType()),
                                                     terminator->getNumOperands() + names.size()));
    terminator->insertOperands(terminator->getNumOperands(), copies);
    work.replaceRoots(names);

    // The work may start from what the initializer itself returns.
    for (auto constant : initializer.getOps<sw::ConstantOp>())
      if (auto name = dyn_cast<sw::InitializerResultAttr>(constant.getValue()))
        constant.replaceAllUsesWith(terminator->getOperand(name.getIndex()));
    simplifyInitializer(module);
  }
};
} // namespace
} // namespace stepwell
