// Says in the ops that input checks and lowers what other ops say, IREE's test ops above all:
//   util.unfoldable_constant dense<1>    ->  sw.barrier (arith.constant dense<1>)
//   check.expect_eq_const(%x, dense<2>)  ->  sw.expect %x, (arith.constant dense<2>)

#include "compiler/Dialect/Index.h"
#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTFOREIGNOPSPASS
#include "compiler/Input/Iree/Passes.h.inc"

/// IREE's default for `check.expect_almost_eq`.
constexpr double kDefaultTolerance = 1e-4;

static Value asValue(Emitter &, Value value) { return value; }
static Value asValue(Emitter &b, TypedAttr value) { return arith::ConstantOp::create(b, value); }

static Value hide(Emitter &b, Value value) {
  return sw::BarrierOp::create(b, value.getType(), value);
}

static Values expectCondition(Emitter &b, Value value, bool wanted) {
  Value zero = asValue(b, b.getZeroAttr(value.getType()));
  Value holds = arith::CmpIOp::create(
      b, wanted ? arith::CmpIPredicate::ne : arith::CmpIPredicate::eq, value, zero);
  sw::ExpectTrueOp::create(b, holds, wanted ? "expected true, got 0" : "expected false, got true");
  return {};
}

/// As a collapse to one dimension and an expansion, which have checks and cost no copy.
static Value convertReshape(Emitter &b, tensor::ReshapeOp reshape) {
  auto allOf = [](Type type) -> SmallVector<ReassociationIndices> {
    int64_t rank = cast<ShapedType>(type).getRank();
    return SmallVector<ReassociationIndices>(rank == 0 ? 0 : 1,
                                             llvm::to_vector<2>(llvm::seq(rank)));
  };
  auto type = cast<RankedTensorType>(reshape.getType());
  auto retype = [&](Value value, ArrayRef<int64_t> shape) {
    return b.createOrFold<tensor::CastOp>(type.clone(shape), value);
  };
  Value flat = reshape.getSource();
  if (allOf(flat.getType()).empty())
    flat = tensor::ExpandShapeOp::create(b, type.clone({1}), flat, allOf(flat.getType()));
  flat = b.createOrFold<tensor::CollapseShapeOp>(flat, allOf(flat.getType()));
  if (type.getRank() == 0)
    return tensor::CollapseShapeOp::create(b, type, retype(flat, 1), allOf(type));

  SmallVector<OpFoldResult> sizes;
  for (int64_t i : llvm::seq(type.getRank())) {
    Value size = tensor::ExtractOp::create(b, reshape.getShape(), Index(i).get(b));
    sizes.push_back(getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(), size));
  }
  Value expanded = tensor::ExpandShapeOp::create(
      b, type.clone(SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic)),
      retype(flat, ShapedType::kDynamic), allOf(type), sizes);
  return retype(expanded, type.getShape());
}

/// The values that replace `op`'s results, or nothing if it is not foreign.
static std::optional<Values> convert(Emitter &b, Operation *op) {
  return TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](iree::UnfoldableConstantOp constant) {
        return Values{hide(b, asValue(b, constant.getValue()))};
      })
      .Case([&](iree::OptimizationBarrierOp barrier) {
        return Values(llvm::map_range(barrier.getValues(), [&](Value v) { return hide(b, v); }));
      })
      .Case([&](iree::DynamicConstantOp constant) {
        Value value = asValue(b, constant.getValue());
        return Values{hide(b, tensor::CastOp::create(b, constant.getType(), value))};
      })
      .Case([&](iree::TieShapeOp tie) { return Values{tie.getValue()}; })
      .Case([&](iree::ExpectTrueOp expect) { return expectCondition(b, expect.getValue(), true); })
      .Case(
          [&](iree::ExpectFalseOp expect) { return expectCondition(b, expect.getValue(), false); })
      .Case<iree::ExpectEqOp, iree::ExpectEqConstOp>([&](auto expect) {
        sw::ExpectOp::create(b, expect.getActual(), asValue(b, expect.getExpected()), nullptr,
                             nullptr);
        return Values();
      })
      .Case<iree::ExpectAlmostEqOp, iree::ExpectAlmostEqConstOp>([&](auto expect) {
        FloatAttr absolute = expect.getAtolAttr();
        sw::ExpectOp::create(b, expect.getActual(), asValue(b, expect.getExpected()),
                             absolute ? absolute : b.getF64FloatAttr(kDefaultTolerance),
                             expect.getRtolAttr());
        return Values();
      })
      .Case([&](tensor::ReshapeOp reshape) { return Values{convertReshape(b, reshape)}; })
      .Case([&](cf::AssertOp check) {
        sw::AssertOp::create(b, check.getArg(), check.getMsg(), ValueRange());
        return Values();
      })
      .Default(std::nullopt);
}

namespace {
struct ConvertForeignOps : impl::ConvertForeignOpsPassBase<ConvertForeignOps> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      Emitter b(op->getLoc(), op);
      if (std::optional<Values> results = convert(b, op)) {
        op->replaceAllUsesWith(*results);
        op->erase();
      }
    });
  }
};
} // namespace
} // namespace stepwell
