// Finds the work of a function that depends on constants alone, and is worth doing only once.
//
//   t = transpose(w : i8);  d = dequantize(t);  r = add(x, d)
//
// Here t is a root: it is stored in place of w. d is constant too, but four times the size, so it
// stays to be fused into its user.

#ifndef STEPWELL_COMPILER_CONSTANTS_CONSTANTWORK_H
#define STEPWELL_COMPILER_CONSTANTS_CONSTANTWORK_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {

class ConstantWork {
public:
  enum class Kind {
    /// Work on literals, even if it holds checks.
    Literal,
    LiteralThatCannotFail,
    /// Work on what is known at load. It holds no check: that would fail the whole module for a
    /// branch that may never be taken.
    Late,
  };

  ConstantWork(ArrayRef<func::FuncOp> functions, Kind kind);

  ArrayRef<Value> getRoots() const { return roots; }
  bool canFail() const { return hasChecks; }

  /// Emits the work, and gives the copy of each root.
  Values clone(Emitter &b) const;
  /// Makes the roots' users read these, and erases the work that is then unused.
  void replaceRoots(ArrayRef<ElementsAttr> values);

private:
  struct Facts {
    /// About how many bytes of stored data the value is made from.
    int64_t storedBytes = 0;
    /// Whether making it takes more than reshapes and fills.
    bool takesWork = false;
    bool isLate = false;
  };

  void visit(Block &block);
  std::optional<Facts> analyze(Operation *op) const;
  bool isWorthStoring(Value value) const;
  void chooseRoots();

  Kind kind;
  /// The ops whose results are constant, each after its operands.
  llvm::MapVector<Operation *, Facts> constant;
  Values roots;
  /// The ops that the roots are made by, last first.
  SmallVector<Operation *> work;
  bool hasChecks = false;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_CONSTANTWORK_H
