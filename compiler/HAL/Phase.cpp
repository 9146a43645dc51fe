#include "compiler/HAL/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Pipeline.h"

namespace stepwell {

/// Takes host code on buffers; leaves each variant as one LLVM module and its data.
void addHal(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &variants = eachVariant(pm);
  variants.addPass(createLayOutDataPass());
  addHostEmulation(variants);
  variants.addPass(createLowerHostPass());
  variants.addPass(createLinkVariantPass());
}

} // namespace stepwell
