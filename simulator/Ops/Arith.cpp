// The `arith` dialect: constants, selection, and ops on integers. ArithFloat.cpp has the rest.

#include "simulator/Interpreter/Constants.h"
#include "simulator/Ops/Elementwise.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell::sim {

static void appendCells(const APInt &bits, SmallVectorImpl<Cell> &cells) {
  for (uint64_t word : ArrayRef(bits.getRawData(), bits.getNumWords()))
    cells.push_back({word});
}

void translateConstant(Translator &t, Value result, Attribute value) {
  Type type = result.getType();
  if (auto shaped = dyn_cast<ShapedType>(type)) {
    if (std::optional<Array> known = isa<VectorType>(type) ? readConstant(value) : std::nullopt)
      return t.setConstant(result, known->readAll());
    return t.emit([value, shaped, to = t.slot(result)](Frame &f) {
      Array array = f.machine.getConstant(value, shaped);
      if (to.isArray)
        f[to.array] = std::move(array);
      else
        llvm::copy(array.readAll(), f[to.cells]);
    });
  }
  SmallVector<Cell> cells;
  auto parts = dyn_cast<ArrayAttr>(value);
  for (Attribute part : parts ? parts.getValue() : ArrayRef(value)) {
    if (auto integer = dyn_cast<IntegerAttr>(part))
      appendCells(integer.getValue(), cells);
    else if (auto real = dyn_cast<FloatAttr>(part))
      appendCells(real.getValue().bitcastToAPInt(), cells);
  }
  if (cells.size() != Element::of(type).cells)
    unsupported("this kind of constant cannot be run");
  t.setConstant(result, cells);
}

namespace {
struct Promises {
  explicit Promises(Operation *op) {
    if (auto flags = dyn_cast_if_present<arith::ArithIntegerOverflowFlagsInterface>(op)) {
      noSignedWrap = flags.hasNoSignedWrap();
      noUnsignedWrap = flags.hasNoUnsignedWrap();
    }
    isExact = op && op->hasAttr("isExact");
  }

  bool noSignedWrap = false;
  bool noUnsignedWrap = false;
  bool isExact = false;
};
} // namespace

constexpr const char *kOverflowed = "it overflows, though its flags promise otherwise";
constexpr const char *kInexact = "it drops bits, though it is marked exact";
constexpr const char *kShiftedTooFar = "it shifts by the width or more";

/// `overflows(a, b, &result)` is one of the compiler's checked operations.
template <typename Checked>
static void addWrapping(Rules &rules, StringRef name, Checked overflows) {
  rules.addElementwise(name, [=](Operation *op, Type type, Type) {
    return bitKernel<2>(type, type, [overflows, promises = Promises(op)](auto a, auto b) {
      decltype(a.u) asUnsigned = 0;
      decltype(a.s()) asSigned = 0;
      bool wraps = overflows(a.u, b.u, &asUnsigned) || asUnsigned > a.mask();
      // A bit of the result depends on no higher bit of an operand.
      if (auto undefined = a.undefined | b.undefined)
        return promises.noUnsignedWrap || promises.noSignedWrap
                   ? a.poisoned(nullptr)
                   : a.with(asUnsigned, undefined | -undefined);
      if ((promises.noUnsignedWrap && wraps) ||
          (promises.noSignedWrap &&
           (overflows(a.s(), b.s(), &asSigned) || asSigned != a.extend(asSigned))))
        return a.poisoned(kOverflowed);
      return a.with(asUnsigned);
    });
  });
}

template <typename F>
static void addInteger(Rules &rules, StringRef name, F f) {
  rules.addElementwise(
      name, [f](Operation *, Type type, Type result) { return integerKernel(type, result, f); });
}

/// `f` takes the quotient, rounded towards zero, the remainder, and the divisor.
template <bool IsSigned, typename F>
static void addDivision(Rules &rules, StringRef name, F f) {
  rules.addElementwise(name, [f](Operation *op, Type type, Type) {
    return integerKernel(type, type, [f, isExact = Promises(op).isExact](auto a, auto b) {
      if (b.u == 0)
        illegal("division by zero");
      auto divide = [&](auto x, auto y) {
        return isExact && x % y != 0 ? a.poisoned(kInexact) : a.with(f(x / y, x % y, y));
      };
      if constexpr (!IsSigned)
        return divide(a.u, b.u);
      else // The most negative number divided by -1 is itself.
        return b.s() == -1 ? divide(a.extend(-a.u), decltype(a.s()){1}) : divide(a.s(), b.s());
    });
  });
}

