// Computes the reductions of a kernel, as the evaluator comes to need their elements. Where its
// lanes hold different elements, each runs the reduction's loops in order. Where all hold one, the
// lanes share that element's loops and are combined in the end.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_REDUCER_H
#define STEPWELL_COMPILER_CODEGEN_CPU_REDUCER_H

#include "compiler/Codegen/Common/Evaluator.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

class Reducer : public Reductions {
public:
  Reducer(Evaluator &evaluator, sw::KernelOp kernel, int64_t lanes);

  Values reduce(linalg::GenericOp op, ArrayRef<Coordinate> loops, ValueRange initial,
                Lanes lanes) override;
  Values reduceTogether(linalg::GenericOp op, ArrayRef<Position> rows, ValueRange initial,
                        Lanes lanes) override;

  /// A reduction may be staged: its longest group of loops is cut into parts, whose results wait in
  /// scratch and are combined, always in order, when they are read or by `mergeParts`.
  Index getStagedLength(linalg::GenericOp op);
  void stage(linalg::GenericOp op, const Split &parts);
  bool isStaged(Operation *op) const override { return stages.contains(op); }
  /// Adds the iterations from `begin` to `end` of that group to `part`, at a position of the first
  /// result.
  void addToPart(linalg::GenericOp op, Index part, Condition starts, Index begin, Index end,
                 ArrayRef<Coordinate> position, Lanes lanes);

  /// Combines the parts now, and not each time that a result is read.
  void mergeParts(linalg::GenericOp op);

  /// At the start of a workgroup: makes room to keep each costly row that a reduction computes and
  /// a later op reads again, such as the exponentials of a softmax.
  void allocateKeptRows();
  Value readKeptRow(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) override;

private:
  struct Range {
    Loops group;
    Index begin;
    Index end;
  };
  struct Stage {
    Index parts;
    /// Whether each range that is added to a part starts at a whole vector of the own lanes.
    bool isAligned;
    SmallVector<Address> results;
  };
  struct KeptRow {
    OpOperand *use;
    Index count;
    Address scratch;
    /// The row that it holds, unknown along the row, and where that was computed.
    Position position;
    Block *block = nullptr;
  };

  SmallVector<Range> getRanges(linalg::GenericOp op);
  void enter(linalg::GenericOp op, Position &loops, const Range &range, const Coordinate &flat,
             int64_t lanes);
  Values runInOrder(linalg::GenericOp op, std::vector<Position> rows, ArrayRef<Range> ranges,
                    Values running, Lanes lanes);
  void hoistInputs(linalg::GenericOp op, ArrayRef<Coordinate> loops, Lanes lanes);
  Values runOnOwnLanes(linalg::GenericOp op, Position loops, ArrayRef<Range> ranges,
                       Values running);
  Values run(linalg::GenericOp op, ArrayRef<Coordinate> loops, ArrayRef<Range> ranges,
             Values running, Lanes lanes, bool isAligned);
  Coordinate locatePart(linalg::GenericOp op, Index part, ArrayRef<Coordinate> loops,
                        int64_t lanes);
  Coordinate locateInRow(const KeptRow &row, ArrayRef<Coordinate> position, int64_t lanes);

  Evaluator &evaluator;
  Emitter &b;
  int64_t ownLanes;
  DenseMap<Operation *, ReductionPlan> plans;
  DenseMap<Operation *, Stage> stages;
  llvm::MapVector<Value, KeptRow> keptRows;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_REDUCER_H
