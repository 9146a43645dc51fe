// Takes a dispatch that IREE has already vectorized back to tensors, for flow to schedule afresh:
//   vector.transfer_read %t[%i] : tensor<256xf32>, vector<64xf32>  ->  extract_slice %t[%i][64]
//   vector.contract                                                ->  linalg.contract

#include "compiler/Input/Iree/Accesses.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTVECTORSPASS
#include "compiler/Input/Iree/Passes.h.inc"

using iree::Sizes;

static Type getTensorType(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? RankedTensorType::get(vector.getShape(), vector.getElementType()) : type;
}

/// Vectors and tensors meet through these casts until every type has changed.
static Value bridge(Emitter &b, Value value, Type type) {
  return value.getType() == type ? value
                                 : UnrealizedConversionCastOp::create(b, type, value).getResult(0);
}

static Sizes getShape(Value value) { return Sizes(cast<ShapedType>(value.getType()).getShape()); }

/// A scalar becomes a tensor of rank 0.
static Value asTensor(Emitter &b, Value value) {
  if (!isa<ShapedType>(value.getType()))
    return tensor::FromElementsOp::create(b, RankedTensorType::get({}, value.getType()), value);
  return bridge(b, value, getTensorType(value.getType()));
}

/// A tensor of these sizes whose element at each position is `source`'s at `map` of it.
static Value rearrange(Emitter &b, Value source, AffineMap map, ArrayRef<Index> sizes) {
  if (map.isIdentity())
    return source;
  Value empty = build::empty(b, sizes, getElementTypeOrSelf(source));
  return build::generic(b, source, empty, {map, b.getMultiDimIdentityMap(sizes.size())},
                        [](ValueRange elements) { return Values{elements[0]}; })[0];
}

namespace {
/// The part of its tensor that a transfer covers, and how much of that is inside the tensor.
struct Window {
  Window(Emitter &b, VectorTransferOpInterface op) {
    for (Value index : op.getIndices())
      offsets.emplace_back(b, index);
    sizes.assign(offsets.size(), 1);
    inside = sizes;
    for (auto [i, result] : llvm::enumerate(op.getPermutationMap().getResults())) {
      auto along = dyn_cast<AffineDimExpr>(result);
      if (!along)
        continue;
      unsigned dimension = along.getPosition();
      inside[dimension] = sizes[dimension] = op.getVectorType().getDimSize(i);
      if (!op.isDimInBounds(i))
        inside[dimension] =
            clamp(sizeOf(b, op.getBase(), dimension) - offsets[dimension], 0, sizes[dimension]);
    }
  }

  bool isInside() const { return std::ranges::equal(sizes, inside, &Index::isSameAs); }

  Sizes offsets;
  Sizes sizes;
  Sizes inside;
};
} // namespace

static Value convertRead(Emitter &b, vector::TransferReadOp read) {
  Window window(b, read);
  Value part = iree::emitSlice(b, read.getBase(), window.offsets, window.inside);
  if (!window.isInside())
    part = iree::emitPad(b, part, window.inside, window.sizes, read.getPadding());
  return rearrange(b, part, inverseAndBroadcastProjectedPermutation(read.getPermutationMap()),
                   getShape(read));
}

static Value convertWrite(Emitter &b, vector::TransferWriteOp write) {
  Window window(b, write);
  Value part =
      rearrange(b, asTensor(b, write.getVector()), write.getPermutationMap(), window.sizes);
  if (!window.isInside())
    part = iree::emitSlice(b, part, Sizes(window.sizes.size(), 0), window.inside);
  return iree::emitUpdate(b, part, write.getBase(), window.offsets);
}

static Value reduce(Emitter &b, vector::CombiningKind kind, Value source, Value initial,
                    AffineMap kept) {
  auto combine = [&](ValueRange elements) {
    return Values{vector::makeArithReduction(b, b.getLoc(), kind, elements[0], elements[1])};
  };
  return build::generic(b, source, asTensor(b, initial),
                        {b.getMultiDimIdentityMap(kept.getNumDims()), kept}, combine)[0];
}

