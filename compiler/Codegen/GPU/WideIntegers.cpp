// Upstream's emulation of wide integers has no division, and holds the halves in a vector. Here
// divisions and conversions are first spelled with simpler ops on the wide type, and those are
// split.

#include "compiler/Codegen/GPU/WideIntegers.h"

#include "compiler/Codegen/GPU/Retyper.h"
#include "compiler/Dialect/Term.h"
#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

static Bits negateIf(Bits condition, Bits x) { return x.unless(condition, x.like(0) - x); }

/// The quotient and the remainder: by the narrower instruction where that holds both operands, and
/// else one bit at a time.
static Values divideUnsigned(Emitter &b, Bits x, Bits y) {
  unsigned width = x.width();
  Condition isShort(b, Value(((x | y) >> width / 2).is(0)));
  auto divideShort = [&] {
    Value low = x.resize(width / 2);
    Value divisor = y.resize(width / 2);
    return Values{Bits(b, b.createOrFold<arith::DivUIOp>(low, divisor)).resize(width),
                  Bits(b, b.createOrFold<arith::RemUIOp>(low, divisor)).resize(width)};
  };
  auto divideLong = [&] {
    return emitFor(b, 0, width, 1, Values{x, x.like(0)}, [&](Index, ValueRange state) {
      Bits quotient(b, state[0]);
      Bits rest = Bits(b, state[1]) << 1 | quotient >> (width - 1);
      Bits isLess = rest.isBelow(y) & (Bits(b, state[1]) > -1);
      return Values{quotient << 1 | (isLess ^ 1).resize(width), (rest - y).unless(isLess, rest)};
    });
  };
  return emitIf(b, ~isShort, divideLong, emitIf(b, isShort, divideShort, Values{x, x}));
}

/// The leading half, with a trace of what is dropped, rounds as the whole would.
static Value toFloat(Operation *op, Bits x) {
  TermBuilder b(op);
  Type type = op->getResult(0).getType();
  unsigned half = x.width() / 2;
  Bits isNegative = isa<arith::SIToFPOp>(op) ? x < 0 : x.like(0).resize(1);
  Bits magnitude = negateIf(isNegative, x);
  Bits zeros = (magnitude >> half).resize(half).countLeadingZeros();
  Bits shift = zeros.like(half) - zeros;
  Bits kept = magnitude >> shift.resize(x.width());
  Bits trace = (kept << shift.resize(x.width())).is(magnitude) ^ 1;
  auto convert = [&](Bits value) { return Term(b, value).to(type, /*isUnsigned=*/true); };
  Term result = convert(kept.resize(half) | trace.resize(half));
  for (Bits part : {shift >> 1, shift - (shift >> 1)})
    result = result * convert(part.like(1) << part);
  return select(Term(b, isNegative), -result, result).get();
}

static Value fromFloat(Emitter &at, Operation *op, unsigned width) {
  TermBuilder b(op);
  Term x(b, op->getOperand(0));
  double unit = std::ldexp(1, static_cast<int>(width / 2));
  Term high = apply<math::FloorOp>(abs(x) * (1 / unit));
  auto convert = [&](Term part) {
    return Bits(at, part.to(b.getIntegerType(width / 2), /*isUnsigned=*/true).get()).resize(width);
  };
  Bits magnitude = convert(high) << width / 2;
  return negateIf({at, (x < 0).get()}, magnitude | convert(abs(x) - high * unit));
}

static Values expandWide(Emitter &b, Operation *op, unsigned width) {
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op) && op->getResult(0).getType().isInteger(width))
    return {fromFloat(b, op, width)};
  if (op->getNumOperands() == 0 || !op->getOperands().back().getType().isInteger(width) ||
      !op->getOperand(0).getType().isInteger(width))
    return {};
  Bits x(b, op->getOperand(0));
  Bits y(b, op->getOperands().back());
  auto divideMagnitudes = [&](size_t which) {
    return Bits(b, divideUnsigned(b, negateIf(x < 0, x), negateIf(y < 0, y))[which]);
  };
  Value result =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](arith::DivUIOp) { return divideUnsigned(b, x, y)[0]; })
          .Case([&](arith::RemUIOp) { return divideUnsigned(b, x, y)[1]; })
          .Case([&](arith::DivSIOp) { return negateIf((x ^ y) < 0, divideMagnitudes(0)); })
          .Case([&](arith::RemSIOp) { return negateIf(x < 0, divideMagnitudes(1)); })
          .Case([&](arith::MinSIOp) { return x.unless(y < x, y); })
          .Case([&](arith::MaxSIOp) { return x.unless(x < y, y); })
          .Case([&](arith::MinUIOp) { return x.unless(y.isBelow(x), y); })
          .Case([&](arith::MaxUIOp) { return x.unless(x.isBelow(y), y); })
          .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto) { return toFloat(op, x); })
          .Default(Value());
  return result ? Values{result} : Values();
}

namespace {

class Splitter : public Retyper {
public:
  Splitter(gpu::LaunchOp launch, unsigned width) : Retyper(launch), half(width / 2) {}

private:
  struct Pair {
    Bits low;
    Bits high;
  };

