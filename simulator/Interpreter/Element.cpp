#include "simulator/Interpreter/Element.h"

#include "compiler/Dialect/ElementTypes.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <map>

namespace stepwell::sim {

using llvm::APFloat;

static double toHostDouble(APFloat value) {
  // APFloat would make an infinity of the NaN of a type with no fraction.
  if (value.isNaN())
    return std::copysign(NAN, value.isNegative() ? -1.0 : 1.0);
  bool losesInfo = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &losesInfo);
  return value.convertToDouble();
}

FloatCodec::FloatCodec(const llvm::fltSemantics &semantics)
    : semantics(semantics), width(APFloat::getSizeInBits(semantics)),
      fractionBits(APFloat::semanticsPrecision(semantics) - 1),
      largest(toHostDouble(APFloat::getLargest(semantics))) {
  epsilon = std::ldexp(1.0, -static_cast<int>(fractionBits));
  leastNormal = std::ldexp(1.0, APFloat::semanticsMinExponent(semantics));
  for (uint64_t code = 0; width <= 16 && code >> width == 0; ++code)
    table.push_back(toHostDouble(APFloat(semantics, APInt(width, code))));
}

const FloatCodec &FloatCodec::get(const llvm::fltSemantics &semantics) {
  if (APFloat::getSizeInBits(semantics) > 64)
    unsupported("floats of more than 64 bits cannot be run");
  static std::mutex mutex;
  static std::map<const llvm::fltSemantics *, FloatCodec> codecs;
  std::scoped_lock lock(mutex);
  auto found = codecs.find(&semantics);
  if (found == codecs.end())
    found = codecs.emplace(&semantics, FloatCodec(semantics)).first;
  return found->second;
}

double FloatCodec::decode(uint64_t bits) const {
  if (width <= 16)
    return table[bits & (table.size() - 1)];
  if (width == 32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (width == 64)
    return std::bit_cast<double>(bits);
  return toHostDouble(APFloat(semantics, APInt(width, bits)));
}

uint64_t FloatCodec::encode(double value, llvm::RoundingMode mode) const {
  if (width == 64)
    return std::bit_cast<uint64_t>(value);
  double magnitude = std::abs(value);
  if (std::bit_cast<uint64_t>(value) == 0 && fractionBits != 0)
    return 0;
  if (mode != APFloat::rmNearestTiesToEven || fractionBits == 0 ||
      !(magnitude >= leastNormal && magnitude <= largest))
    return encodeSlowly(value, mode);
  // A normal number differs from a double only in its bias and in the bits that it drops.
  unsigned dropped = 52 - fractionBits;
  uint64_t word = std::bit_cast<uint64_t>(magnitude) - std::bit_cast<uint64_t>(leastNormal / 2);
  word += (uint64_t{1} << (dropped - 1)) - 1 + (word >> dropped & 1);
  return word >> dropped | uint64_t{std::signbit(value)} << (width - 1);
}

uint64_t FloatCodec::encodeSlowly(double value, llvm::RoundingMode mode) const {
  // APFloat must not be asked for what a type lacks.
  if (!APFloat::semanticsHasSignedRepr(semantics) && !(value > 0))
    return APFloat::getNaN(semantics).bitcastToAPInt().getZExtValue();
  if (!APFloat::semanticsHasNaN(semantics))
    value = std::isnan(value) ? 0 : std::clamp(value, -largest, largest);
  if (!APFloat::semanticsHasZero(semantics) && value < leastNormal)
    return 0;
  APFloat number(value);
  bool losesInfo = false;
  number.convert(semantics, mode, &losesInfo);
  return number.bitcastToAPInt().getZExtValue();
}

Element Element::of(Type type) {
  Element element;
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.isScalable())
      unsupported("scalable vectors cannot be run");
    element = of(vector.getElementType());
    constexpr int64_t kMostCells = int64_t{1} << 24;
    int64_t count = element.cells;
    for (int64_t size : vector.getShape()) {
      if (size > kMostCells || count * size > kMostCells)
        unsupported("a vector may have at most " + Twine(kMostCells) + " elements");
      count *= size;
    }
    element.cells = count;
  } else if (auto complex = dyn_cast<ComplexType>(type)) {
    element = of(complex.getElementType());
    element.cells *= 2;
  } else if (type.isIntOrIndexOrFloat()) {
    unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    if (auto real = dyn_cast<FloatType>(type))
      element.codec = &FloatCodec::get(real.getFloatSemantics());
    if (width == 0 || width > 128)
      unsupported("integers must have from 1 to 128 bits");
    element.bits = std::min(width, 64U);
    element.storedBits = std::min<uint64_t>(llvm::PowerOf2Ceil(getStoredBits(type)), 64);
    element.cells = width > 64 ? 2 : 1;
  } else {
    unsupported("values of type " + formatType(type) + " cannot be run");
  }
  element.type = type;
  return element;
}

Element Element::in(Type type) { return of(getElementTypeOrSelf(type)); }

int64_t Element::bytesFor(int64_t count) const {
  int64_t total = 0;
  if (llvm::MulOverflow(count, stride(), total))
    throw Fault(Fault::OutOfMemory,
                std::to_string(count) + " elements of " + formatType(type) + " are too many");
  return llvm::divideCeilSigned(total, 8);
}

std::string Element::format(Cell cell) const {
  if (cell.undefined)
    return "undefined";
  if (!codec)
    return bits == 1 || getElementTypeOrSelf(type).isUnsignedInteger()
               ? std::to_string(cell.bits)
               : std::to_string(toSigned(cell.bits));
  double value = toDouble(cell.bits);
  std::array<char, 32> text{};
  for (int digits = 6; digits <= 17; ++digits) {
    std::snprintf(text.data(), text.size(), "%.*g", digits, value);
    if (!std::isfinite(value) || fromDouble(std::strtod(text.data(), nullptr)) == cell.bits)
      break;
  }
  return text.data();
}

} // namespace stepwell::sim
