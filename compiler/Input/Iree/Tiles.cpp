#include "compiler/Input/Iree/Tiles.h"

#include "compiler/Input/Iree/IreeOps.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace stepwell::iree {

/// Empty unless `attribute` is an array whose elements are all `Element`s.
template <typename Element>
static SmallVector<Element> getList(Attribute attribute) {
  auto array = dyn_cast_if_present<ArrayAttr>(attribute);
  if (!array || !llvm::all_of(array, llvm::IsaPred<Element>))
    return {};
  return llvm::to_vector(array.getAsRange<Element>());
}

/// An entry of `user_indexing_maps`: a map, or maps to apply in turn. Null if it is neither.
static AffineMap composeMaps(Attribute entry) {
  if (auto single = dyn_cast<AffineMapAttr>(entry))
    return single.getValue();
  AffineMap composed;
  for (AffineMapAttr next : getList<AffineMapAttr>(entry)) {
    if (composed && next.getValue().getNumDims() != composed.getNumResults())
      return {};
    composed = composed ? next.getValue().compose(composed) : next.getValue();
  }
  return composed;
}

/// The target's tile, over the innermost m, n and k loops that index this operand.
static LogicalResult tileOperand(Emitter &b, EncodingAttr encoding, Tiling &tiling) {
  NamedAttrList fields(encoding.getFields());
  if (Attribute kind = fields.get("op_type"); kind && kind != b.getStringAttr("matmul"))
    return success();
  auto index = dyn_cast_if_present<IntegerAttr>(fields.get("operand_index"));
  SmallVector<TypeAttr> types = getList<TypeAttr>(fields.get("element_types"));
  auto maps =
      llvm::map_to_vector(getList<Attribute>(fields.get("user_indexing_maps")), composeMaps);
  if (!index || index.getValue().ugt(2) || types.size() != 3 || maps.size() != 3 ||
      llvm::is_contained(maps, AffineMap()) ||
      maps[index.getInt()].getNumResults() != tiling.order.size())
    return b.emitError("the encoding of a matmul's operand needs an operand_index of 0 to 2, three "
                       "element_types, and three user_indexing_maps that fit the tensor");
  int64_t operand = index.getInt();

  // With m, n and k as 0, 1 and 2: those that each operand has, and the operand that each is not
  // in.
  constexpr std::array<std::array<int64_t, 2>, 3> kRoles = {{{0, 2}, {1, 2}, {0, 1}}};
  constexpr std::array<int64_t, 3> kAbsentFrom = {1, 0, 2};
  // A broadcast operand has its role in the contraction all the same.
  auto unbroadcast = llvm::map_to_vector(
      getList<Attribute>(fields.get("user_indexing_maps")), [](Attribute entry) {
        return composeMaps(isa<ArrayAttr>(entry) ? cast<ArrayAttr>(entry)[0] : entry);
      });
  auto tile = sw::TileSizesOp::create(b, SmallVector<Type>(3, b.getIndexType()), types[0], types[1],
                                      types[2]);
  for (int64_t role : kRoles[operand]) {
    for (int64_t dimension : llvm::reverse(llvm::seq(std::ssize(tiling.order)))) {
      auto loop = dyn_cast<AffineDimExpr>(maps[operand].getResult(dimension));
      auto hasRole = [&](int64_t other) {
        return unbroadcast[other].isFunctionOfDim(loop.getPosition()) ==
               (other != kAbsentFrom[role]);
      };
      if (!loop || !llvm::all_of(llvm::seq<int64_t>(3), hasRole))
        continue;
      llvm::erase(tiling.order, dimension);
      tiling.order.push_back(dimension);
      tiling.tiles.emplace_back(dimension, Index(b, tile->getResult(role)));
      break;
    }
  }
  return success();
}

