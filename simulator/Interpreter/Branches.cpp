// Translates a region whose blocks branch to each other.

#include "simulator/Interpreter/Translator.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

namespace stepwell::sim {
namespace {

struct Edge {
  Moves moves;
  /// A block's number, or -1 to leave the region.
  int target = -1;
};

struct BasicBlock {
  const Edge &choose(Frame &frame) const {
    if (edges.size() == 1)
      return edges.front();
    if (frame[selector]->undefined)
      undefinedReaches("a branch");
    const uint64_t *found = llvm::find(cases, frame[selector]->bits);
    return edges[found == cases.end() ? 0 : found - cases.begin() + 1];
  }

  Code code;
  Operation *terminator = nullptr;
  /// The first edge is the default, and edge i + 1 is taken when `selector` equals `cases[i]`.
  SmallVector<Edge, 0> edges;
  CellSlot selector;
  SmallVector<uint64_t> cases;
};

} // namespace

static void describeExit(Translator &t, BasicBlock &block, ArrayRef<Slot> results,
                         const DenseMap<Block *, int> &numbers) {
  Operation *exit = block.terminator;
  if (!exit || exit->getNumSuccessors() == 0) {
    block.edges.push_back({exit ? Moves(t.consumed(exit->getOperands()), results) : Moves()});
    return;
  }
  if (auto branch = dyn_cast<cf::CondBranchOp>(exit)) {
    block.selector = t.cells(branch.getCondition());
    block.cases = {0};
  } else if (auto select = dyn_cast<cf::SwitchOp>(exit); select && select.getCaseValues()) {
    block.selector = t.cells(select.getFlag());
    for (const APInt &value : select.getCaseValues()->getValues<APInt>())
      block.cases.push_back(value.getLimitedValue());
  } else if (!isa<cf::BranchOp, cf::SwitchOp>(exit)) {
    unsupported("the interpreter does not know this op");
  }
  for (auto [i, successor] : llvm::enumerate(exit->getSuccessors())) {
    OperandRange operands =
        cast<BranchOpInterface>(exit).getSuccessorOperands(i).getForwardedOperands();
    block.edges.push_back({t.moves(operands, successor->getArguments()), numbers.at(successor)});
  }
}

Step Translator::region(Region &region, ArrayRef<Slot> results) {
  DenseMap<Block *, int> numbers;
  for (Block &source : region)
    numbers.try_emplace(&source, numbers.size());
  std::vector<BasicBlock> blocks;
  for (Block &source : region) {
    BasicBlock &target = blocks.emplace_back();
    target.code = block(source);
    target.terminator = source.mightHaveTerminator() ? source.getTerminator() : nullptr;
    try {
      describeExit(*this, target, results, numbers);
    } catch (Fault &fault) {
      fault.op = target.terminator;
      throw;
    }
  }
  return [blocks = std::move(blocks)](Frame &frame) {
    for (int next = 0; next >= 0;) {
      const BasicBlock &block = blocks[next];
      try {
        block.code(frame);
        const Edge &edge = block.choose(frame);
        edge.moves(frame);
        next = edge.target;
      } catch (Fault &fault) {
        if (!fault.op)
          fault.op = block.terminator;
        throw;
      }
    }
  };
}

} // namespace stepwell::sim
