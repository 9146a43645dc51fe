// Each function reduces its argument to a short interval, takes a polynomial there, and undoes the
// reduction. Nothing branches, and nothing needs more of the chip than SSE2.

#include "compiler/Codegen/Math/Functions.h"

#include "compiler/Codegen/Math/Coefficients.h"

#include <cmath>
#include <numbers>

namespace stepwell::approximate {

using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr int kFractionBits = 23;
constexpr int kBias = 127;

/// A sum with one of these has no fraction, so the addition rounds to an integer, and that integer
/// is in the low bits of the sum.
constexpr double kRounder = 0x1.8p23;
constexpr double kWideRounder = 0x1.8p52;

/// The leading 16 bits of a constant. Their product with any exponent of an f32 is exact.
static double leadingBits(double constant) { return std::floor(constant * 0x1p16) * 0x1p-16; }

/// Gives a result that is not negative the sign of `x`.
static Term withSignOf(Term x, Term result) {
  return (result.reinterpret() | (x.reinterpret() ^ abs(x).reinterpret())).reinterpret();
}

//===------------------------------------------------------------------------------------------===//
// Exponentials
//===------------------------------------------------------------------------------------------===//

/// Where `scale` expects its exponent: with room for the bias of two floats.
constexpr double kScaleRounder = kRounder + 2 * kBias;

/// x * 2^n, given n + kScaleRounder. It takes two factors to overflow and underflow gradually.
static Term scale(Term x, Term rounded) {
  Term both = rounded.reinterpret();
  Term half = both >> 1;
  return x * (half << kFractionBits).reinterpret() * ((both - half) << kFractionBits).reinterpret();
}

static Term subtractLn2Times(Term n, Term x) {
  return multiplyAdd(n, leadingBits(ln2) - ln2, multiplyAdd(n, -leadingBits(ln2), x));
}

/// These two take |r| <= ln(2) / 2.
static Term expNearZero(Term r) {
  return multiplyAdd(multiplyAdd(polynomial(r, kExp), r, 1), r, 1);
}
static Term expm1NearZero(Term r) { return multiplyAdd(polynomial(r, kExp), r * r, r); }

// The lower limits are far below the last denormal: some chips are slow near it, and a masked
// softmax is full of minus infinity.
Term exp(Term x) {
  x = clamp(x, -170, 90);
  Term rounded = multiplyAdd(x, log2e, kScaleRounder);
  return scale(expNearZero(subtractLn2Times(rounded - kScaleRounder, x)), rounded);
}

Term exp2(Term x) {
  x = clamp(x, -245, 130);
  Term rounded = x + kScaleRounder;
  return scale(polynomial(x - (rounded - kScaleRounder), kExp2), rounded);
}

Term expm1(Term x) {
  Term bounded = clamp(x, -20, 89);
  // Half of the result, since the power of two overflows before the result does.
  double rounder = kRounder + kBias - 1;
  Term rounded = multiplyAdd(bounded, log2e, rounder);
  Term power = (rounded.reinterpret() << kFractionBits).reinterpret();
  Term near = expm1NearZero(subtractLn2Times(rounded - rounder, bounded));
  return select(abs(x) < 0x1p-25, x, multiplyAdd(near, power, power - 0.5) * 2);
}

namespace {
/// exp(x) = power * (1 + rest), for |x| < 80. It is for functions that flatten as |x| grows: they
/// hide the error of taking ln(2) in one piece.
struct QuickExp {
  explicit QuickExp(Term x) {
    double rounder = kRounder + kBias;
    Term rounded = multiplyAdd(x, log2e, rounder);
    power = (rounded.reinterpret() << kFractionBits).reinterpret();
    rest = expm1NearZero(multiplyAdd(rounded - rounder, -ln2, x));
  }

