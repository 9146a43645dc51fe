// Runs single passes, or whole phases, on MLIR text: `mlir-opt` with Stepwell's dialects and
// passes.

#include "compiler/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  stepwell::registerPasses();
  mlir::DialectRegistry registry;
  stepwell::registerDialects(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Stepwell's passes\n", registry));
}