static Value convertReduction(Emitter &b, vector::ReductionOp op) {
  Value source = asTensor(b, op.getVector());
  Value initial = op.getAcc();
  if (!initial) {
    initial = tensor::ExtractOp::create(b, source, Index(0).get(b));
    source = iree::emitSlice(b, source, Index(1), getShape(source)[0] - 1);
  }
  return reduce(b, op.getKind(), source, initial, AffineMap::get(1, 0, b.getContext()));
}

static Value convertBroadcast(Emitter &b, vector::BroadcastOp op) {
  Value source = asTensor(b, op.getSource());
  Sizes from = getShape(source);
  Sizes to = getShape(op);
  SmallVector<AffineExpr> position;
  for (auto [i, size] : llvm::enumerate(from))
    position.push_back(size.is(1) ? b.getAffineConstantExpr(0)
                                  : b.getAffineDimExpr(to.size() - from.size() + i));
  return rearrange(b, source, AffineMap::get(to.size(), 0, position, b.getContext()), to);
}

/// `offsets` as one for each of `rank` dimensions.
static Sizes getOffsets(Emitter &b, ArrayRef<OpFoldResult> given, size_t rank) {
  Sizes offsets(rank, 0);
  for (auto [offset, value] : llvm::zip(offsets, given))
    offset = {b, value};
  return offsets;
}

/// The sizes of `part`, after as many ones as make `rank` dimensions.
static Sizes getPartSizes(Type part, size_t rank) {
  auto shaped = dyn_cast<ShapedType>(part);
  Sizes sizes(shaped ? shaped.getShape() : ArrayRef<int64_t>());
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return sizes;
}

static Value extract(Emitter &b, Value vector, ArrayRef<OpFoldResult> position, Type type) {
  size_t rank = getShape(vector).size();
  Sizes sizes = getPartSizes(type, rank);
  Value part = iree::emitSlice(b, asTensor(b, vector), getOffsets(b, position, rank), sizes);
  size_t kept = isa<ShapedType>(type) ? cast<ShapedType>(type).getRank() : 0;
  return kept == rank ? part : iree::emitReshape(b, part, ArrayRef(sizes).take_back(kept));
}

static Value insert(Emitter &b, Value value, Value vector, ArrayRef<OpFoldResult> position) {
  size_t rank = getShape(vector).size();
  Value part = asTensor(b, value);
  if (getShape(part).size() != rank)
    part = iree::emitReshape(b, part, getPartSizes(part.getType(), rank));
  return iree::emitUpdate(b, part, asTensor(b, vector), getOffsets(b, position, rank));
}

static bool isPlainTransfer(VectorTransferOpInterface op) {
  return !op.getMask() && isa<RankedTensorType>(op.getShapedType()) &&
         op.getShapedType().getElementType() == op.getVectorType().getElementType();
}

/// The tensor for `op`'s one result, or null.
static Value convert(Emitter &b, Operation *op) {
  auto asOffsets = [](ArrayAttr offsets) { return getAsOpFoldResult(offsets); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](vector::TransferReadOp read) {
        return isPlainTransfer(read) ? convertRead(b, read) : nullptr;
      })
      .Case([&](vector::TransferWriteOp write) {
        return isPlainTransfer(write) ? convertWrite(b, write) : nullptr;
      })
      .Case([&](vector::ContractionOp contract) -> Value {
        if (contract.getKind() != vector::CombiningKind::ADD)
          return {};
        Values inputs = {asTensor(b, contract.getLhs()), asTensor(b, contract.getRhs())};
        Value initial = asTensor(b, contract.getAcc());
        return linalg::ContractOp::create(b, initial.getType(), inputs, initial,
                                          contract.getIndexingMaps())
            .getResult(0);
      })
      .Case([&](vector::MultiDimReductionOp reduction) {
        AffineMap all = b.getMultiDimIdentityMap(reduction.getSourceVectorType().getRank());
        llvm::SmallBitVector reduced(all.getNumDims());
        for (int64_t dimension : reduction.getReductionDims())
          reduced.set(dimension);
        return reduce(b, reduction.getKind(), asTensor(b, reduction.getSource()),
                      reduction.getAcc(), all.dropResults(reduced));
      })
      .Case([&](vector::ReductionOp reduction) { return convertReduction(b, reduction); })
      .Case([&](vector::BroadcastOp broadcast) { return convertBroadcast(b, broadcast); })
      .Case([&](vector::TransposeOp transpose) {
        AffineMap map = AffineMap::getPermutationMap(transpose.getPermutation(), b.getContext());
        return rearrange(b, asTensor(b, transpose.getVector()), inversePermutation(map),
                         getShape(transpose));
      })
      .Case([&](vector::ShapeCastOp cast) {
        return iree::emitReshape(b, asTensor(b, cast.getSource()), getShape(cast));
      })
      .Case([&](vector::ExtractOp at) {
        return extract(b, at.getSource(), at.getMixedPosition(), at.getType());
      })
      .Case([&](vector::ExtractStridedSliceOp at) {
        return extract(b, at.getSource(), asOffsets(at.getOffsets()), at.getType());
      })
      .Case([&](vector::InsertOp at) {
        return insert(b, at.getValueToStore(), at.getDest(), at.getMixedPosition());
      })
      .Case([&](vector::InsertStridedSliceOp at) {
        return insert(b, at.getValueToStore(), at.getDest(), asOffsets(at.getOffsets()));
      })
      .Default(Value());
}