  Term power = 0;
  Term rest = 0;
};
} // namespace

Term tanh(Term x) {
  auto [power, rest] = QuickExp(atMost(abs(x), 10) * 2);
  Term grown = multiplyAdd(power, rest, power - 1);
  return withSignOf(x, grown / (grown + 2));
}

/// exp(r) is the quotient of Padé's two cubics, whose division is then the function's own.
Term logistic(Term x) {
  x = clamp(x, -20, 88.9);
  double rounder = kRounder + kBias;
  Term rounded = multiplyAdd(x, log2e, rounder);
  Term r = subtractLn2Times(rounded - rounder, x);
  Term even = multiplyAdd(r * r, 1.0 / 10, 1);
  Term odd = multiplyAdd(r * r, 1.0 / 120, 0.5);
  Term below = multiplyAdd(-r, odd, even);
  Term power = (rounded.reinterpret() << kFractionBits).reinterpret();
  return below / multiplyAdd(power, multiplyAdd(r, odd, even), below);
}

Term erf(Term x) {
  Term a = atMost(abs(x), 4);
  auto [power, rest] = QuickExp(multiplyAdd(a, polynomial(a, kErf), -a));
  return withSignOf(x, multiplyAdd(-power, rest, 1 - power));
}

Term erfc(Term x) {
  Term a = atMost(abs(x), 12);
  Term q = a / (a + 2);
  Term slow = polynomial(q, kErfc) / (a + 2);
  // The exponential would magnify the rounding of a^2. The square of 12 bits is exact.
  Term head = (a.reinterpret() & -0x1000).reinterpret();
  Term rounded = multiplyAdd(a * a, -log2e, kScaleRounder);
  Term r = multiplyAdd(head - a, head + a, subtractLn2Times(rounded - kScaleRounder, -head * head));
  Term tail = scale(multiplyAdd(slow, expm1NearZero(r), slow), rounded);
  return select(x < 0, 2 - tail, tail);
}

//===------------------------------------------------------------------------------------------===//
// Logarithms
//===------------------------------------------------------------------------------------------===//

/// Returns e and f such that x = 2^e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
static std::pair<Term, Term> splitExponent(Term x) {
  Term isDenormal = x < 0x1p-126;
  Term bits = select(isDenormal, x * 0x1p23, x).reinterpret();
  Term e = (bits - std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2)) >> kFractionBits;
  Term f = (bits - (e << kFractionBits)).reinterpret() - 1;
  return {select(isDenormal, e - kFractionBits, e).toFloat(32), f};
}

/// `finite` where `x` is positive and finite, and elsewhere what any logarithm of `x` is.
static Term withLogLimits(Term x, Term finite) {
  Term ofZero = select(x == 0, -kInfinity, select(x < 0, kNaN, x));
  return select((x > 0) & (x < kInfinity), finite, ofZero);
}

/// factor * (log(x) + correction), added up from its smallest part to its largest.
static Term logTimes(double factor, Term x, std::optional<Term> correction = std::nullopt) {
  auto [e, f] = splitExponent(x);
  Term sum = correction ? multiplyAdd(f * f, polynomial(f, kLog), *correction)
                        : f * f * polynomial(f, kLog);
  double ofTwo = factor == log2e ? 1 : factor * ln2;
  double head = static_cast<float>(factor);
  if (factor != 1)
    sum = multiplyAdd(sum, factor, f * (factor - head));
  if (ofTwo != 1)
    sum = multiplyAdd(e, ofTwo - leadingBits(ofTwo), sum);
  return withLogLimits(x, multiplyAdd(e, leadingBits(ofTwo), multiplyAdd(f, head, sum)));
}

Term log(Term x) { return logTimes(1, x); }
Term log2(Term x) { return logTimes(log2e, x); }
Term log10(Term x) { return logTimes(log10e, x); }

Term log1p(Term x) {
  Term sum = x + 1;
  return select(abs(x) < 0x1p-25, x, logTimes(1, sum, (x - (sum - 1)) / sum));
}

//===------------------------------------------------------------------------------------------===//
// Powers
//===------------------------------------------------------------------------------------------===//

