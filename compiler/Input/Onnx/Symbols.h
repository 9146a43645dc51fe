// Keeps the host's integers in one normal form, a polynomial in the sizes that are not known. So
// two sizes that are equal by algebra are one value, however a model has worked them out:
//   (batch * length * 384) / (batch * 32 * length)  ->  12        length == -1  ->  false

#ifndef STEPWELL_COMPILER_INPUT_ONNX_SYMBOLS_H
#define STEPWELL_COMPILER_INPUT_ONNX_SYMBOLS_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <map>

namespace stepwell::from_onnx {

/// It emits ops, so it must not be used inside the body of a generic.
class Symbols {
public:
  explicit Symbols(Emitter &b) : b(b) {}

  /// Takes a scalar of any type, and folds what is constant.
  Value simplify(Value value);
  Index simplify(Index index);
  Condition simplify(Condition condition);
  /// `integer` is an index, or an i64.
  Index toIndex(Value integer) { return emit(expand(integer)); }

  /// Simplifies what is known not to be negative.
  Index noteSize(Index size);
  /// The quotient, or anything at all if `divisor` is not positive.
  Index divideSizes(Index dividend, Index divisor);
  /// Whether `part` is the lesser of `whole` and a constant above 1.
  bool isCapped(Index part, Index whole);

private:
  /// From the atoms of each term, in order, to its factor.
  using Polynomial = std::map<std::vector<size_t>, int64_t>;
  enum class Kind : uint8_t { Opaque, Quotient, Remainder, Minimum, Maximum, Choice };
  struct Atom {
    Index value;
    bool isNatural = false;
    Kind kind = Kind::Opaque;
    Polynomial x = {}, y = {};
  };

  Polynomial expand(Value integer);
  Polynomial expand(Index index);
  std::optional<Polynomial> expandOp(Operation *op);
  Polynomial divide(Kind kind, const Polynomial &x, const Polynomial &y);
  Polynomial intern(Atom atom, Value condition, function_ref<Index(Index, Index)> compute);
  Value fold(Value value);
  std::optional<bool> decide(arith::CmpIOp comparison);
  bool isNatural(const Polynomial &polynomial) const;
  Index emit(const Polynomial &polynomial);
  bool isVisible(Index index) const;

  Emitter &b;
  std::vector<Atom> atoms;
  DenseMap<Value, Polynomial> expanded;
  DenseMap<Value, Value> simplified;
  std::map<std::tuple<Kind, Polynomial, Polynomial, const void *>, size_t> interned;
  std::map<Polynomial, Index> emitted;
};

} // namespace stepwell::from_onnx

#endif // STEPWELL_COMPILER_INPUT_ONNX_SYMBOLS_H