/// The tiles that IREE has resolved an encoding to, which the binding's other users rely on.
static LogicalResult tileAsResolved(Emitter &b, StringRef layout, Tiling &tiling) {
  StringRef text = layout.split("encoding_info").second.ltrim("= \t\r\n");
  if (text.empty())
    return success(!layout.contains("padding"));
  size_t length = 0;
  ScopedDiagnosticHandler mute(b.getContext(), [](Diagnostic &) { return success(); });
  auto info =
      dyn_cast_if_present<DictionaryAttr>(parseAttribute(text, b.getContext(), {}, &length));
  if (!info || info.contains("swizzle"))
    return failure();
  auto read = [&](StringRef key) {
    return llvm::map_to_vector(getList<IntegerAttr>(info.get(key)), [](IntegerAttr entry) {
      return static_cast<int64_t>(entry.getValue().getLimitedValue());
    });
  };
  SmallVector<int64_t> untiled = tiling.order;
  if (SmallVector<int64_t> order = read("outerDimsPerm"); !order.empty())
    tiling.order = order;
  SmallVector<int64_t> dimensions = read("innerDimsPos");
  SmallVector<int64_t> sizes = read("innerTileSizes");
  if (!std::ranges::is_permutation(tiling.order, untiled) || dimensions.size() != sizes.size())
    return failure();
  for (auto [dimension, size] : llvm::zip(dimensions, sizes)) {
    if (!llvm::is_contained(untiled, dimension) || size <= 0 || !llvm::isInt<32>(size))
      return failure();
    llvm::erase(untiled, dimension);
    tiling.tiles.emplace_back(dimension, size);
  }
  return success();
}

FailureOr<Tiling> Tiling::get(Emitter &b, RankedTensorType type) {
  Tiling tiling = {llvm::to_vector(llvm::seq(type.getRank())), {}};
  Attribute encoding = type.getEncoding();
  if (auto operand = dyn_cast_if_present<EncodingAttr>(encoding))
    return failed(tileOperand(b, operand, tiling)) ? FailureOr<Tiling>() : tiling;
  StringRef layout = getOpaqueText(encoding, "iree_encoding.layout");
  if (!encoding || isa<PackedStorageAttr>(encoding) ||
      !getOpaqueText(encoding, "iree_encoding.identity").empty() ||
      (!layout.empty() && succeeded(tileAsResolved(b, layout, tiling))))
    return tiling;
  return LogicalResult(b.emitError() << "a binding may be plain or in tiles, but the encoding of "
                                     << type << " is neither");
}

/// For each dimension, its number of tiles and the tile's size, or its own size alone.
SmallVector<Sizes> Tiling::split(ArrayRef<Index> sizes) const {
  auto groups = llvm::map_to_vector(sizes, [](Index size) { return Sizes{size}; });
  for (auto [dimension, tile] : tiles)
    groups[dimension] = {ceilDiv(sizes[dimension], tile), tile};
  return groups;
}

/// For each stored dimension, its place among those of `split`.
SmallVector<int64_t> Tiling::getPermutation() const {
  auto place = [&](int64_t dimension) {
    return dimension + llvm::count_if(tiles, [&](auto tile) { return tile.first < dimension; });
  };
  SmallVector<int64_t> permutation = llvm::map_to_vector(order, place);
  for (int64_t dimension : llvm::make_first_range(tiles))
    permutation.push_back(place(dimension) + 1);
  return permutation;
}

Sizes Tiling::getStoredSizes(ArrayRef<Index> sizes) const {
  return applyPermutation(flatten(split(sizes)), getPermutation());
}

static Value emitTranspose(Emitter &b, Value source, ArrayRef<Index> resultSizes,
                           ArrayRef<int64_t> permutation) {
  Value empty =
      tensor::EmptyOp::create(b, asOperands(b, resultSizes), getElementTypeOrSelf(source));
  return linalg::TransposeOp::create(b, source, empty, permutation)->getResult(0);
}

Value Tiling::pack(Emitter &b, Value plain, ArrayRef<Index> sizes) const {
  if (isPlain())
    return plain;
  SmallVector<Sizes> groups = split(sizes);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(plain)));
  Value padded = emitPad(b, plain, sizes, llvm::map_to_vector(groups, product), zero);
  return emitTranspose(b, emitExpand(b, padded, groups), getStoredSizes(sizes), getPermutation());
}

Value Tiling::unpack(Emitter &b, Value stored, ArrayRef<Index> sizes) const {
  if (isPlain())
    return stored;
  SmallVector<Sizes> groups = split(sizes);
  Value padded =
      emitTranspose(b, stored, flatten(groups), invertPermutationVector(getPermutation()));
  if (!tiles.empty())
    padded = tensor::CollapseShapeOp::create(b, padded, getReassociation(groups));
  return emitSlice(b, padded, Sizes(sizes.size(), 0), sizes);
}

} // namespace stepwell::iree
