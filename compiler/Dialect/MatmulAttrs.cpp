#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult PackedAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, ArrayRef<int64_t> wide,
                                 ArrayRef<int64_t> depth, int64_t tile, int64_t group) {
  if (tile < 1 || group < 1 || llvm::any_of(shape, [](int64_t size) { return size < 1; }))
    return emitError() << "the sizes, the tile and the group must be positive";
  llvm::SmallDenseSet<int64_t> seen;
  for (int64_t dimension : llvm::concat<const int64_t>(wide, depth))
    if (dimension < 0 || dimension >= std::ssize(shape) || !seen.insert(dimension).second)
      return emitError() << "dimension " << dimension << " is out of range or listed twice";
  return success();
}

SmallVector<int64_t> PackedAttr::getOuter() const {
  return llvm::filter_to_vector(llvm::seq<int64_t>(getShape().size()), [&](int64_t dimension) {
    return !llvm::is_contained(getWide(), dimension) && !llvm::is_contained(getDepth(), dimension);
  });
}

int64_t PackedAttr::getSize(ArrayRef<int64_t> dimensions) const {
  int64_t size = 1;
  for (int64_t dimension : dimensions)
    size *= getShape()[dimension];
  return size;
}

int64_t PackedAttr::getPanelSize() const {
  return getTile() * llvm::alignTo(getSize(getDepth()), getGroup());
}

int64_t PackedAttr::getMatrixSize() const {
  return getPanelSize() * llvm::divideCeil(getSize(getWide()), getTile());
}

int64_t PackedAttr::getStorageSize() const { return getMatrixSize() * getSize(getOuter()); }

AffineMap PackedAttr::getAffineMap() const {
  auto flatten = [&](ArrayRef<int64_t> dimensions) {
    AffineExpr flat = getAffineConstantExpr(0, getContext());
    for (int64_t dimension : dimensions)
      flat = flat * getShape()[dimension] + getAffineDimExpr(dimension, getContext());
    return flat;
  };
  AffineExpr w = flatten(getWide());
  AffineExpr k = flatten(getDepth());
  AffineExpr offset =
      flatten(getOuter()) * getMatrixSize() + w.floorDiv(getTile()) * getPanelSize() +
      (k.floorDiv(getGroup()) * getTile() + w % getTile()) * getGroup() + k % getGroup();
  return AffineMap::get(getShape().size(), 0, offset);
}

LogicalResult MatmulScheduleAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                         ArrayRef<int64_t> m, ArrayRef<int64_t> n,
                                         ArrayRef<int64_t> k, bool swapped, StringRef instruction,
                                         ArrayRef<int64_t> tile, int64_t mostRowsInPlace,
                                         StringRef inPlaceInstruction,
                                         ArrayRef<int64_t> inPlaceTile) {
  constexpr int64_t kLargestSide = 32;
  for (ArrayRef<int64_t> sides : {tile, inPlaceTile})
    if (sides.size() != 2 || llvm::min_element(sides)[0] < 1 ||
        llvm::max_element(sides)[0] > kLargestSide)
      return emitError() << "a register tile is [rows, vectors], each from 1 to " << kLargestSide;
  return success();
}
