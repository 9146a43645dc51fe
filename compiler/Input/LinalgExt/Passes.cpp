#include "compiler/Input/LinalgExt/Passes.h"

#include "compiler/Input/LinalgExt/Ops.h"

namespace stepwell {

void registerLinalgExtDialects(DialectRegistry &registry) {
  registry.insert<linalg_ext::LinalgExtDialect>();
}

void addLinalgExtConversion(PassList &pm) { pm.addPass(createConvertLinalgExtPass()); }

} // namespace stepwell
