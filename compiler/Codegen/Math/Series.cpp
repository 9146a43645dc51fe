// Taylor series on short intervals. They take more terms than fitted polynomials would, but one
// formula serves both widths, and these functions are rare in hot loops.

#include "compiler/Codegen/Math/Series.h"

#include "compiler/Narrow/Bits.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace stepwell::series {

using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

static bool isDouble(Term x) { return x.getWidth() == 64; }
static int getFractionBits(Term x) { return isDouble(x) ? 52 : 23; }
static Term nearest(Term x) { return apply<math::RoundEvenOp>(x); }
static Term copySign(Term x, Term sign) { return apply<math::CopySignOp>(x, sign); }
static Term isNegative(Term x) { return x.reinterpret() < 0; }

/// The sum of `coefficient(i) * x^i`, with so many terms for each width.
static Term sumTerms(Term x, int inSingle, int inDouble, function_ref<double(int)> coefficient) {
  return polynomial(x,
                    llvm::map_to_vector(llvm::seq(isDouble(x) ? inDouble : inSingle), coefficient));
}

static double inverseFactorial(int n) { return 1 / std::tgamma(n + 1); }
static double alternate(int i) { return i % 2 ? -1 : 1; }

/// x * 2^n, for a whole n up to twice the largest exponent.
static Term timesPowerOfTwo(Term x, Term n) {
  Term whole = select(n == n, n, 0).toInteger(32);
  for (Term part : {whole >> 1, whole - (whole >> 1)})
    x = x * ((part + (isDouble(x) ? 1023 : 127)).toInteger(x.getWidth()) << getFractionBits(x))
                .reinterpret();
  return x;
}

/// `x` with the low half of its digits dropped. A product of two such is exact.
static Term getHead(Term x) {
  int dropped = getFractionBits(x) / 2 + 1;
  return (x.reinterpret() >> dropped << dropped).reinterpret();
}

//===--- Exponentials and logarithms ----------------------------------------------------------===//

static Term expm1Near(Term r) {
  return r + r * r * sumTerms(r, 0, 13, [](int i) { return inverseFactorial(i + 2); });
}

static Term lessLn2Times(Term n, Term x) {
  // The first has 32 bits, so that its product with n is exact.
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  return x - n * 0x1.62e42fee00000p-1 - n * 0x1.a39ef35793c76p-33;
}

Term exp(Term x) {
  x = clamp(x, -800, 800);
  Term n = nearest(x * log2e);
  return timesPowerOfTwo(expm1Near(lessLn2Times(n, x)) + 1, n);
}

Term exp2(Term x) {
  x = clamp(x, -1200, 1200);
  Term n = nearest(x);
  return timesPowerOfTwo(expm1Near((x - n) * ln2) + 1, n);
}

Term expm1(Term x) { return select(abs(x) < ln2 / 2, copySign(expm1Near(x), x), exp(x) - 1); }

Term tanh(Term x) {
  Term grown = expm1(atMost(abs(x), 30) * 2);
  return copySign(grown / (grown + 2), x);
}

/// Returns e and f such that x = 2^e * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
static std::pair<Term, Term> splitExponent(Term x) {
  int bits = getFractionBits(x);
  Term isDenormal = x < (isDouble(x) ? 0x1p-1022 : 0x1p-126);
  Term word = select(isDenormal, x * std::ldexp(1, bits), x).reinterpret();
  Term least = std::numbers::sqrt2 / 2;
  Term::unify({&x, &least});
  Term e = (word - least.reinterpret()) >> bits;
  return {select(isDenormal, e - bits, e).toInteger(32).to(x.getElementType()),
          (word - (e << bits)).reinterpret() - 1};
}

/// For s = f / (2 + f), log(1 + f) is s * (2 + this).
static Term sumLogTail(Term s) {
  return s * s * sumTerms(s * s, 5, 11, [](int i) { return 2.0 / (2 * i + 3); });
}

static Term withLimitsOfLog(Term x, Term finite) {
  return select((x > 0) & (x < kInf), finite, select(x == 0, -kInf, select(x < 0, kNotANumber, x)));
}

Term log(Term x) {
  auto [e, f] = splitExponent(x);
  Term s = f / (f + 2);
  return withLimitsOfLog(x, -lessLn2Times(e, s * (f - sumLogTail(s)) - f));
}

Term log1p(Term x) {
  Term sum = x + 1;
  Term correction = select((sum > 0) & (sum < kInf), (x - (sum - 1)) / sum, 0);
  return select(abs(x) < 0x1p-54, x, log(sum) + correction);
}

