#include "compiler/Dialect/Npu.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult DesignOp::verify() {
  if (!llvm::hasSingleElement(*getBody()) ||
      getBody()->front().getName().getStringRef() != "aie.device")
    return emitOpError("must hold one 'aie.device'");
  return success();
}

#define GET_OP_CLASSES
#include "compiler/Dialect/NpuOps.cpp.inc"

void sw::registerNpuOps(SwDialect &dialect) {
  RegisteredOperationName::insert<DesignOp>(dialect);
  RegisteredOperationName::insert<RunDesignOp>(dialect);
}