  SmallVector<Type, 2> convert(Type type) const override {
    return SmallVector<Type, 2>(type.isInteger(2 * half) ? 2 : 0,
                                IntegerType::get(type.getContext(), half));
  }

  Pair get(Value value) {
    Values both = getParts(value);
    return {{b, both[0]}, {b, both[1]}};
  }

  Values rewrite(Operation *op) override {
    Type type = op->getResult(0).getType();
    if (APInt bits; matchPattern(op, m_ConstantInt(&bits)))
      return {
          arith::ConstantIntOp::create(b, b.getIntegerType(half), bits.trunc(half)),
          arith::ConstantIntOp::create(b, b.getIntegerType(half), bits.extractBits(half, half))};
    if (!op->getOperand(0).getType().isInteger(2 * half))
      return extend(op);
    Pair x = get(op->getOperand(0));
    if (op->getNumOperands() == 1)
      return {type.isIndex() ? b.createOrFold<arith::IndexCastOp>(type, Value(x.low))
                             : x.low.as(type)};
    Pair y = get(op->getOperand(1));
    if (auto comparison = dyn_cast<arith::CmpIOp>(op))
      return {compare(comparison.getPredicate(), x, y)};
    Pair result = combine(op, x, y);
    return {result.low, result.high};
  }

  Values extend(Operation *op) {
    Value source = op->getOperand(0);
    Type type = b.getIntegerType(half);
    bool isSigned = isa<arith::ExtSIOp, arith::IndexCastOp>(op);
    if (source.getType().isIndex())
      source = b.createOrFold<arith::IndexCastOp>(type, source);
    else if (source.getType() != type)
      source = isSigned ? b.createOrFold<arith::ExtSIOp>(type, source) : Bits(b, source).as(type);
    Bits low(b, source);
    return {low, isSigned ? low.shiftRightSigned(half - 1) : low.like(0)};
  }

  Value compare(arith::CmpIPredicate predicate, Pair x, Pair y) {
    using enum arith::CmpIPredicate;
    arith::CmpIPredicate ofLows = predicate == slt   ? ult
                                  : predicate == sle ? ule
                                  : predicate == sgt ? ugt
                                  : predicate == sge ? uge
                                                     : predicate;
    Bits highs(b, b.createOrFold<arith::CmpIOp>(predicate, Value(x.high), Value(y.high)));
    return highs.unless(x.high.is(y.high),
                        Bits(b, b.createOrFold<arith::CmpIOp>(ofLows, Value(x.low), Value(y.low))));
  }

  Bits multiplyHigh(Bits x, Bits y) {
    if (half == 32)
      return {b, arith::MulUIExtendedOp::create(b, x, y).getHigh()};
    Bits middle = (x >> 32) * (y & UINT32_MAX) + ((x & UINT32_MAX) * (y & UINT32_MAX) >> 32);
    Bits other = (x & UINT32_MAX) * (y >> 32) + (middle & UINT32_MAX);
    return (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32);
  }

  Pair shift(Operation *op, Pair x, Bits count) {
    Bits within = count & (half - 1);
    Bits rest = within ^ (half - 1);
    Bits isNear = (count & half).is(0);
    Bits zero = count.like(0);
    if (isa<arith::ShLIOp>(op)) {
      Bits low = x.low << within;
      return {zero.unless(isNear, low), low.unless(isNear, x.high << within | x.low >> 1 >> rest)};
    }
    bool isSigned = isa<arith::ShRSIOp>(op);
    Bits high = isSigned ? x.high.shiftRightSigned(within) : x.high >> within;
    return {high.unless(isNear, x.low >> within | x.high << 1 << rest),
            (isSigned ? x.high.shiftRightSigned(half - 1) : zero).unless(isNear, high)};
  }

  Pair combine(Operation *op, Pair x, Pair y) {
    if (isa<arith::AddIOp>(op)) {
      Bits low = x.low + y.low;
      return {low, x.high + y.high + low.isBelow(x.low).resize(half)};
    }
    if (isa<arith::SubIOp>(op))
      return {x.low - y.low, x.high - y.high - x.low.isBelow(y.low).resize(half)};
    if (isa<arith::MulIOp>(op))
      return {x.low * y.low, multiplyHigh(x.low, y.low) + x.low * y.high + x.high * y.low};
    if (isa<arith::AndIOp>(op))
      return {x.low & y.low, x.high & y.high};
    if (isa<arith::OrIOp>(op))
      return {x.low | y.low, x.high | y.high};
    if (isa<arith::XOrIOp>(op))
      return {x.low ^ y.low, x.high ^ y.high};
    assert((isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op)) && "it has been simplified");
    return shift(op, x, y.low);
  }

  unsigned half;
};

} // namespace

void splitIntegers(gpu::LaunchOp launch, unsigned width) {
  expandOps(launch, [&](Emitter &b, Operation *op) { return expandWide(b, op, width); });
  Splitter(launch, width).run();
}

} // namespace stepwell