/// |x|^y for an f64 y, negated if x is negative and `isOdd`. It works in f64, because y magnifies
/// the error of the logarithm; and so a power that f32 holds exactly comes out exactly.
static Term raise(Term x, Term y, Term isOdd) {
  auto [e, f] = splitExponent(abs(x));
  Term s = f.toFloat(64) / (f.toFloat(64) + 2);
  Term logarithm =
      multiplyAdd(s, polynomial(s * s, kWideLog2), withLogLimits(abs(x), e).toFloat(64));
  // 1^y and x^0 are 1 even for infinities and NaN.
  Term exponent = select((y == 0) | (logarithm == 0), 0, clamp(logarithm * y, -200, 200));
  double rounder = kWideRounder + 1023;
  Term rounded = exponent + rounder;
  Term power = (rounded.reinterpret() << 52).reinterpret();
  Term magnitude = (polynomial(exponent - (rounded - rounder), kWideExp2) * power).toFloat(32);
  return select(isOdd, withSignOf(x, magnitude), magnitude);
}

Term pow(Term x, Term y) {
  // Every f32 from 2^24 on is an even integer.
  Term bounded = select(abs(y) < 0x1p24, y, 0x1p24);
  Term whole = bounded.toInteger(32);
  Term isWhole = whole.toFloat(32) == bounded;
  Term result = raise(x, y.toFloat(64), isWhole & ((whole & 1) != 0));
  Term isComplex = (x < 0) & (x > -kInfinity) & ((whole.toFloat(32) != bounded) | (y != y));
  return select(isComplex, kNaN, result);
}

Term powInteger(Term x, Term n) { return raise(x, n.toFloat(64), (n.toInteger(32) & 1) != 0); }

std::optional<double> getConstant(Value value) {
  while (isa_and_nonnull<vector::BroadcastOp, arith::ExtFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  APFloat real(0.0);
  if (matchPattern(value, m_ConstantFloat(&real)))
    return real.convertToDouble();
  APInt integer;
  if (matchPattern(value, m_ConstantInt(&integer)))
    return integer.signedRoundToDouble();
  return std::nullopt;
}

std::optional<Term> powConstant(Term x, double y) {
  if (std::abs(y) == 0.5) {
    // Unlike a square root, the power takes -0 to +0 and minus infinity to infinity.
    Term root = select(x == -kInfinity, kInfinity, select(x == 0, 0, sqrt(x)));
    return y > 0 ? root : 1 / root;
  }
  if (y != std::trunc(y) || y == 0 || y < -2 || y > 4)
    return std::nullopt;
  Term base = y > 0 ? x : 1 / x;
  Term product = base;
  for (int factors = 1; factors < std::abs(y); ++factors)
    product = product * base;
  return product;
}

//===------------------------------------------------------------------------------------------===//
// Angles
//===------------------------------------------------------------------------------------------===//

/// sin(x + turn * pi) in f64, for a turn of 0 or 1/2. Near a root nearly all of x cancels, which
/// f32 has too few bits for.
static Term wideSin(Term x, double turn) {
  // The first has 29 bits, so that its product with n is exact.
  constexpr double kPiHead = 0x1.921fb54p1; // NOLINT(modernize-use-std-numbers)
  constexpr double kPiTail = 0x1.10b4611a62633p-29;
  x = x.toFloat(64);
  Term rounded = multiplyAdd(x, std::numbers::inv_pi, turn) + kWideRounder;
  Term n = rounded - kWideRounder - turn;
  Term r = multiplyAdd(n, -kPiTail, multiplyAdd(n, -kPiHead, x));
  Term sine = r * polynomial(r * r, kWideSin);
  return (sine.reinterpret() ^ (rounded.reinterpret() << 63)).reinterpret();
}

Term sin(Term x) { return wideSin(x, 0).toFloat(32); }
Term cos(Term x) { return wideSin(x, 0.5).toFloat(32); }
Term tan(Term x) { return (wideSin(x, 0) / wideSin(x, 0.5)).toFloat(32); }

} // namespace stepwell::approximate
