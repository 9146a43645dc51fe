// Says with upstream's ops and our own what IREE's ops in a whole program say:
//   util.unfoldable_constant dense<1>    ->  sw.barrier (arith.constant dense<1>)
//   check.expect_eq_const(%x, dense<2>)  ->  sw.expect %x, (arith.constant dense<2>)
//   flow.tensor.splat %x                 ->  tensor.splat %x

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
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

static Value convertConstant(Emitter &b, TypedAttr value) {
  if (auto parameter = dyn_cast<sw::ParameterAttr>(value))
    return sw::ConstantOp::create(b, parameter.getType(), parameter);
  return asValue(b, value);
}

static iree::Sizes asIndices(Emitter &b, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return Index(b, value); });
}

/// The value that replaces one of `flow`'s ops on tensors, or null.
static Value convertTensorOp(Emitter &b, Operation *op) {
  using namespace iree;
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](ConstantOp constant) { return convertConstant(b, constant.getValue()); })
      .Case([&](DynamicConstantOp constant) {
        return hide(b,
                    build::castTo(b, convertConstant(b, constant.getValue()), constant.getType()));
      })
      .Case([&](EmptyOp empty) {
        return tensor::EmptyOp::create(b, empty.getType(), empty.getSizes());
      })
      .Case([&](SplatOp splat) {
        return tensor::SplatOp::create(b, splat.getValue(), splat.getType(), splat.getSizes());
      })
      .Case([&](BitcastOp bitcast) {
        return sw::BitcastOp::create(b, bitcast.getType(), bitcast.getSource(), bitcast.getSizes());
      })
      .Case([&](ReshapeOp reshape) {
        Sizes sizes = getSizes(b, reshape.getType(), reshape.getSizes());
        return build::castTo(b, emitReshape(b, reshape.getSource(), sizes), reshape.getType());
      })
      .Case([&](SliceOp slice) {
        Value result = emitSlice(b, slice.getSource(), asIndices(b, slice.getOffsets()),
                                 asIndices(b, slice.getSizes()));
        return build::castTo(b, result, slice.getType());
      })
      .Case([&](UpdateOp update) {
        return emitUpdate(b, update.getUpdate(), update.getTarget(),
                          asIndices(b, update.getOffsets()));
      })
      .Case([&](LoadElementOp load) {
        return tensor::ExtractOp::create(b, load.getSource(), load.getIndices());
      })
      .Case([&](StoreElementOp store) {
        return tensor::InsertOp::create(b, store.getValue(), store.getTarget(), store.getIndices());
      })
      .Case<SetEncodingOp, UnsetEncodingOp>(
          [&](auto change) { return build::castTo(b, change.getSource(), change.getType()); })
      .Case<TieShapeOp, CloneOp, ToLayoutOp, WorkloadOrdinalOp>(
          [&](auto identity) { return identity.getValue(); })
      .Default(Value());
}

/// Fusion decides what a kernel is, so the region only groups ops.
static std::optional<Values> inlineRegion(iree::RegionOp region) {
  Block &body = region.getBody().front();
  Operation *end = body.getTerminator();
  if (body.getNumArguments() != 0 || !llvm::equal(end->getOperandTypes(), region.getResultTypes()))
    return std::nullopt;
  region->getBlock()->getOperations().splice(region->getIterator(), body.getOperations(),
                                             body.begin(), end->getIterator());
  return Values(end->getOperands());
}

/// An address that is not taken in the same function names no global, and its use stays.
static std::optional<Values> convertIndirectAccess(Emitter &b, Operation *access) {
  auto address = access->getOperands().back().getDefiningOp<iree::GlobalAddressOp>();
  if (!address)
    return std::nullopt;
  if (access->getNumResults() != 0)
    return Values{iree::GlobalLoadOp::create(b, access->getResultTypes(), address.getGlobal())};
  iree::GlobalStoreOp::create(b, access->getOperand(0), address.getGlobal());
  return Values();
}

/// The values that replace `op`'s results, or nothing if it is not foreign.
static std::optional<Values> convert(Emitter &b, Operation *op) {
  if (Value result = convertTensorOp(b, op))
    return Values{result};
  return TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](iree::UnfoldableConstantOp constant) {
        return Values{hide(b, asValue(b, constant.getValue()))};
      })
      .Case([&](iree::OptimizationBarrierOp barrier) {
        return Values(llvm::map_range(barrier.getValues(), [&](Value v) { return hide(b, v); }));
      })
      .Case<iree::AssumeIntOp, iree::ValueBarrierOp>(
          [&](auto identities) { return Values(identities.getValues()); })
      .Case(inlineRegion)
      .Case<iree::GlobalLoadIndirectOp, iree::GlobalStoreIndirectOp>(
          [&](auto) { return convertIndirectAccess(b, op); })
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
      .Default(std::nullopt);
}

namespace {
struct ConvertForeignOps : impl::ConvertForeignOpsPassBase<ConvertForeignOps> {
  void runOnOperation() override {
    build::replaceOps(getOperation(), convert);
    getOperation().walk([](iree::GlobalAddressOp address) {
      if (address.use_empty())
        address.erase();
    });
  }
};
} // namespace
} // namespace stepwell