/// log2(x) as a head and the rest, which together have about 6 more bits than the type.
static std::pair<Term, Term> splitLog2(Term x) {
  constexpr double kLog2eHead = 0x1.714p0; // NOLINT(modernize-use-std-numbers)
  constexpr double kLog2eTail = 0x1.47652b82fe177p-12;
  auto [e, f] = splitExponent(x);
  Term s = f / (f + 2);
  Term rough = getHead(s);
  Term missed = (f - 2 * rough - rough * getHead(f) - rough * (f - getHead(f))) / (f + 2);
  Term rest = 2 * missed + s * sumLogTail(s);
  Term natural = getHead(2 * rough + rest);
  Term exact = natural * kLog2eHead;
  Term small = (2 * rough - natural + rest) * log2e + natural * kLog2eTail;
  Term head = getHead(e + exact + small);
  return {head, e - head + exact + small};
}

/// `otherwise`, unless a power of whole numbers is one that multiplication gives exactly.
static Term preferExactPower(Term a, Term y, Term otherwise) {
  int steps = isDouble(a) ? 6 : 5;
  Term isSmall = (nearest(a) == a) & (nearest(y) == y) & (y > 0) & (y < (1 << steps));
  Term count = select(isSmall, y, 0).toInteger(32);
  Term product = select((count & 1) != 0, a, 1);
  for (int step = 1; step < steps; ++step) {
    a = a * a;
    product = select((count & (1 << step)) != 0, product * a, product);
  }
  return select(isSmall & (product < std::ldexp(2, getFractionBits(a))), product, otherwise);
}

Term pow(Term x, Term y) {
  auto [head, rest] = splitLog2(abs(x));
  double far = isDouble(x) ? 2000 : 250;
  Term bounded = clamp(y, -0x1p80, 0x1p80);
  Term rough = bounded * withLimitsOfLog(abs(x), head + rest);
  Term n = nearest(clamp(rough, -far, far));
  // The first product is exact, and nearly all of it goes straight to the exponent.
  Term fraction =
      getHead(bounded) * head - n + ((bounded - getHead(bounded)) * head + bounded * rest);
  Term magnitude =
      timesPowerOfTwo(apply<math::Exp2Op>(select(abs(rough) < far, fraction, n - n)), n);
  magnitude = preferExactPower(abs(x), y, magnitude);
  magnitude = select((x == 0) | (abs(x) == kInf), select(rough > 0, kInf, abs(n - n)), magnitude);

  Term isOdd = nearest(y * 0.5) != y * 0.5;
  Term result = select(isOdd & (nearest(y) == y), copySign(magnitude, x), magnitude);
  result = select(((x < 0) & (x > -kInf) & (nearest(y) != y)) | (x != x) | (y != y), kNotANumber,
                  result);
  return select((y == 0) | (x == 1), 1, result);
}

Term cbrt(Term x) {
  Term a = abs(x);
  Term root = apply<math::ExpOp>(apply<math::LogOp>(a) * (1.0 / 3));
  root = root + (a / (root * root) - root) * (1.0 / 3);
  return select((a > 0) & (a < kInf), copySign(root, x), x);
}

//===--- Error functions ----------------------------------------------------------------------===//

/// A series serves up to here, and a continued fraction beyond.
constexpr double kErfBorder = 1.75;

static Term gaussian(Term a) {
  Term head = getHead(a);
  return exp(-head * head) * exp((head - a) * (head + a)) * std::numbers::inv_sqrtpi;
}

static Term erfNear(Term x) {
  auto coefficient = [](int i) { return std::tgamma(0.5) / std::tgamma(i + 1.5); };
  return x * sumTerms(x * x, 0, 30, coefficient) * gaussian(abs(x));
}

static Term erfcFar(Term a) {
  constexpr int kDepth = 40;
  a = atMost(a, 30);
  Term square = a * a;
  Term below = square + (2 * kDepth + 0.5);
  for (int i = kDepth; i > 0; --i)
    below = square + (2 * i - 1.5) - i * (i - 0.5) / below;
  return a * gaussian(a) / below;
}

Term erf(Term x) {
  return select(abs(x) < kErfBorder, erfNear(x), copySign(1 - erfcFar(abs(x)), x));
}

Term erfc(Term x) {
  Term tail = erfcFar(abs(x));
  return select(abs(x) < kErfBorder, 1 - erfNear(x), select(x < 0, 2 - tail, tail));
}

//===--- Angles -------------------------------------------------------------------------------===//

