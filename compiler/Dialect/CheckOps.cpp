#include "compiler/Dialect/Sw.h"

#include "mlir/IR/Matchers.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult ExpectOp::verify() {
  auto actual = cast<ShapedType>(getActual().getType());
  auto expected = cast<ShapedType>(getExpected().getType());
  if (actual.getElementType() != expected.getElementType() ||
      actual.getRank() != expected.getRank())
    return emitOpError() << "cannot compare " << actual << " with " << expected;
  return success();
}
