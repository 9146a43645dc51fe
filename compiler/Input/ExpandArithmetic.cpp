// Leaves arithmetic on scalars only, in the forms that every target lowers:
//   arith.addf on tensors   ->  a generic around arith.addf
//   index.add               ->  arith.addi
//   math.sincos             ->  math.sin and math.cos
// Upstream's conversion of elementwise ops folds them, which must wait for their checks.

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_EXPANDARITHMETICPASS
#include "compiler/Input/Passes.h.inc"

/// A copy of `op` on other operands, where each result's type is changed by `retype`.
static Values recreate(Emitter &b, Operation *op, ValueRange operands,
                       function_ref<Type(Type)> retype) {
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  for (Value result : copy->getResults())
    result.setType(retype(result.getType()));
  return copy->getResults();
}

static std::optional<Values> mapOverTensors(Emitter &b, Operation *op) {
  auto isTensor = [](Value value) { return isa<RankedTensorType>(value.getType()); };
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()))
    return std::nullopt;
  Values inputs(llvm::make_filter_range(op->getOperands(), isTensor));
  if (inputs.empty())
    return std::nullopt;
  // One condition chooses a whole tensor, and the two may differ in size.
  if (isa<arith::SelectOp>(op) && !isTensor(op->getOperand(0)) &&
      !cast<ShapedType>(inputs.front().getType()).hasStaticShape())
    return std::nullopt;

  Values outputs;
  for (Type type : op->getResultTypes()) {
    auto tensor = cast<RankedTensorType>(type);
    Values sizes;
    for (int64_t i : llvm::seq(tensor.getRank()))
      if (tensor.isDynamicDim(i))
        sizes.push_back(sizeOf(b, inputs.front(), i).get(b));
    outputs.push_back(tensor::EmptyOp::create(b, tensor, sizes));
  }
  int64_t rank = cast<ShapedType>(inputs.front().getType()).getRank();
  SmallVector<AffineMap> maps(inputs.size() + outputs.size(), b.getMultiDimIdentityMap(rank));
  return Values(build::generic(b, inputs, outputs, maps, [&](ValueRange elements) {
    Values operands;
    auto next = elements.begin();
    for (Value operand : op->getOperands())
      operands.push_back(isTensor(operand) ? *next++ : operand);
    return recreate(b, op, operands, [](Type type) { return getElementTypeOrSelf(type); });
  }));
}

static Value convertIndexOp(Emitter &b, Operation *op) {
  if (auto compare = dyn_cast<index::CmpOp>(op))
    return arith::CmpIOp::create(b,
                                 *arith::symbolizeCmpIPredicate(stringifyEnum(compare.getPred())),
                                 compare.getLhs(), compare.getRhs());
  if (isa<index::ConstantOp, index::BoolConstantOp>(op))
    return arith::ConstantOp::create(b, cast<TypedAttr>(*op->getInherentAttr("value")));
  if (isa<index::SizeOfOp>(op))
    return Index(IndexType::kInternalStorageBitWidth).get(b);
  // The others end in "i" there: index.divs is arith.divsi.
  StringRef name = op->getName().stripDialect();
  std::string counterpart = llvm::StringSwitch<std::string>(name)
                                .Case("casts", "index_cast")
                                .Case("castu", "index_castui")
                                .Default(name.str() + "i");
  OperationState state(b.getLoc(), "arith." + counterpart, op->getOperands(), op->getResultTypes());
  return b.create(state)->getResult(0);
}

static Values computeInI64(Emitter &b, Operation *op) {
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back(arith::IndexCastOp::create(b, b.getI64Type(), operand));
  Values results =
      recreate(b, op, operands, [&](Type type) { return type.isIndex() ? b.getI64Type() : type; });
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    if (type.isIndex())
      result = build::asIndex(b, result);
  return results;
}

static std::optional<Values> expandScalar(Emitter &b, Operation *op) {
  if (op->getName().getDialectNamespace() == "index")
    return Values{convertIndexOp(b, op)};
  return TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](math::SincosOp both) {
        return Values{math::SinOp::create(b, both.getOperand()),
                      math::CosOp::create(b, both.getOperand())};
      })
      .Case<math::IPowIOp, arith::AddUIExtendedOp, arith::MulSIExtendedOp, arith::MulUIExtendedOp>(
          [&](auto) -> std::optional<Values> {
            if (!op->getOperand(0).getType().isIndex())
              return std::nullopt;
            return computeInI64(b, op);
          })
      .Default(std::nullopt);
}

namespace {
struct ExpandArithmetic : impl::ExpandArithmeticPassBase<ExpandArithmetic> {
  void runOnOperation() override {
    build::replaceOps(getOperation(), mapOverTensors);
    build::replaceOps(getOperation(), expandScalar);
  }
};
} // namespace
} // namespace stepwell
