#include "compiler/Input/Iree/Passes.h"

#include "compiler/Input/Iree/IreeOps.h"

namespace stepwell {

void registerIreeDialects(DialectRegistry &registry) {
  registry.insert<iree::CheckDialect, iree::FlowDialect, iree::UtilDialect>();
}

void addIreeConversion(OpPassManager &pm) { pm.addPass(createConvertForeignOpsPass()); }

void addEncodingResolution(OpPassManager &pm) {}

} // namespace stepwell
