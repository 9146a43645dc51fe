// Arithmetic on indices and structured control flow, for passes that write IR by hand.
//
// An `Index` is a number known now or an SSA value, so one formula serves static and dynamic
// sizes, and what is known folds away as it is built:
//   ceilDiv(n, 16) * 16   is 1008 for n = 1000, and three ops for a dynamic n.

#ifndef STEPWELL_COMPILER_DIALECT_INDEX_H
#define STEPWELL_COMPILER_DIALECT_INDEX_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Operations on an `Index` insert at its emitter's insertion point of the moment.
using Emitter = ImplicitLocOpBuilder;

template <typename Constant>
class KnownOrValue {
public:
  KnownOrValue(Constant constant = {}) : constant(constant) {}
  KnownOrValue(Emitter &emitter, OpFoldResult source);

  std::optional<Constant> known() const { return value ? std::nullopt : std::optional(constant); }
  bool is(Constant other) const { return known() == other; }
  bool isSameAs(KnownOrValue other) const {
    return value == other.value && known() == other.known();
  }
  /// Emits a constant if need be.
  Value get(Emitter &b) const;
  /// Null if known.
  Emitter *getEmitter() const { return emitter; }

private:
  Constant constant = {};
  Value value;
  Emitter *emitter = nullptr;
};

using Index = KnownOrValue<int64_t>;
using Condition = KnownOrValue<bool>;

Index operator+(Index x, Index y);
Index operator-(Index x, Index y);
Index operator*(Index x, Index y);
/// Division is for a dividend that is not negative and a positive divisor.
Index operator/(Index x, Index y);
Index operator%(Index x, Index y);
Index ceilDiv(Index x, Index y);
Index roundUp(Index x, Index multiple);
Index roundDown(Index x, Index multiple);
Index min(Index x, Index y);
Index max(Index x, Index y);
Index clamp(Index x, Index low, Index high);
Index select(Condition condition, Index ifTrue, Index ifFalse);
Index product(ArrayRef<Index> factors);

/// On known numbers. They wrap around, as the ops do: a program may name sizes that overflow.
inline int64_t plus(int64_t x, int64_t y) { return *(Index(x) + y).known(); }
inline int64_t times(int64_t x, int64_t y) { return *(Index(x) * y).known(); }

Condition operator<(Index x, Index y);
Condition operator<=(Index x, Index y);
inline Condition operator>(Index x, Index y) { return y < x; }
inline Condition operator>=(Index x, Index y) { return y <= x; }
Condition equal(Index x, Index y);
Condition operator&(Condition x, Condition y);
Condition operator|(Condition x, Condition y);
Condition operator~(Condition x);

/// One size, or all, of a tensor or a buffer.
Index sizeOf(Emitter &b, Value array, int64_t dimension);
SmallVector<Index> sizesOf(Emitter &b, Value array);

/// The coordinates of row-major position `flat` in an array of these positive sizes.
SmallVector<Index> delinearize(Index flat, ArrayRef<Index> sizes);

/// `total` cut into `parts` ranges that start at multiples of `unit` and differ by at most one
/// unit.
struct Split {
  Index total;
  Index parts;
  Index unit = 1;

  Index begin(Index part) const;
  Index end(Index part) const { return begin(part + 1); }
  /// The longest range, rounded up to whole units.
  Index longest() const { return ceilDiv(ceilDiv(total, unit), parts) * unit; }
};

/// A loop known to run once or never leaves no loop, and likewise a known condition no branch.
using Values = SmallVector<Value>;
void emitFor(Emitter &b, Index begin, Index end, Index step, function_ref<void(Index)> body);
Values emitFor(Emitter &b, Index begin, Index end, Index step, ValueRange initial,
               function_ref<Values(Index, ValueRange)> body);
void emitIf(Emitter &b, Condition condition, function_ref<void()> then,
            function_ref<void()> otherwise = nullptr);
/// Gives what `then` gives if `condition` holds, else `otherwise`.
Values emitIf(Emitter &b, Condition condition, function_ref<Values()> then, ValueRange otherwise);
/// Runs `body` for the one of `cases` that equals `selector`. The last is the default.
void emitSwitch(Emitter &b, Index selector, ArrayRef<int64_t> cases,
                function_ref<void(int64_t)> body);
/// Ends the call unless `condition` holds. Each "{}" stands for the next of `values`.
void emitCheck(Emitter &b, Condition condition, const Twine &message, ArrayRef<Index> values);
/// A grid that shares `items` among `workers` threads. Each workgroup gets a range of them.
void emitGrid(Emitter &b, Index items, Index workers, function_ref<void(Index, Index)> body);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_INDEX_H
