// Both kinds of attention become `sw.attention`. Older programs leave parts out: the region, the
// map of the scale, all the maps, and at first the scale itself.

#include "compiler/Input/LinalgExt/Conversion.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell::linalg_ext {

using Ours = sw::AttentionOp;

/// For tensors of [batches..., rows, columns]. The scale's map is left out.
static SmallVector<AffineMap> getUsualMaps(Conversion &c, bool isOnline) {
  int64_t batches = std::max<int64_t>(getType(c.inputs[Ours::kQuery]).getRank() - 2, 0);
  auto get = [&](ArrayRef<int64_t> last) {
    auto loops = llvm::to_vector(llvm::seq<unsigned>(batches));
    for (int64_t loop : last)
      loops.push_back(batches + loop);
    return AffineMap::getMultiDimMapWithTargets(batches + 4, loops, c.b.getContext());
  };
  enum { Row, Depth, Key, Column };
  auto isTransposed = c.op->getAttrOfType<BoolAttr>("transpose_v");
  SmallVector<AffineMap> maps = {get({Row, Depth}), get({Key, Depth}),
                                 isTransposed && isTransposed.getValue() ? get({Column, Key})
                                                                         : get({Key, Column})};
  if (c.inputs.size() > Ours::kMask)
    maps.push_back(get({Row, Key}));
  maps.push_back(get({Row, Column}));
  maps.append(isOnline ? 2 : 0, get({Row}));
  return maps;
}

static LogicalResult moveRegion(Conversion &c, Ours attention) {
  if (!c.body)
    return success();
  Block &body = *c.body;
  Type score = body.getNumArguments() > 0 && isa<FloatType>(body.getArgument(0).getType())
                   ? body.getArgument(0).getType()
                   : c.b.getF32Type();
  if (failed(c.expectRegion(score, score)))
    return failure();
  // One that does nothing must not round the score to its type either.
  if (llvm::hasSingleElement(body) && body.back().getOperand(0) == body.getArgument(0))
    return success();

  WalkResult walk = body.walk([&](IndexOp index) -> WalkResult {
    if (index.getDim() >= attention.getNumLoops())
      return index.emitOpError() << "names a loop that its attention does not have";
    while (body.getNumArguments() <= attention.getNumLoops())
      body.addArgument(c.b.getIndexType(), c.b.getLoc());
    index.replaceAllUsesWith(body.getArgument(1 + index.getDim()));
    index.erase();
    return success();
  });
  Operation *yield = &body.back();
  Emitter end(yield->getLoc(), yield);
  sw::ScoreOp::create(end, yield->getOperand(0));
  yield->erase();
  attention.getRegion().takeBody(*body.getParent());
  return failure(walk.wasInterrupted());
}

/// A mask of wider integers is open where it is not zero.
static Value toBooleans(Conversion &c, Value mask) {
  Type element = getType(mask).getElementType();
  if (isa<FloatType>(element) || element.isInteger(1))
    return mask;
  Value empty = build::empty(c.b, sizesOf(c.b, mask), c.b.getI1Type());
  return c.map(mask, empty, [&](ArrayRef<Value>, ValueRange elements) -> Values {
    Value zero = arith::ConstantIntOp::create(c.b, element, 0);
    return {arith::CmpIOp::create(c.b, arith::CmpIPredicate::ne, elements[0], zero)};
  })[0];
}

FailureOr<Values> convertAttention(Conversion &c, bool isOnline) {
  Value scale;
  if (c.inputs.size() > Ours::kScale) {
    scale = c.inputs[Ours::kScale];
    c.inputs.erase(&c.inputs[Ours::kScale]);
  } else {
    scale = arith::ConstantOp::create(c.b, c.b.getF32FloatAttr(1));
  }
  if (!isa<FloatType>(scale.getType()))
    return c.op->emitOpError() << "takes a float as its scale, not " << scale.getType();
  if (failed(c.expectTensors(3, 4, isOnline ? 3 : 1)))
    return failure();
  c.inputs.insert(c.inputs.begin() + Ours::kScale, scale);
  for (auto [i, operand] : llvm::enumerate(llvm::concat<Value>(c.inputs, c.outputs))) {
    Type element = getElementTypeOrSelf(operand);
    bool isMask = i == Ours::kMask && i < c.inputs.size();
    if (!isa<FloatType>(element) && !(isMask && element.isSignlessInteger()))
      return c.op->emitOpError() << "takes floats, or integers as a mask, not "
                                 << operand.getType();
  }

  auto given = c.op->getAttrOfType<ArrayAttr>("indexing_maps");
  SmallVector<AffineMap> maps =
      given ? llvm::to_vector(given.getAsValueRange<AffineMapAttr>()) : getUsualMaps(c, isOnline);
  if (maps.size() + 1 == c.inputs.size() + c.outputs.size() && maps[Ours::kScale].getNumResults())
    maps.insert(maps.begin() + Ours::kScale,
                AffineMap::get(maps[0].getNumDims(), 0, c.b.getContext()));
  Value mask = c.inputs.size() > Ours::kMask ? toBooleans(c, c.inputs[Ours::kMask]) : Value();
  auto attention =
      Ours::create(c.b, c.op->getResultTypes(), c.inputs[Ours::kQuery], c.inputs[Ours::kKey],
                   c.inputs[Ours::kValue], scale, mask, c.outputs, c.b.getAffineMapArrayAttr(maps));
  if (failed(attention.verify()) || failed(moveRegion(c, attention)))
    return failure();
  return Values(attention.getResults());
}

} // namespace stepwell::linalg_ext
