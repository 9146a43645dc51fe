// Builds today's ops for those that `respell` could only mark as old, since that takes types:
//   expand_shape %x [[0, 1]] : tensor<?xf32> into tensor<?x4xf32>  ->  ... output_shape [n / 4, 4]
// Nothing has been verified yet.

#include "compiler/Input/Build.h"
#include "compiler/Input/OldSpellings.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

static FailureOr<Value> buildExpand(Emitter &b, OldOp &old) {
  Value source = old.op->getOperand(0);
  auto from = dyn_cast<RankedTensorType>(source.getType());
  auto type = dyn_cast<RankedTensorType>(old.op->getResult(0).getType());
  SmallVector<ReassociationIndices> groups;
  int64_t grouped = 0;
  bool isValid = from && type;
  for (Attribute list : cast<ArrayAttr>(old.attributes.get("reassociation"))) {
    auto group = dyn_cast<ArrayAttr>(list);
    isValid &= group && llvm::all_of(group, [&](Attribute index) {
                 return isConstantIntValue(index, grouped++);
               });
    if (isValid)
      groups.push_back(llvm::to_vector<2>(llvm::seq<int64_t>(grouped - group.size(), grouped)));
  }
  if (!isValid || std::ssize(groups) != from.getRank() ||
      (!groups.empty() && grouped != type.getRank()))
    return old.op->emitError("the groups of this expand_shape do not fit its types");

  SmallVector<Index> sizes(type.getShape());
  for (auto [i, group] : llvm::enumerate(groups)) {
    auto open = llvm::filter_to_vector(group, [&](int64_t d) { return type.isDynamicDim(d); });
    if (open.size() > 1)
      return old.op->emitError(
          "a dimension that expands to several dynamic ones needs their sizes, "
          "in `output_shape [...]`");
    if (open.empty())
      continue;
    sizes[open[0]] = 1;
    Index others = product(ArrayRef(sizes).slice(group.front(), group.size()));
    sizes[open[0]] = sizeOf(b, source, i) / max(others, 1);
  }
  SmallVector<OpFoldResult> shape = build::mixed(b, sizes);
  for (auto [i, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(i))
      shape[i] = size.get(b);
  return tensor::ExpandShapeOp::create(b, type, source, groups, shape).getResult();
}

/// Each input was cast to the output's element type, and one without dimensions was broadcast.
static FailureOr<Value> buildElementwise(Emitter &b, OldOp &old) {
  Value output = old.op->getOperands().back();
  auto type = dyn_cast<RankedTensorType>(output.getType());
  if (!type)
    return old.op->emitError("the output of this op must be a ranked tensor");
  StringRef function = old.name.ends_with("unary") ? "exp" : "add";
  if (auto unary = dyn_cast_if_present<linalg::UnaryFnAttr>(old.attributes.get("fun")))
    function = stringifyUnaryFn(unary.getValue());
  if (auto binary = dyn_cast_if_present<linalg::BinaryFnAttr>(old.attributes.get("fun")))
    function = stringifyBinaryFn(binary.getValue());
  SmallVector<NamedAttribute> casts;
  if (std::optional<NamedAttribute> cast = old.attributes.getNamed("cast"))
    casts.push_back(*cast);

  Values inputs;
  for (Value input : old.op->getOperands().drop_back()) {
    if (auto tensor = dyn_cast<RankedTensorType>(input.getType()); tensor && tensor.getRank() == 0)
      input = tensor::ExtractOp::create(b, input, ValueRange());
    if (!isa<ShapedType>(input.getType())) {
      Value all = build::empty(b, sizesOf(b, output), input.getType());
      input = linalg::FillOp::create(b, input, all).getResult(0);
    }
    if (getElementTypeOrSelf(input) != type.getElementType())
      input = linalg::CopyOp::create(b, input, output, casts).getResult(0);
    inputs.push_back(input);
  }
  linalg::ElementwiseKind kind = *linalg::symbolizeElementwiseKind(function);
  SmallVector<AffineMap> maps(inputs.size() + 1, b.getMultiDimIdentityMap(type.getRank()));
  if (inputs.size() != (old.name.ends_with("unary") ? 1 : 2))
    return old.op->emitError("this op has the wrong number of inputs");
  return linalg::ElementwiseOp::create(b, inputs, output,
                                       linalg::ElementwiseKindAttr::get(b.getContext(), kind),
                                       b.getAffineMapArrayAttr(maps))
      .getResult(0);
}

static FailureOr<Value> buildReplacement(Emitter &b, OldOp &old) {
  MLIRContext *context = b.getContext();
  context->loadDialect<linalg::LinalgDialect, tensor::TensorDialect, vector::VectorDialect>();
  if (old.name == "tensor.expand_shape")
    return buildExpand(b, old);
  if (old.name.starts_with("linalg.elemwise_"))
    return buildElementwise(b, old);
  ValueRange operands = old.op->getOperands();
  OpFoldResult lane = build::asIndex(b, operands.back());
  if (old.name == "vector.extractelement")
    return vector::ExtractOp::create(b, operands[0], lane).getResult();
  return vector::InsertOp::create(b, operands[0], operands[1], lane).getResult();
}

static LogicalResult upgrade(Operation *op) {
  OldOp old = {op, op->getName().getStringRef()};
  auto mark = op->getAttrOfType<ArrayAttr>(kOldOpAttr);
  if (mark) {
    old.name = cast<StringAttr>(mark[0]);
    for (Attribute dictionary : llvm::drop_begin(mark))
      old.attributes.append(cast<DictionaryAttr>(dictionary));
  }
  if (old.name.starts_with("tosa."))
    return upgradeTosa(old);
  // Its block used to take no element of the output.
  if (auto map = dyn_cast<linalg::MapOp>(op);
      map && map.getMapper().hasOneBlock() &&
      map.getMapper().getNumArguments() + 1 == op->getNumOperands())
    map.getMapper().addArgument(getElementTypeOrSelf(op->getOperands().back()), op->getLoc());
  if (!mark)
    return success();
  Emitter b(op->getLoc(), op);
  FailureOr<Value> replacement = buildReplacement(b, old);
  if (failed(replacement))
    return failure();
  op->replaceAllUsesWith(ValueRange(*replacement));
  op->erase();
  return success();
}

LogicalResult upgradeOps(ModuleOp program) {
  return failure(
      program.walk([](Operation *op) { return WalkResult(upgrade(op)); }).wasInterrupted());
}

} // namespace stepwell
