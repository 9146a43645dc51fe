// Makes a kernel from a function of single numbers.

#ifndef STEPWELL_SIMULATOR_OPS_ELEMENTWISE_H
#define STEPWELL_SIMULATOR_OPS_ELEMENTWISE_H

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

/// An integer of any width that `Word` holds, which is `uint64_t` or `unsigned __int128`.
template <typename Word>
struct Integer {
  using Signed = std::conditional_t<sizeof(Word) == 8, int64_t, __int128>;

  static Integer load(const Cell *cells, size_t i, unsigned width) {
    if constexpr (sizeof(Word) > 8)
      if (width > 64)
        return {cells[2 * i].bits | Word{cells[2 * i + 1].bits} << 64,
                cells[2 * i].undefined | Word{cells[2 * i + 1].undefined} << 64, width};
    return {cells[i].bits, cells[i].undefined, width};
  }
  void store(Cell *cells, size_t i) const {
    Word value = u & mask();
    Word shadow = undefined & mask();
    if constexpr (sizeof(Word) > 8)
      if (width > 64) {
        i *= 2;
        cells[i + 1] = {static_cast<uint64_t>(value >> 64), static_cast<uint64_t>(shadow >> 64)};
      }
    cells[i] = {static_cast<uint64_t>(value), static_cast<uint64_t>(shadow)};
  }

  unsigned spareBits() const { return 8 * sizeof(Word) - width; }
  Word mask() const { return ~Word{0} >> spareBits(); }
  Signed extend(Word word) const { return static_cast<Signed>(word << spareBits()) >> spareBits(); }
  Signed s() const { return extend(u); }

  /// Results.
  template <typename Number>
  Integer with(Number value, Word shadow = 0) const {
    return {static_cast<Word>(value), shadow, width};
  }
  Integer poisoned(const char *reason) const { return {0, ~Word{0}, width, reason}; }

  /// Its value as unsigned.
  Word u = 0;
  Word undefined = 0;
  unsigned width = 0;
  const char *poison = nullptr;
};

inline unsigned getIntegerWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// `f` takes two `Integer`s, the same one twice if the op is unary, and says itself which bits of
/// its result are undefined.
template <int Arity, typename F>
Kernel bitKernel(Type operand, Type result, F f) {
  unsigned width = getIntegerWidth(operand);
  unsigned resultWidth = getIntegerWidth(result);
  auto forWord = [=]<typename Word>(Word) -> Kernel::Function {
    return [=](size_t count, Cell *out, const Cell *a, const Cell *b, const Cell *) {
      const char *poison = nullptr;
      for (size_t i = 0; i < count; ++i) {
        Integer<Word> value =
            f(Integer<Word>::load(a, i, width), Integer<Word>::load(Arity > 1 ? b : a, i, width));
        poison = value.poison ? value.poison : poison;
        value.width = resultWidth;
        value.store(out, i);
      }
      return poison;
    };
  };
  return {std::max(width, resultWidth) > 64 ? forWord(static_cast<unsigned __int128>(0))
                                            : forWord(uint64_t{0}),
          Element::of(result)};
}

/// As `bitKernel`, but one undefined bit of an operand makes the whole result undefined.
template <int Arity = 2, typename F>
Kernel integerKernel(Type operand, Type result, F f) {
  return bitKernel<Arity>(operand, result, [f](auto a, auto b) {
    return a.undefined | b.undefined ? a.poisoned(nullptr) : f(a, b);
  });
}

/// `f` takes one to three doubles, and gives a double that is rounded once, or else a bool.
template <typename F>
Kernel floatKernel(Type operand, Type result, F f, float relativeError = 0,
                   float absoluteError = 0) {
  constexpr int kArity = std::is_invocable_v<F, double>           ? 1
                         : std::is_invocable_v<F, double, double> ? 2
                                                                  : 3;
  Kernel::Function function = [f, from = Element::of(operand), to = Element::of(result)](
                                  size_t count, Cell *out, const Cell *a, const Cell *b,
                                  const Cell *c) -> const char * {
    // Copies, which the stores below cannot alias.
    const Element source = from;
    const Element target = to;
    for (size_t i = 0; i < count; ++i) {
      uint64_t undefined = 0;
      auto get = [&](const Cell *cells) {
        undefined |= cells[i].undefined;
        return source.toDouble(cells[i].bits);
      };
      auto value = [&] {
        if constexpr (kArity == 1)
          return f(get(a));
        else if constexpr (kArity == 2)
          return f(get(a), get(b));
        else
          return f(get(a), get(b), get(c));
      }();
      if constexpr (std::is_same_v<decltype(value), bool>)
        out[i].bits = value;
      else
        out[i].bits = target.fromDouble(value);
      out[i].undefined = undefined ? target.mask() : 0;
    }
    return nullptr;
  };
  return {std::move(function), Element::of(result), relativeError, absoluteError};
}

/// `predicate` is such as "slt".
Kernel compareIntegers(StringRef predicate, Type type, Type result);
void addArithFloatRules(Rules &rules);

/// Any scalar, vector or tensor that an attribute gives.
void translateConstant(Translator &t, Value result, Attribute value);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_ELEMENTWISE_H
