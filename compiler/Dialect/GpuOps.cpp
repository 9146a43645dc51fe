#include "compiler/Dialect/Gpu.h"

using namespace stepwell;
using namespace stepwell::sw;

#define GET_OP_CLASSES
#include "compiler/Dialect/GpuOps.cpp.inc"

LogicalResult CopyTileOp::verify() {
  return getSizes().size() == 3 ? success() : emitOpError("needs a batch, a row and a column");
}

LogicalResult MmaAsyncOp::verify() {
  bool isTile = isa<MemRefType>(getLhs().getType());
  if (isTile != static_cast<bool>(getLhsIndex()) || (!isTile && getLhsPitch()))
    return emitOpError("needs an index for an lhs in shared memory, and takes neither that nor a "
                       "pitch for one in registers");
  return success();
}

void SwDialect::registerGpuOps() {
  addOperations<
#define GET_OP_LIST
#include "compiler/Dialect/GpuOps.cpp.inc"
      >();
}
