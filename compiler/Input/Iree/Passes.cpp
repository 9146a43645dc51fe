#include "compiler/Input/Iree/Passes.h"

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Pipeline.h"

#include "mlir/Transforms/Passes.h"

namespace stepwell {

void registerIreeDialects(DialectRegistry &registry) { iree::registerDialects(registry); }

void addIreeConversion(PassList &pm) {
  pm.addPass(createDropHintsPass());
  pm.addPass(createUnwrapExecutablesPass());
  pm.addPass(createSymbolDCEPass());
  eachFunction(pm).addPass(createInlineWorkgroupsPass());
  eachFunction(pm).addPass(createConvertBufferAccessesPass());
  eachFunction(pm).addPass(createConvertVectorsPass());
  eachFunction(pm).addPass(createConvertDispatchesPass());
  pm.addPass(createDropEncodingsPass());
  eachFunction(pm).addPass(createConvertBufferViewsPass());
  pm.addPass(createConvertForeignOpsPass());
}

void addUntiling(PassList &functions) { functions.addPass(createUntilePass()); }

void addEncodingResolution(PassList &variants) {
  eachFunction(variants).addPass(createResolveTilesPass());
}

} // namespace stepwell
