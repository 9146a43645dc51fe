// Gives a kernel's bf16 the type i16, once nothing but `sw.mma` computes with it:
//   vector.maskedload ... : vector<8xbf16>   ->   vector.maskedload ... : vector<8xi16>
// For x86, LLVM widens a bf16 that it only moves, and then calls a routine to round it again.

#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Narrow/Retype.h"

namespace stepwell {
#define GEN_PASS_DEF_HIDEBF16PASS
#include "compiler/Narrow/Passes.h.inc"

namespace {
struct HideBf16 : impl::HideBf16PassBase<HideBf16> {
  void runOnOperation() override {
    SmallVector<OpOperand *> factors;
    getOperation().walk([&](sw::MmaOp mma) {
      for (OpOperand *factor : {&mma.getLhsMutable(), &mma.getRhsMutable()})
        if (getElementTypeOrSelf(factor->get()).isBF16())
          factors.push_back(factor);
    });
    replaceTypes(getOperation(), [](Type type) {
      return type.isBF16() ? IntegerType::get(type.getContext(), 16) : type;
    });
    for (OpOperand *factor : factors) {
      Emitter b(factor->getOwner()->getLoc(), factor->getOwner());
      factor->set(Bits(b, factor->get()).as(b.getBF16Type()));
    }
  }
};
} // namespace

} // namespace stepwell
