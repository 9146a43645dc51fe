// IREE's ops on whole tensors, its globals and its checks. An encoding changes no element, so an
// encoded tensor is held in row-major order.

#include "simulator/Ops/Iree.h"

#include "simulator/Ops/Expect.h"
#include "simulator/Ops/Globals.h"
#include "simulator/Ops/Sw.h"

namespace stepwell::sim {

/// IREE's default for `check.expect_almost_eq`.
constexpr double kIreeTolerance = 1e-4;

static Datum getIreeConstant(Machine &machine, Attribute value, Type type) {
  if (auto typed = dyn_cast<TypedAttr>(value); typed && isa<RankedTensorType>(type))
    return {.array = machine.getConstant(value, cast<ShapedType>(typed.getType()))};
  if (!isa<IntegerAttr, FloatAttr>(value))
    unsupported("a constant of type " + formatType(type));
  auto scalar = DenseElementsAttr::get(RankedTensorType::get({}, type), value);
  Datum datum;
  llvm::append_range(datum.cells, machine.getConstant(scalar, scalar.getType()).readAll());
  return datum;
}

static void emitIreeGlobalAccess(Translator &t, Operation *op, FlatSymbolRefAttr name) {
  auto global = dyn_cast<iree::GlobalOp>(t.program.lookUp(op, name));
  bool isLoad = op->getNumResults() == 1;
  Value value = isLoad ? op->getResult(0) : op->getOperand(0);
  if (!global || failed(verifyCompatibleShape(global.getType(), value.getType())) ||
      Element::in(global.getType()).stride() != Element::in(value.getType()).stride())
    unsupported("@" + name.getValue() + " is no global of type " + formatType(value.getType()));
  Global held = {global, global.getInitialValueAttr(), global.getType()};
  isLoad ? held.emitLoad(t, value) : held.emitStore(t, value);
}

static void addUtilRules(Rules &rules) {
  rules.addEach<iree::UnfoldableConstantOp, iree::ConstantOp, iree::DynamicConstantOp>(
      [](Translator &t, auto op) {
        t.emit([value = op.getValue(), type = op.getType(), to = t.slot(op.getResult())](Frame &f) {
          f.set(to, getIreeConstant(f.machine, value, type));
        });
      });
  rules.addEach<iree::OptimizationBarrierOp, iree::ValueBarrierOp, iree::CloneOp, iree::ToLayoutOp,
                iree::WorkloadOrdinalOp>(
      [](Translator &t, Operation *op) { t.emitMoves(op->getOperands(), op->getResults()); });
  rules.add([](Translator &t, iree::AssumeIntOp op) {
    for (auto [i, value] : llvm::enumerate(op.getValues())) {
      if (!value.getType().isIntOrIndex())
        unsupported("an assumption about " + formatType(value.getType()));
      t.emit([ranges = iree::getAssumedRanges(op, i), from = t.cells(value)](Frame &f) {
        Cell cell = *f[from];
        if (!cell.undefined && !ranges.empty() &&
            llvm::none_of(ranges, [&](auto range) { return range.holds(cell.bits); }))
          illegal("what it assumes is false of " + Twine(cell.bits));
      });
    }
    t.emitMoves(op->getOperands(), op->getResults());
  });

  rules.addEach<iree::GlobalLoadOp, iree::GlobalStoreOp>(
      [](Translator &t, auto op) { emitIreeGlobalAccess(t, op, op.getGlobalAttr()); });
  rules.add([](Translator &, iree::GlobalAddressOp op) {
    if (!llvm::all_of(op->getUsers(),
                      llvm::IsaPred<iree::GlobalLoadIndirectOp, iree::GlobalStoreIndirectOp>))
      unsupported("a global's address that is passed on");
  });
  rules.addEach<iree::GlobalLoadIndirectOp, iree::GlobalStoreIndirectOp>(
      [](Translator &t, Operation *op) {
        auto address = op->getOperands().back().getDefiningOp<iree::GlobalAddressOp>();
        if (!address)
          unsupported("a global's address that is passed on");
        emitIreeGlobalAccess(t, op, address.getGlobalAttr());
      });
}

static void addCheckRules(Rules &rules) {
  rules.addEach<iree::ExpectTrueOp, iree::ExpectFalseOp>([](Translator &t, Operation *op) {
    t.emit([op, wanted = isa<iree::ExpectTrueOp>(op), from = t.cells(op->getOperand(0))](Frame &f) {
      if (f.test(from) != wanted)
        f.machine.failExpectation(op, wanted ? "expected true, got 0" : "expected false, got true");
    });
  });
  rules.addEach<iree::ExpectEqOp, iree::ExpectEqConstOp, iree::ExpectAlmostEqOp,
                iree::ExpectAlmostEqConstOp>([](Translator &t, auto op) {
    std::optional<Tolerance> tolerance;
    if (isa<iree::ExpectAlmostEqOp, iree::ExpectAlmostEqConstOp>(*op))
      tolerance = {op.getAtolAttr() ? op.getAtolAttr().getValueAsDouble() : kIreeTolerance,
                   op.getRtolAttr() ? op.getRtolAttr().getValueAsDouble() : 0};
    auto literal = op->template getAttrOfType<ElementsAttr>("expected");
    ArraySlot actual = t.array(op.getActual());
    t.emit([check = op.getOperation(), tolerance, literal, actual,
            declared = op.getActual().getType().getElementType(),
            expected = t.array(op->getOperands().back())](Frame &f) {
      expectEqual(f.machine, check, f[actual],
                  literal ? f.machine.getConstant(literal, literal.getShapedType()) : f[expected],
                  declared, tolerance);
    });
  });
}

/// Moves a tensor or a buffer view into another of the same elements.
static void translateRetyping(Translator &t, Operation *op) {
  auto source = dyn_cast<RankedTensorType>(op->getOperand(0).getType());
  auto result = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (source && result && failed(verifyCompatibleShape(source.getShape(), result.getShape())))
    unsupported("an encoding that changes the shape");
  if (!source && !result)
    unsupported("an import or export of something other than a tensor");
  t.emit([from = t.consumedArray(op->getOpOperand(0)), to = t.array(op->getResult(0)), result,
          element = Element::in(result ? result : source)](Frame &f) {
    Array array = f.take(from);
    if (!array.buffer || array.element.stride() != element.stride())
      unsupported("a buffer view with elements of another width");
    if (result)
      array.checkShape(result);
    array.element = element;
    f[to] = std::move(array);
  });
}

static void translateMapStore(Translator &t, iree::MapStoreOp op) {
  Block &body = op.getBody().front();
  ShapedType input = op.getInput().getType();
  OperandRange yielded = body.getTerminator()->getOperands();
  if (isa<VectorType>(op.getOutput().getType()) || !input.hasRank() ||
      !op.getOutput().getType().hasRank() || input.getRank() != body.getNumArguments() ||
      op.getOutput().getType().getRank() + 1 != std::ssize(yielded) ||
      input.getElementType() != op.getOutput().getType().getElementType() ||
      isa<TensorType>(op.getOutput().getType()) != static_cast<bool>(op.getResult()))
    unsupported("a body or a result that does not fit the operands");
  bool isTensor = op.getResult() != nullptr;
  Slot from = t.slot(op.getInput());
  ArraySlot into = isTensor ? t.consumedArray(op.getOutputMutable()) : t.array(op.getOutput());
  SmallVector<Slot> indices = t.slots(body.getArguments());
  Code code = t.block(body);
  t.emit([=, place = t.indices(ValueRange(yielded.drop_back())), mask = t.cells(yielded.back()),
          to = isTensor ? t.array(op.getResult()) : ArraySlot()](Frame &f) {
    Sizes sizes = from.isArray ? f[from.array].sizes : Sizes(input.getShape());
    std::vector<Cell> values = from.isArray
                                   ? f[from.array].readAll()
                                   : std::vector(f[from.cells], f[from.cells] + from.cells.count);
    Array output = isTensor ? f.takeWritable(into) : f[into];
    const Cell *next = values.data();
    forEachPoint(sizes, [&](ArrayRef<int64_t> point) {
      for (auto [slot, index] : llvm::zip(indices, point))
        f.setIndex(slot.cells, index);
      code(f);
      if (f.test(mask))
        output.store(f[place], next);
      next += output.element.cells;
    });
    if (isTensor)
      f[to] = std::move(output);
  });
}

static void addFlowTensorRules(Rules &rules) {
  rules.add([](Translator &t, iree::EmptyOp op) {
    t.emit([element = Element::in(op.getType()), sizes = t.sizes(op.getType(), op.getSizes()),
            to = t.array(op.getResult())](Frame &f) { f[to] = Array::empty(element, f[sizes]); });
  });
  rules.add([](Translator &t, iree::SplatOp op) {
    t.emit([element = Element::in(op.getType()), sizes = t.sizes(op.getType(), op.getSizes()),
            value = t.cells(op.getValue()), to = t.array(op.getResult())](Frame &f) {
      f[to] = Array::splat(element, f[sizes], f[value]);
    });
  });
  rules.add([](Translator &t, iree::ReshapeOp op) {
    t.emit([from = t.array(op.getSource()), sizes = t.sizes(op.getType(), op.getSizes()),
            to = t.array(op.getResult())](Frame &f) { f[to] = f[from].reshape(f[sizes]); });
  });
  rules.add([](Translator &t, iree::SliceOp op) {
    t.emit([from = t.array(op.getSource()), offsets = t.indices(ValueRange(op.getOffsets())),
            sizes = t.indices(ValueRange(op.getSizes())), type = op.getType(),
            to = t.array(op.getResult())](Frame &f) {
      f[to] = f[from].slice(f[offsets], f[sizes]);
      f[to].checkShape(type);
    });
  });
  rules.add([](Translator &t, iree::UpdateOp op) {
    if (std::ssize(op.getOffsets()) != op.getType().getRank() ||
        getElementTypeOrSelf(op.getUpdate()) != op.getType().getElementType())
      unsupported("an update that does not fit its target");
    t.emit([from = t.array(op.getUpdate()), into = t.consumedArray(op.getTargetMutable()),
            offsets = t.indices(ValueRange(op.getOffsets())),
            to = t.array(op.getResult())](Frame &f) {
      Array update = f[from];
      Array target = f.takeWritable(into);
      copy(update, target.slice(f[offsets], update.sizes));
      f[to] = std::move(target);
    });
  });
  rules.add([](Translator &t, iree::LoadElementOp op) {
    if (std::ssize(op.getIndices()) != op.getSource().getType().getRank())
      unsupported("too few or too many indices");
    t.emit([from = t.array(op.getSource()), at = t.indices(ValueRange(op.getIndices())),
            to = t.cells(op.getValue())](Frame &f) { f[from].load(f[at], f[to]); });
  });
  rules.add([](Translator &t, iree::StoreElementOp op) {
    if (std::ssize(op.getIndices()) != op.getType().getRank())
      unsupported("too few or too many indices");
    t.emit([value = t.cells(op.getValue()), into = t.consumedArray(op.getTargetMutable()),
            at = t.indices(ValueRange(op.getIndices())), to = t.array(op.getResult())](Frame &f) {
      f[to] = f.takeWritable(into);
      f[to].store(f[at], f[value]);
    });
  });
  rules.add([](Translator &t, iree::TieShapeOp op) {
    auto bound = dyn_cast<iree::BoundTensorType>(op.getType());
    t.emit([from = t.consumedArray(op.getValueMutable()), to = t.array(op.getResult()),
            sizes = t.sizes(bound ? bound.getTensor() : cast<ShapedType>(op.getType()),
                            op.getSizes())](Frame &f) {
      if (f[from].sizes != f[sizes])
        illegal("it promises the shape " + formatShape(f[sizes]) + " of a tensor that is " +
                formatShape(f[from].sizes));
      f[to] = f.take(from);
    });
  });
  rules.add([](Translator &t, iree::BitcastOp op) {
    emitBitcast(t, op.getSource(), op.getResult(), op.getSizes());
  });
  rules.add([](Translator &t, iree::MapStoreOp op) { translateMapStore(t, op); });
  rules.addEach<iree::SetEncodingOp, iree::UnsetEncodingOp, iree::ImportOp, iree::ExportOp>(
      translateRetyping);
  rules.add([](Translator &t, iree::BufferViewDimOp op) {
    t.emit([view = t.array(op.getView()), dimension = op.getIndex(),
            to = t.cells(op.getResult())](Frame &f) {
      if (dimension >= f[view].sizes.size())
        illegal("a view of rank " + Twine(f[view].rank()) + " has no dimension " +
                Twine(dimension));
      f.setIndex(to, f[view].sizes[dimension]);
    });
  });
}

void addIreeRules(Rules &rules) {
  addUtilRules(rules);
  addCheckRules(rules);
  addFlowTensorRules(rules);
  addAmdAieRules(rules);
  addIreeDispatchRules(rules);
  addIreeGpuRules(rules);
  addIreeMicrokernelRules(rules);
}

} // namespace stepwell::sim
