// Ops that have no rules in the interpreter, since their meaning is what a reader makes of them.

#include "compiler/Dialect/Sw.h"
#include "compiler/Input/ExpandTensorOps.h"
#include "compiler/Input/LinalgExt/Passes.h"
#include "compiler/Input/Tosa/Passes.h"
#include "compiler/PassList.h"
#include "simulator/Entry.h"
#include "simulator/Interpreter/Translator.h"

#include "mlir/IR/Verifier.h"

namespace stepwell::sim {

OwningOpRef<ModuleOp> convertForeignOps(ModuleOp module, std::string &readers) {
  bool hasTosa = false;
  bool hasLinalgExt = false;
  bool hasWinograd = false;
  module.walk([&](Operation *op) {
    StringRef dialect = op->getName().getDialectNamespace();
    hasTosa |= dialect == "tosa" || dialect == "quant";
    hasLinalgExt |= dialect == "iree_linalg_ext" && !op->hasTrait<OpTrait::IsTerminator>() &&
                    !Rules::get().byName.contains(op->getName().getStringRef());
    hasWinograd |= op->getName().getStringRef().starts_with("linalg.winograd_") &&
                   llvm::all_of(op->getOperandTypes(),
                                [](Type type) { return cast<ShapedType>(type).hasStaticShape(); });
  });
  if (!hasTosa && !hasLinalgExt && !hasWinograd)
    return nullptr;

  OwningOpRef<ModuleOp> copy = module.clone();
  PassList passes;
  if (hasTosa)
    addTosaConversion(passes);
  if (hasLinalgExt)
    addLinalgExtConversion(passes);
  PassManager pm(module.getContext());
  SmallVector<StringRef> names;
  for (NestedPass &pass : passes.take()) {
    names.push_back(pass.pass->getArgument());
    pass.moveTo(pm);
  }
  std::string error;
  ScopedDiagnosticHandler handler(module.getContext(), [&](Diagnostic &diagnostic) {
    if (error.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      error = describeLocation(diagnostic.getLocation()) + ": " + diagnostic.str();
    return success();
  });
  if (hasWinograd) {
    copy->walk(expandWinograd);
    names.push_back("upstream's Winograd decomposition");
  }
  if (failed(pm.run(*copy)))
    unsupported(error);
  readers = llvm::join(names, " and ");
  return copy;
}

} // namespace stepwell::sim