static void addDivisions(Rules &rules) {
  auto quotient = [](auto q, auto, auto) { return q; };
  auto remainder = [](auto, auto r, auto) { return r; };
  auto ceiling = [](auto q, auto r, auto d) { return q + (r != 0 && (r > 0) == (d > 0)); };
  addDivision<true>(rules, "arith.divsi", quotient);
  addDivision<false>(rules, "arith.divui", quotient);
  addDivision<true>(rules, "arith.remsi", remainder);
  addDivision<false>(rules, "arith.remui", remainder);
  addDivision<true>(rules, "arith.ceildivsi", ceiling);
  addDivision<false>(rules, "arith.ceildivui", ceiling);
  addDivision<true>(rules, "arith.floordivsi",
                    [](auto q, auto r, auto d) { return q - (r != 0 && (r > 0) != (d > 0)); });
}

/// `f` also takes the op's `Promises`.
template <int Arity, typename F>
static void addBitwise(Rules &rules, StringRef name, F f) {
  rules.addElementwise(name, [f](Operation *op, Type type, Type result) {
    return bitKernel<Arity>(
        type, result, [f, promises = Promises(op)](auto a, auto b) { return f(a, b, promises); });
  });
}

template <typename F>
static void addShift(Rules &rules, StringRef name, F shift) {
  addBitwise<2>(rules, name, [shift](auto a, auto b, Promises promises) {
    if (b.undefined || b.u >= a.width)
      return a.poisoned(b.undefined ? nullptr : kShiftedTooFar);
    if (promises.isExact && (a.u & ~a.undefined) << (8 * sizeof(a.u) - 1 - b.u) << 1 != 0)
      return a.poisoned(kInexact);
    auto result = a.with(shift(a, a.u, b.u) & a.mask(), shift(a, a.undefined, b.u));
    if (!a.undefined && ((promises.noUnsignedWrap && result.u >> b.u != a.u) ||
                         (promises.noSignedWrap && result.s() >> b.u != a.s())))
      return a.poisoned(kOverflowed);
    return result;
  });
}

static void addBitOps(Rules &rules) {
  // A defined 0 decides an AND, and a defined 1 an OR.
  addBitwise<2>(rules, "arith.andi", [](auto a, auto b, Promises) {
    return a.with(a.u & b.u,
                  (a.undefined | b.undefined) & (a.u | a.undefined) & (b.u | b.undefined));
  });
  addBitwise<2>(rules, "arith.ori", [](auto a, auto b, Promises) {
    return a.with(a.u | b.u,
                  (a.undefined | b.undefined) & (~a.u | a.undefined) & (~b.u | b.undefined));
  });
  addBitwise<2>(rules, "arith.xori", [](auto a, auto b, Promises) {
    return a.with(a.u ^ b.u, a.undefined | b.undefined);
  });
  addShift(rules, "arith.shli", [](auto, auto word, auto by) { return word << by; });
  addShift(rules, "arith.shrui", [](auto, auto word, auto by) { return word >> by; });
  addShift(rules, "arith.shrsi", [](auto a, auto word, auto by) {
    return static_cast<decltype(word)>(a.extend(word) >> by);
  });
  for (StringRef name : {"arith.extsi", "arith.index_cast"})
    addBitwise<1>(rules, name,
                  [](auto a, auto, Promises) { return a.with(a.s(), a.extend(a.undefined)); });
  for (StringRef name : {"arith.extui", "arith.index_castui", "arith.bitcast"})
    addBitwise<1>(rules, name, [](auto a, auto, Promises) { return a; });
  rules.addElementwise("arith.trunci", [](Operation *op, Type type, Type result) {
    return bitKernel<1>(
        type, result, [promises = Promises(op), width = getIntegerWidth(result)](auto a, auto) {
          decltype(a) narrow{a.u, 0, width};
          return !a.undefined && ((promises.noUnsignedWrap && a.u > narrow.mask()) ||
                                  (promises.noSignedWrap && narrow.s() != a.s()))
                     ? a.poisoned(kOverflowed)
                     : a;
        });
  });
}

