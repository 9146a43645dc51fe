// When things happen in a function of structured control flow, and when a value is last used.
// Both take time in proportion to the ops and their depth.

#ifndef STEPWELL_COMPILER_STREAM_LIVENESS_H
#define STEPWELL_COMPILER_STREAM_LIVENESS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Numbers ops in the order of their text. Unlike `isBeforeInBlock`, it is not recomputed after
/// each change; it knows only the ops that were there when it was made.
class Timeline {
public:
  explicit Timeline(Operation *function) { number(function); }

  int64_t begin(Operation *op) const { return spans.at(op).first; }
  /// Just after `op` and all that it holds.
  int64_t end(Operation *op) const { return spans.at(op).second; }
  /// The first time at which `value` is there, in a block that sees it.
  int64_t ready(Value value) const;

private:
  void number(Operation *op);

  DenseMap<Operation *, std::pair<int64_t, int64_t>> spans;
  int64_t now = 0;
};

/// For each value and each block that sees it, the last op of the block that uses it, or holds one
/// that does.
class LastUses {
public:
  struct Use {
    Operation *op = nullptr;
    /// The uses in and under `op`.
    int64_t count = 0;
    /// Whether one of them takes the value over.
    bool isTaken = false;
  };

  /// Uses come in the order of their text, those of an op before those under it.
  void add(Value value, Operation *user, bool takes = false);
  Use &in(Block *block, Value value) { return uses[{block, value}]; }
  /// Whether no path uses `value` after `user`, not even another trip of a loop.
  bool isLast(Value value, Operation *user) const;

private:
  DenseMap<std::pair<Block *, Value>, Use> uses;
};

/// Whether `op`, in host code on buffers, hands its operands over to other names: a loop takes its
/// first buffers, and a terminator of `scf` passes buffers on.
bool takesBuffers(Operation *op);

/// Whether the function must free `root`, or hand it over.
bool isTemporary(Value root);

} // namespace stepwell

#endif // STEPWELL_COMPILER_STREAM_LIVENESS_H
