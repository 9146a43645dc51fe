#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult BitcastOp::verify() {
  if (getSizes().size() != getType().getNumDynamicDims())
    return emitOpError("needs an operand for each dynamic size");
  return success();
}

static LogicalResult forwardSize(tensor::DimOp dim, PatternRewriter &rewriter) {
  auto bitcast = dim.getSource().getDefiningOp<BitcastOp>();
  std::optional<int64_t> index = dim.getConstantIndex();
  if (!bitcast || !index || *index < 0 || *index >= bitcast.getType().getRank() ||
      !bitcast.getType().isDynamicDim(*index))
    return failure();
  rewriter.replaceOp(dim, bitcast.getSizes()[bitcast.getType().getDynamicDimIndex(*index)]);
  return success();
}

static LogicalResult skipBitcasts(BitcastOp op, PatternRewriter &rewriter) {
  if (op.getSizes().empty() && op.getSource().getType() == op.getType()) {
    rewriter.replaceOp(op, op.getSource());
    return success();
  }
  auto earlier = op.getSource().getDefiningOp<BitcastOp>();
  if (earlier)
    rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().assign(earlier.getSource()); });
  return success(earlier != nullptr);
}

void BitcastOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(forwardSize).add(skipBitcasts);
}
