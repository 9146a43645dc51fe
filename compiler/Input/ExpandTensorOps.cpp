// Rewrites the rarer ops on tensors as common ones, whose checks then serve for them:
//   tensor.reshape  ->  tensor.collapse_shape and tensor.expand_shape
//   tensor.gather   ->  a generic around tensor.extract
//   tensor.scatter  ->  a loop around tensor.insert_slice
//   bufferization.alloc_tensor  ->  tensor.empty

#include "compiler/Input/ExpandTensorOps.h"

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_EXPANDTENSOROPSPASS
#include "compiler/Input/Passes.h.inc"

static Value expandReshape(Emitter &b, tensor::ReshapeOp reshape) {
  auto allOf = [](Type type) -> SmallVector<ReassociationIndices> {
    int64_t rank = cast<ShapedType>(type).getRank();
    return SmallVector<ReassociationIndices>(rank == 0 ? 0 : 1,
                                             llvm::to_vector<2>(llvm::seq(rank)));
  };
  auto type = cast<RankedTensorType>(reshape.getType());
  auto retype = [&](Value value, ArrayRef<int64_t> shape) {
    return build::castTo(b, value, type.clone(shape));
  };
  Value flat = reshape.getSource();
  if (allOf(flat.getType()).empty())
    flat = tensor::ExpandShapeOp::create(b, type.clone({1}), flat, allOf(flat.getType()));
  flat = tensor::CollapseShapeOp::create(b, flat, allOf(flat.getType()));
  flat = retype(flat, ShapedType::kDynamic);
  if (type.getRank() == 0)
    return tensor::CollapseShapeOp::create(b, type, retype(flat, 1), allOf(type));

  SmallVector<OpFoldResult> sizes;
  for (int64_t i : llvm::seq(type.getRank()))
    sizes.push_back(
        build::asIndex(b, tensor::ExtractOp::create(b, reshape.getShape(), Index(i).get(b))));
  Value expanded = tensor::ExpandShapeOp::create(
      b, type.clone(SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic)), flat, allOf(type),
      sizes);
  return retype(expanded, type.getShape());
}

static Value expandGather(Emitter &b, tensor::GatherOp gather) {
  ArrayRef<int64_t> gathered = gather.getGatherDims();
  int64_t rank = gather.getResultType().getRank();
  int64_t sourceRank = gather.getSourceType().getRank();
  SmallVector<Index> sizes = sizesOf(b, gather.getIndices());
  sizes.pop_back();
  int64_t batches = std::ssize(sizes);
  bool keepsRank = rank == batches + sourceRank;
  // The loop that runs along each dimension of the source.
  SmallVector<size_t> loops;
  for (int64_t i : llvm::seq(sourceRank)) {
    loops.push_back(sizes.size());
    if (!llvm::is_contained(gathered, i))
      sizes.push_back(sizeOf(b, gather.getSource(), i));
    else if (keepsRank)
      sizes.push_back(1);
  }

  AffineMap identity = b.getMultiDimIdentityMap(rank);
  SmallVector<AffineMap> maps;
  for (int64_t coordinate : llvm::seq(std::ssize(gathered)))
    maps.push_back(identity.getSliceMap(0, batches)
                       .insertResult(b.getAffineConstantExpr(coordinate), batches));
  maps.push_back(identity);
  auto read = [&](ValueRange coordinates) -> Values {
    Values indices;
    auto next = coordinates.begin();
    for (int64_t i : llvm::seq(sourceRank))
      indices.push_back(llvm::is_contained(gathered, i) ? build::asIndex(b, *next++)
                                                        : linalg::IndexOp::create(b, loops[i]));
    return {tensor::ExtractOp::create(b, gather.getSource(), indices)};
  };
  Value empty = build::empty(b, sizes, gather.getResultType().getElementType());
  Value result =
      build::generic(b, Values(gathered.size(), gather.getIndices()), empty, maps, read)[0];
  return build::castTo(b, result, gather.getType());
}

