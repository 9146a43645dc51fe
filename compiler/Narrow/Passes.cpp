#include "compiler/Narrow/Passes.h"

#include "compiler/Pipeline.h"

namespace stepwell {

void addTypeLegalization(PassList &pm) {
  pm.addPass(createLowerComplexPass());
  pm.addPass(createMakeSignlessPass());
  // Last, since it brings back ui1.
  pm.addPass(createExpandBitcastsPass());
}

static void addEmulation(PassList &pm) {
  pm.addPass(createEmulateFloatsPass());
  // After floats, so that it sees how wide the elements that it unpacks will become.
  pm.addPass(createEmulateMemoryPass());
  pm.addPass(createSplitWideScalarsPass());
}

void addKernelEmulation(PassList &pm) {
  addEmulation(pm);
  pm.addPass(createHideBf16Pass());
}

void addHostEmulation(PassList &pm) { addEmulation(eachFunction(pm)); }

} // namespace stepwell