static void addExtended(Rules &rules) {
  auto product = [](auto a, auto b) { return a.with(a.u * b.u); };
  for (bool isSigned : {true, false}) {
    StringRef name = isSigned ? "arith.mulsi_extended" : "arith.mului_extended";
    addInteger(rules, name, product);
    addInteger(rules, name, [isSigned](auto a, auto b) {
      if (a.width > 64)
        unsupported("the high half of a product of more than 64 bits cannot be run");
      using Wide = unsigned __int128;
      return a.with((isSigned ? static_cast<Wide>(a.s()) * b.s() : Wide{a.u} * b.u) >> a.width);
    });
  }
  addInteger(rules, "arith.addui_extended", [](auto a, auto b) { return a.with(a.u + b.u); });
  addInteger(rules, "arith.addui_extended",
             [](auto a, auto b) { return a.with(((a.u + b.u) & a.mask()) < a.u); });
}

Kernel compareIntegers(StringRef predicate, Type type, Type result) {
  bool isSigned = predicate.starts_with("s");
  bool whenLess = predicate == "ne" || predicate.contains('l');
  bool whenGreater = predicate == "ne" || predicate.contains('g');
  bool whenEqual = predicate == "eq" || (predicate != "ne" && predicate.ends_with("e"));
  return integerKernel(type, result, [=](auto a, auto b) {
    bool isLess = isSigned ? a.s() < b.s() : a.u < b.u;
    return a.with(a.u == b.u ? whenEqual : isLess ? whenLess : whenGreater);
  });
}

static void translateSelect(Translator &t, arith::SelectOp op) {
  t.emit([condition = t.cells(op.getCondition()), yes = t.consumed(op->getOpOperand(1)),
          no = t.consumed(op->getOpOperand(2)), to = t.slot(op),
          undefined = isa<VectorType>(op.getType()) ? Element::of(op.getType()).undefinedCell()
                                                    : Cell()](Frame &f) {
    if (to.isArray || !f[condition]->undefined)
      f.set(to, f.get(f.test(condition) ? yes : no));
    else
      std::fill_n(f[to.cells], to.cells.count, undefined);
  });
}

void addArithRules(Rules &rules) {
  rules.add([](Translator &t, arith::ConstantOp op) { translateConstant(t, op, op.getValue()); });
  rules.add(translateSelect);
  rules.addElementwise("arith.select", [](Operation *, Type, Type result) {
    Element element = Element::of(result);
    return Kernel{[element](size_t count, Cell *out, const Cell *condition, const Cell *yes,
                            const Cell *no) -> const char * {
                    for (size_t i = 0, part = 0; i < count; ++i) {
                      Cell test = condition[i];
                      for (size_t end = part + element.cells; part < end; ++part)
                        out[part] =
                            test.undefined ? element.undefinedCell() : (test.bits ? yes : no)[part];
                    }
                    return nullptr;
                  },
                  element};
  });

  addWrapping(rules, "arith.addi",
              [](auto a, auto b, auto *sum) { return __builtin_add_overflow(a, b, sum); });
  addWrapping(rules, "arith.subi",
              [](auto a, auto b, auto *rest) { return __builtin_sub_overflow(a, b, rest); });
  addWrapping(rules, "arith.muli",
              [](auto a, auto b, auto *product) { return __builtin_mul_overflow(a, b, product); });
  addInteger(rules, "arith.maxsi", [](auto a, auto b) { return a.s() > b.s() ? a : b; });
  addInteger(rules, "arith.minsi", [](auto a, auto b) { return a.s() < b.s() ? a : b; });
  addInteger(rules, "arith.maxui", [](auto a, auto b) { return a.u > b.u ? a : b; });
  addInteger(rules, "arith.minui", [](auto a, auto b) { return a.u < b.u ? a : b; });
  rules.addElementwise("arith.cmpi", [](Operation *op, Type type, Type result) {
    return compareIntegers(stringifyEnum(cast<arith::CmpIOp>(op).getPredicate()), type, result);
  });
  addDivisions(rules);
  addBitOps(rules);
  addExtended(rules);
  addArithFloatRules(rules);
}

} // namespace stepwell::sim
