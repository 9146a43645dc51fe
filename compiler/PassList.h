// Passes in order, each with the ops that it is nested in. Unlike a pass manager's, the list can be
// taken apart: a compile runs it as a whole, and bisection one pass at a time.

#ifndef STEPWELL_COMPILER_PASSLIST_H
#define STEPWELL_COMPILER_PASSLIST_H

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

#include <list>

namespace stepwell {

struct NestedPass {
  /// Passes that are nested alike, and follow each other, run on one op after another.
  void moveTo(mlir::OpPassManager &pm) {
    mlir::OpPassManager *inner = &pm;
    for (llvm::StringRef name : nesting)
      inner = &inner->nest(name);
    inner->addPass(std::move(pass));
  }

  /// The names of ops, from the outside in.
  std::vector<llvm::StringRef> nesting;
  std::unique_ptr<mlir::Pass> pass;
};

class PassList {
public:
  void addPass(std::unique_ptr<mlir::Pass> pass) { passes->push_back({nesting, std::move(pass)}); }

  /// Another way to add to the same list, which lives as long as this one.
  template <typename Op>
  PassList &nest() {
    PassList &inner = nested.emplace_back();
    inner.passes = passes;
    inner.nesting = nesting;
    inner.nesting.push_back(Op::getOperationName());
    return inner;
  }

  std::vector<NestedPass> take() { return std::exchange(*passes, {}); }
  void moveTo(mlir::OpPassManager &pm) {
    for (NestedPass &pass : take())
      pass.moveTo(pm);
  }

private:
  std::shared_ptr<std::vector<NestedPass>> passes = std::make_shared<std::vector<NestedPass>>();
  std::vector<llvm::StringRef> nesting;
  std::list<PassList> nested;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_PASSLIST_H