/// Returns q and r such that |x| = q * pi / 2 + r, with q an i32 that is right modulo 4. The
/// fraction of an f32 is multiplied, as an integer, by just the digits of 1 / (2 pi) that matter.
static std::pair<Term, Term> reduceSingle(Term x) {
  static constexpr uint32_t kDigits[] = {0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                         0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};
  Emitter &b = x.getBuilder();
  Bits word(b, abs(x).get());
  // How many of those digits only add whole turns.
  Bits skipped = ((word >> 23) - (127 + 23 - 32)).atLeast(0).atMost(32 * 5 - 1);
  auto getWord = [&](int number) {
    Bits chosen = word.like(kDigits[number]);
    for (int i = 1; i < 5; ++i)
      chosen = chosen.unless((skipped >> 5).is(i), kDigits[number + i]);
    return chosen;
  };
  Bits fraction = ((word & 0x7FFFFF) | 0x800000).resize(64);
  auto multiply = [&](int number) {
    Bits shift = skipped & 31;
    return (getWord(number) << shift | getWord(number + 1) >> 1 >> (shift ^ 31)).resize(64) *
           fraction;
  };
  Bits turns = (multiply(0) << 32) + multiply(1) + (multiply(2) >> 32);
  Bits quarters = (turns + (uint64_t{1} << 61)) >> 62;
  Term rest = x.with(turns - (quarters << 62)).toFloat(32) * (2 * pi * 0x1p-64);
  Term isSmall = abs(x) < pi / 4;
  return {select(isSmall, 0, x.with(quarters.resize(32))), select(isSmall, abs(x), rest + (x - x))};
}

static std::pair<Term, Term> reduceDouble(Term x) {
  Term n = nearest(abs(x) * (2 / pi));
  // The first two have 27 bits each.
  Term rest = abs(x) - n * 0x1.921fb54p0 - n * 0x1.10b461p-30 -
              n * 0x1.a62633145c06ep-58; // NOLINT(modernize-use-std-numbers)
  Term quarters = n - nearest(n * 0.25) * 4;
  return {select(quarters == quarters, quarters, 0).toInteger(32), clamp(rest, -1, 1)};
}

/// sin(|x| + more * pi / 2).
static Term turnedSine(Term x, int more) {
  auto [quarters, r] = isDouble(x) ? reduceDouble(x) : reduceSingle(x);
  quarters = quarters + more;
  Term odd = r + r * r * r * sumTerms(r * r, 4, 8, [](int i) {
                   return -alternate(i) * inverseFactorial(2 * i + 3);
                 });
  Term even = sumTerms(r * r, 6, 10, [](int i) { return alternate(i) * inverseFactorial(2 * i); });
  Term value = select((quarters & 1) == 0, odd, even);
  return select((quarters & 2) == 0, value, -value);
}

Term sin(Term x) {
  Term value = turnedSine(x, 0);
  return select(isNegative(x), -value, value);
}

Term cos(Term x) { return turnedSine(x, 1); }
Term tan(Term x) { return sin(x) / cos(x); }

Term atan2(Term y, Term x) {
  Term isSteep = abs(y) > abs(x);
  Term small = select(isSteep, abs(x), abs(y));
  Term large = select(isSteep, abs(y), abs(x));
  Term ratio = select(small == large, select(small == 0, small, 1), small / large);
  Term isFar = ratio > std::numbers::sqrt2 - 1;
  Term t = select(isFar, (ratio - 1) / (ratio + 1), ratio);
  Term angle =
      t + t * t * t * sumTerms(t * t, 9, 21, [](int i) { return -alternate(i) / (2 * i + 3); });
  angle = select(isFar, angle + pi / 4, angle);
  angle = select(isSteep, pi / 2 - angle, angle);
  return copySign(select(isNegative(x), pi - angle, angle), y);
}

Term atan(Term x) {
  Term one = 1;
  Term::unify({&x, &one});
  return atan2(x, one);
}

Term asin(Term x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
Term acos(Term x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

//===--- Hyperbolic functions -----------------------------------------------------------------===//

/// From here on, e^-x is nothing beside e^x.
constexpr double kLargeArgument = 20;

/// e^a / 2, which is finite for longer than e^a.
static Term halfExp(Term a) {
  Term root = apply<math::ExpOp>(a * 0.5);
  return root * 0.5 * root;
}

Term sinh(Term x) {
  Term grown = apply<math::ExpM1Op>(abs(x));
  return copySign(
      select(abs(x) < kLargeArgument, (grown + grown / (grown + 1)) * 0.5, halfExp(abs(x))), x);
}

Term cosh(Term x) {
  Term grown = apply<math::ExpOp>(abs(x));
  return select(abs(x) < kLargeArgument, (grown + 1 / grown) * 0.5, halfExp(abs(x)));
}

/// log(1 + `near`), or log(2 * `a`) where a square would overflow.
static Term logOfEither(Term a, Term near) {
  Term isHuge = a > 0x1p28;
  Term logarithm = apply<math::Log1pOp>(select(isHuge, a, near));
  return select(isHuge, apply<math::LogOp>(a) + ln2, logarithm);
}

Term asinh(Term x) {
  return copySign(logOfEither(abs(x), abs(x) + x * x / (1 + sqrt(1 + x * x))), x);
}

Term acosh(Term x) {
  Term t = x - 1;
  return select(x < 1, kNotANumber, logOfEither(x, t + sqrt(t * (t + 2))));
}

Term atanh(Term x) {
  Term a = abs(x);
  return copySign(apply<math::Log1pOp>(2 * a / (1 - a)) * 0.5, x);
}

} // namespace stepwell::series