static Value expandScatter(Emitter &b, tensor::ScatterOp scatter) {
  ArrayRef<int64_t> scattered = scatter.getScatterDims();
  int64_t batches = scatter.getIndicesType().getRank() - 1;
  SmallVector<build::Range> ranges;
  for (int64_t i : llvm::seq(batches)) {
    Index count = sizeOf(b, scatter.getIndices(), i);
    Index given = sizeOf(b, scatter.getSource(), i);
    sw::AssertOp::create(b, equal(count, given).get(b),
                         "tensor.scatter: there are {} indices for {} slices",
                         {count.get(b), given.get(b)});
    ranges.push_back({0, count});
  }
  auto ones = [&](size_t count) { return SmallVector<OpFoldResult>(count, b.getIndexAttr(1)); };
  auto write = [&](ValueRange batch, ValueRange into) -> Values {
    RankedTensorType type = scatter.getSourceType();
    SmallVector<OpFoldResult> offsets(batch.begin(), batch.end());
    offsets.resize(type.getRank(), b.getIndexAttr(0));
    SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), scatter.getSource());
    llvm::copy(ones(batches), sizes.begin());
    Value slice =
        tensor::ExtractSliceOp::create(b, type.clone(type.getShape().drop_front(batches)),
                                       scatter.getSource(), offsets, sizes, ones(sizes.size()));
    sizes = tensor::getMixedSizes(b, b.getLoc(), scatter.getDest());
    offsets.assign(sizes.size(), b.getIndexAttr(0));
    for (auto [coordinate, dimension] : llvm::enumerate(scattered)) {
      Values at(batch);
      at.push_back(Index(coordinate).get(b));
      offsets[dimension] =
          build::asIndex(b, tensor::ExtractOp::create(b, scatter.getIndices(), at));
      sizes[dimension] = b.getIndexAttr(1);
    }
    return {tensor::InsertSliceOp::create(b, slice, into[0], offsets, sizes, ones(sizes.size()))};
  };
  return build::loopNest(b, ranges, scatter.getDest(), write).front();
}

/// Its elements are scattered into zeros, so that a large one stays small.
static Value expandSparse(Emitter &b, SparseElementsAttr sparse) {
  auto type = cast<RankedTensorType>(sparse.getType());
  Value result = arith::ConstantOp::create(b, b.getZeroAttr(type));
  auto coordinate = sparse.getIndices().value_begin<int64_t>();
  for (Attribute element : sparse.getValues().getValues<Attribute>()) {
    Values indices(type.getRank());
    for (Value &index : indices)
      index = Index(*coordinate++).get(b);
    result = tensor::InsertOp::create(b, arith::ConstantOp::create(b, cast<TypedAttr>(element)),
                                      result, indices);
  }
  return result;
}

static std::optional<Values> expand(Emitter &b, Operation *op) {
  return TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](tensor::ReshapeOp reshape) { return Values{expandReshape(b, reshape)}; })
      .Case([&](tensor::GatherOp gather) { return Values{expandGather(b, gather)}; })
      .Case([&](tensor::ScatterOp scatter) { return Values{expandScatter(b, scatter)}; })
      .Case([&](tensor::RankOp rank) {
        return Values{Index(rank.getTensor().getType().getRank()).get(b)};
      })
      .Case([&](ub::PoisonOp poison) { return Values{build::placeholder(b, poison.getType())}; })
      .Case([&](arith::ConstantOp constant) -> std::optional<Values> {
        auto sparse = dyn_cast<SparseElementsAttr>(constant.getValue());
        if (!sparse || !sparse.getElementType().isSignlessIntOrIndexOrFloat())
          return std::nullopt;
        return Values{expandSparse(b, sparse)};
      })
      .Case([&](bufferization::AllocTensorOp allocate) {
        if (allocate.getCopy())
          return Values{allocate.getCopy()};
        return Values{tensor::EmptyOp::create(b, allocate.getType(), allocate.getDynamicSizes())};
      })
      .Case([&](bufferization::MaterializeInDestinationOp copy) {
        return Values(linalg::CopyOp::create(b, copy.getSource(), copy.getDest()).getResults());
      })
      .Case([&](bufferization::DeallocTensorOp) { return Values(); })
      .Default(std::nullopt);
}

void expandWinograd(Operation *op) {
  IRRewriter rewriter(op);
  if (auto filter = dyn_cast<linalg::WinogradFilterTransformOp>(op))
    std::ignore = linalg::decomposeWinogradFilterTransformOp(rewriter, filter);
  else if (auto input = dyn_cast<linalg::WinogradInputTransformOp>(op))
    std::ignore = linalg::decomposeWinogradInputTransformOp(rewriter, input);
  else if (auto output = dyn_cast<linalg::WinogradOutputTransformOp>(op))
    std::ignore = linalg::decomposeWinogradOutputTransformOp(rewriter, output);
}

namespace {
struct ExpandTensorOps : impl::ExpandTensorOpsPassBase<ExpandTensorOps> {
  void runOnOperation() override {
    getOperation().walk(expandWinograd);
    build::replaceOps(getOperation(), expand);
  }
};
} // namespace
} // namespace stepwell
