#include "compiler/Dialect/Gpu.h"

using namespace stepwell;
using namespace stepwell::sw;

#define GET_OP_CLASSES
#include "compiler/Dialect/GpuOps.cpp.inc"

LogicalResult CopyTileOp::verify() {
  return getSizes().size() == 3 ? success() : emitOpError("needs a batch, a row and a column");
}

void SwDialect::registerGpuOps() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/GpuOps.cpp.inc"
      >();
}