/// A splat is filled anew for each use, so that it can grow with a tile that is undone.
static void convertConstant(arith::ConstantOp constant) {
  auto elements = cast<DenseElementsAttr>(constant.getValue());
  auto type = cast<RankedTensorType>(getTensorType(constant.getType()));
  for (OpOperand &use : llvm::make_early_inc_range(constant->getUses())) {
    Emitter b(constant.getLoc(), use.getOwner());
    Value tensor;
    if (elements.isSplat())
      tensor = linalg::FillOp::create(
                   b, Value(arith::ConstantOp::create(b, elements.getSplatValue<TypedAttr>())),
                   build::empty(b, getShape(constant), type.getElementType()))
                   .getResult(0);
    else
      tensor = arith::ConstantOp::create(b, elements.reshape(type));
    use.set(bridge(b, tensor, constant.getType()));
  }
  constant.erase();
}

static LogicalResult convertOp(Operation *op) {
  auto isScalable = [](Type type) {
    return isa<VectorType>(type) && cast<VectorType>(type).isScalable();
  };
  if (llvm::any_of(op->getResultTypes(), isScalable))
    return op->emitError("scalable vectors are not supported");
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && isa<VectorType>(constant.getType()) &&
      isa<DenseElementsAttr>(constant.getValue())) {
    convertConstant(constant);
    return success();
  }
  if (!isa<vector::VectorDialect>(op->getDialect()))
    return success();
  Emitter b(op->getLoc(), op);
  Value result = convert(b, op);
  if (!result)
    return op->emitError() << "this '" << op->getName() << "' is not supported; take the dispatch "
                           << "from a dump before vectorization";
  Type type = op->getResult(0).getType();
  op->getResult(0).replaceAllUsesWith(isa<ShapedType>(type)
                                          ? bridge(b, result, type)
                                          : tensor::ExtractOp::create(b, result, ValueRange()));
  op->erase();
  return success();
}

namespace {
struct ConvertVectors : impl::ConvertVectorsPassBase<ConvertVectors> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!iree::isDispatch(function))
      return;
    if (function.walk([](Operation *op) { return WalkResult(convertOp(op)); }).wasInterrupted())
      return signalPassFailure();
    // Arithmetic and control flow mean the same on tensors.
    function.walk([&](Operation *op) {
      for (Value result : op->getResults())
        result.setType(getTensorType(result.getType()));
      for (Region &region : op->getRegions())
        for (Value argument : op == function ? Block::BlockArgListType() : region.getArguments())
          argument.setType(getTensorType(argument.getType()));
    });
    function.walk([](UnrealizedConversionCastOp cast) {
      if (!llvm::equal(cast.getOperandTypes(), cast.getResultTypes()))
        return;
      cast.replaceAllUsesWith(cast.getOperands());
      cast.erase();
    });
  }
};
} // namespace
} // namespace stepwell
