// Turns ops into steps. Each file of Ops/ gives the rules for one dialect, such as:
//
//   rules.add([](Translator &t, tensor::ExtractOp op) {
//     t.emit([from = t.array(op.getTensor()), at = t.indices(op.getIndices()),
//             to = t.cells(op.getResult())](Frame &f) { f[from].load(f[at], f[to]); });
//   });
//
// A rule runs once, and may ask the op anything. Its step runs many times, and should not.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_TRANSLATOR_H
#define STEPWELL_SIMULATOR_INTERPRETER_TRANSLATOR_H

#include "simulator/Interpreter/Kernel.h"
#include "simulator/Interpreter/Program.h"

#include "llvm/ADT/StringMap.h"

namespace stepwell::sim {

class Translator;

class Rules {
public:
  using Rule = std::function<void(Translator &, Operation *)>;
  /// Makes the kernel of one result. `op` is null when it is asked for by `getKernel`.
  using KernelRule = std::function<Kernel(Operation *op, Type operand, Type result)>;

  /// Those of every dialect.
  static const Rules &get();

  template <typename Function>
  void add(Function rule) {
    using Op = typename llvm::function_traits<Function>::template arg_t<1>;
    add<Op>([rule](Translator &t, Operation *op) { rule(t, cast<Op>(op)); }, {});
  }
  /// One rule, which may take `auto` or `Operation *`, for several ops.
  template <typename... Ops, typename Function>
  void addEach(Function rule) {
    (add<Ops>([rule](Translator &t, Operation *op) { rule(t, cast<Ops>(op)); }, {}), ...);
  }
  void addByName(StringRef name, Rule rule) { byName[name] = std::move(rule); }
  /// An op that maps over scalars, vectors and tensors, with a rule for each result.
  void addElementwise(StringRef name, KernelRule rule) { kernels[name].push_back(std::move(rule)); }

  /// These see every op before its own rule does, and may emit steps that check its operands.
  std::vector<Rule> guards;
  llvm::StringMap<Rule> byName;
  llvm::StringMap<SmallVector<KernelRule, 1>> kernels;

private:
  template <typename Op>
  void add(Rule rule, std::monostate) {
    addByName(Op::getOperationName(), std::move(rule));
  }
};

/// Translates one function.
class Translator {
public:
  /// The most points that the body of a structured op computes at once.
  static constexpr uint32_t kMostLanes = 128;

  Translator(Program &program, Function &function) : program(program), function(function) {}

  /// Where a value lives. Operands and results alike get their slot on first request.
  Slot slot(Value value);
  CellSlot cells(Value value);
  ArraySlot array(Value value);
  SmallVector<Slot> slots(ValueRange values);
  /// An operand that the op passes on or updates: see `Frame::take`.
  Slot consumed(OpOperand &operand);
  SmallVector<Slot> consumed(OperandRange operands);
  ArraySlot consumedArray(OpOperand &operand) { return consumed(operand).array; }

  IndexSlot index(OpFoldResult value);
  IndexSlots indices(ArrayRef<OpFoldResult> values);
  IndexSlots indices(ValueRange values);
  /// Every size of `type`, given its dynamic ones.
  IndexSlots sizes(ShapedType type, ValueRange dynamicSizes);

  /// Cells that belong to no value. They start each call as `initial`.
  CellSlot temporary(ArrayRef<Cell> initial);
  CellSlot temporary(size_t count) { return temporary(std::vector<Cell>(count)); }
  Slot temporarySlot(Type type);
  /// Makes a scalar or vector a constant. It then needs no step.
  void setConstant(Value value, ArrayRef<Cell> contents);

  /// Adds a step for the op that is being translated. A rule may add any number.
  void emit(Step step);
  /// Gives the results the operands' values, which must have as many cells.
  void emitMoves(OperandRange from, ValueRange to) { emit(moves(from, to)); }
  Moves moves(OperandRange from, ValueRange to) { return {consumed(from), slots(to)}; }

  /// All of a block but its terminator, which is left to the rule of the op that holds it.
  Code block(Block &block);
  /// One op by its rule, such as one inside a terminator.
  Code single(Operation *op);
  /// Blocks that branch to each other. The entry's arguments must be set first; any terminator
  /// without successors moves its operands to `results`.
  Step region(Region &region, ArrayRef<Slot> results);

  /// Whether `lanewise` can translate this block of scalars.
  static bool canRunInLanes(Block &block);
  /// As `block`, for `Frame::lanes` points at once: each value of the block has a run of cells.
  /// `prologue` spreads the values from outside. Afterwards `inLanes` finds any value's run.
  Code lanewise(Block &block, Code &prologue);
  CellSlot inLanes(Value value);

  Program &program;

private:
  void translate(Operation *op);
  void emitElementwise(Operation *op, ArrayRef<Rules::KernelRule> rules);
  Operation *findLastUser(Value value);
  bool isLastUse(OpOperand &use);
  void emitReleases(ValueRange values, Operation *after);
  CellSlot allocateRun(Value value);

  Function &function;
  DenseMap<Value, Slot> known;
  Code *code = nullptr;
  Operation *current = nullptr;
  /// While `lanewise` is at work, and the runs that stand for values from outside its block.
  Block *wideBlock = nullptr;
  DenseMap<Value, CellSlot> spread;
  /// Runs are needed only while their op is at work, so all such ops share them.
  SmallVector<CellSlot> runs;
  size_t runsInUse = 0;
  DenseMap<Value, Operation *> lastUsers;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_TRANSLATOR_H
