#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

SmallVector<AffineMap> AttentionOp::getIndexingMapsArray() {
  return llvm::to_vector(getIndexingMaps().getAsValueRange<AffineMapAttr>());
}

unsigned AttentionOp::getNumLoops() { return getIndexingMapsArray().front().getNumDims(); }

static std::optional<AttentionOp::Role> findRole(AttentionOp op, ArrayRef<AffineMap> maps,
                                                 unsigned loop) {
  using enum AttentionOp::Role;
  auto indexes = [&](AffineMap map) { return map.isFunctionOfDim(loop); };
  bool inQuery = indexes(maps[AttentionOp::kQuery]);
  bool inKey = indexes(maps[AttentionOp::kKey]);
  bool inValue = indexes(maps[AttentionOp::kValue]);
  bool inMask = op.getMask() && indexes(maps[AttentionOp::kMask]);
  bool inResult = indexes(maps[op.getOutputNumber()]);
  ArrayRef<AffineMap> statistics = maps.drop_front(op.getOutputNumber() + 1);
  if (inResult && inValue && !inQuery && !inKey && !inMask && llvm::none_of(statistics, indexes))
    return Column;
  if (llvm::any_of(statistics, [&](AffineMap map) { return indexes(map) != inResult; }))
    return std::nullopt;
  if (inResult)
    return inKey || inValue ? Batch : Row;
  if (inQuery)
    return inValue || inMask ? std::nullopt : std::optional(Depth);
  return inKey || inValue || inMask ? std::optional(Key) : std::nullopt;
}

std::optional<SmallVector<AttentionOp::Role>> AttentionOp::findRoles(ArrayRef<AffineMap> maps) {
  SmallVector<Role> roles;
  for (unsigned loop : llvm::seq(maps.front().getNumDims())) {
    std::optional<Role> role = findRole(*this, maps, loop);
    if (!role)
      return std::nullopt;
    roles.push_back(*role);
  }
  return roles;
}

SmallVector<AttentionOp::Role> AttentionOp::getRoles() {
  return *findRoles(getIndexingMapsArray());
}

std::pair<Value, unsigned> AttentionOp::getLoopSource(unsigned loop) {
  std::pair<Value, unsigned> source;
  for (auto [operand, map] : llvm::zip_equal(getOperands(), getIndexingMapsArray())) {
    std::optional<unsigned> dimension = map.getResultPosition(getAffineDimExpr(loop, getContext()));
    if (dimension && !cast<ShapedType>(operand.getType()).isDynamicDim(*dimension))
      return {operand, *dimension};
    if (dimension && !source.first)
      source = {operand, *dimension};
  }
  return source;
}

SmallVector<int64_t> AttentionOp::getStaticLoopRanges() {
  return llvm::map_to_vector(llvm::seq(getNumLoops()), [&](unsigned loop) {
    auto [operand, dimension] = getLoopSource(loop);
    return cast<ShapedType>(operand.getType()).getDimSize(dimension);
  });
}

FloatType AttentionOp::getArithmeticType() {
  Builder b(getContext());
  bool isDouble = llvm::any_of(
      getOperands(), [](Value operand) { return getElementTypeOrSelf(operand.getType()).isF64(); });
  return isDouble ? b.getF64Type() : b.getF32Type();
}

static LogicalResult verifyRegion(AttentionOp op) {
  if (op.getRegion().empty())
    return success();
  Block &body = op.getRegion().front();
  TypeRange types = body.getArgumentTypes();
  if (types.empty() || !isa<FloatType>(types.front()) || body.empty() ||
      !isa<ScoreOp>(body.back()) || (types.size() != 1 && types.size() != 1 + op.getNumLoops()) ||
      !llvm::all_of(types.drop_front(), llvm::IsaPred<IndexType>))
    return op.emitError("the region of an attention takes a score and gives one, both floats");
  return success();
}

// The messages do not name the op, since they also speak of the foreign ops that it comes from.
LogicalResult AttentionOp::verify() {
  if (getDestinations().size() != 1 && !isOnline())
    return emitError("attention has one destination, or three if it is online");
  SmallVector<AffineMap> maps = getIndexingMapsArray();
  if (maps.size() != getNumOperands())
    return emitError() << "attention needs an indexing map for each of its " << getNumOperands()
                       << " operands, but has " << maps.size();
  for (auto [i, operand, map] : llvm::enumerate(getOperands(), maps)) {
    auto type = dyn_cast<ShapedType>(operand.getType());
    if (!map.isProjectedPermutation() || map.getNumDims() != getNumLoops() ||
        map.getNumResults() != (type ? type.getRank() : 0))
      return emitError() << "indexing map " << i << " of an attention must have " << getNumLoops()
                         << " loops, and pick a different one for each dimension of "
                         << operand.getType();
  }
  for (unsigned loop : llvm::seq(getNumLoops()))
    if (!findRole(*this, maps, loop))
      return emitError() << "by the operands that it indexes, loop d" << loop << " of an attention "
                         << "is none of a batch, a row, a column, a key or the depth";

  SmallVector<int64_t> sizes = getStaticLoopRanges();
  for (auto [i, operand, map] : llvm::enumerate(getOperands(), maps))
    for (unsigned dimension : llvm::seq(map.getNumResults())) {
      int64_t size = cast<ShapedType>(operand.getType()).getDimSize(dimension);
      unsigned loop = map.getDimPosition(dimension);
      if (ShapedType::isStatic(size) && size != sizes[loop])
        return emitError() << "sizes disagree: loop d" << loop << " of an attention has "
                           << sizes[loop] << ", but dimension " << dimension << " of operand " << i
                           << " (" << operand.getType() << ") is " << size;
    }
  return verifyRegion(*this);
}
