// The `func` dialect, and the few ops of `cf`, `ub` and `builtin` that are not branches.

#include "compiler/Dialect/Sw.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace stepwell::sim {

static Function const &findCallee(Translator &t, Operation *op, SymbolRefAttr name) {
  auto callee = dyn_cast<FunctionOpInterface>(t.program.lookUp(op, name));
  if (!callee || callee.isExternal())
    unsupported("@" + name.getLeafReference().getValue() + " has no body");
  return t.program.getFunction(callee.getFunctionBody());
}

static void emitCall(Translator &t, OperandRange operands, ValueRange results,
                     std::function<const Function &(Frame &)> findFunction) {
  t.emit([findFunction = std::move(findFunction), from = t.consumed(operands),
          to = t.slots(results)](Frame &f) {
    const Function &callee = findFunction(f);
    std::vector<Datum> values;
    for (const Slot &slot : from)
      values.push_back(f.get(slot));
    values = callee.call(f.machine, std::move(values));
    if (values.size() != to.size())
      illegal("the callee gives " + Twine(values.size()) + " results, not " + Twine(to.size()));
    for (auto [slot, value] : llvm::zip_equal(to, values))
      f.set(slot, std::move(value));
  });
}

/// Upstream's tests show their results through the printers of its runner's library.
static bool translatePrinter(Translator &t, func::CallOp op) {
  auto callee = dyn_cast<FunctionOpInterface>(t.program.lookUp(op, op.getCalleeAttr()));
  if (!callee || !callee.isExternal() || !op.getCallee().starts_with("print") ||
      op.getNumResults() > 0 || op.getNumOperands() > 1)
    return false;
  if (op.getNumOperands() == 0)
    return true;
  Type type = op.getOperand(0).getType();
  t.emit([from = t.slot(op.getOperand(0)), element = Element::in(type)](Frame &f) {
    Array value = from.isArray
                      ? f[from.array].clone()
                      : Array::fromCells(element, from.cells.count / element.cells, f[from.cells]);
    if (f.machine.options.print) {
      auto format = [&](Cell cell) { return element.format(cell); };
      f.machine.options.print("[" + llvm::join(llvm::map_to_vector(value.readAll(), format), ", ") +
                              "]\n");
    }
    f.machine.observe("a printed value", std::move(value));
  });
  return true;
}

/// Only between types whose values are held alike, such as integers that differ in sign.
static void translateCast(Translator &t, UnrealizedConversionCastOp op) {
  if (op.getNumOperands() != op.getNumResults())
    unsupported("a cast between different numbers of values has no meaning of its own");
  for (auto [from, to] : llvm::zip_equal(op->getOpOperands(), op.getResults())) {
    Type sourceType = from.get().getType();
    Element source = Element::in(sourceType);
    Element target = Element::in(to.getType());
    bool isArray = t.slot(to).isArray;
    if (isArray != t.slot(from.get()).isArray || source.stride() != target.stride() ||
        source.bits != target.bits || isa<TensorType>(sourceType) != isa<TensorType>(to.getType()))
      unsupported("a cast from " + formatType(sourceType) + " to " + formatType(to.getType()) +
                  " has no meaning of its own");
    t.emit(Moves(t.consumed(from), t.slot(to)));
    if (isArray)
      t.emit([slot = t.array(to), target, type = cast<ShapedType>(to.getType())](Frame &f) {
        f[slot].checkShape(type);
        f[slot].element = target;
      });
  }
}

static void translatePoison(Translator &t, ub::PoisonOp op) {
  Element element = Element::in(op.getType());
  if (Slot slot = t.slot(op); !slot.isArray)
    return t.setConstant(op, std::vector(slot.cells.count, element.undefinedCell()));
  auto type = cast<ShapedType>(op.getType());
  Sizes sizes(type.hasRank() ? type.getShape() : ArrayRef<int64_t>());
  llvm::replace(sizes, ShapedType::kDynamic, int64_t{0});
  t.emit([element, sizes, to = t.array(op)](Frame &f) { f[to] = Array::empty(element, sizes); });
}

void addFuncRules(Rules &rules) {
  rules.add([](Translator &t, func::CallOp op) {
    if (translatePrinter(t, op))
      return;
    emitCall(t, op.getOperands(), op.getResults(),
             [&callee = findCallee(t, op, op.getCalleeAttr())](Frame &) -> const Function & {
               return callee;
             });
  });
  // A function as a value is an empty array whose offset is the function's address.
  rules.add([](Translator &t, func::ConstantOp op) {
    Array handle = Array::allocate(Element::of(IndexType::get(op.getContext())), 0);
    handle.offset = std::bit_cast<int64_t>(&findCallee(t, op, op.getValueAttr()));
    t.emit([handle, to = t.array(op)](Frame &f) { f[to] = handle; });
  });
  rules.add([](Translator &t, func::CallIndirectOp op) {
    emitCall(t, op.getCalleeOperands(), op.getResults(),
             [handle = t.array(op.getCallee())](Frame &f) -> const Function & {
               return *std::bit_cast<const Function *>(f[handle].offset);
             });
  });
  rules.add([](Translator &t, cf::AssertOp op) {
    t.emit([condition = t.cells(op.getArg()), message = op.getMsg()](Frame &f) {
      if (!f.test(condition))
        throw Fault(Fault::Asserted, message.str());
    });
  });
  rules.add(translatePoison);
  rules.add(translateCast);
}

} // namespace stepwell::sim
