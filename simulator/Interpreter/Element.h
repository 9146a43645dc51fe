// One number as the interpreter holds it, and what a type says about its bits.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_ELEMENT_H
#define STEPWELL_SIMULATOR_INTERPRETER_ELEMENT_H

#include "simulator/Interpreter/Fault.h"

#include "llvm/ADT/APFloat.h"

#include <bit>

namespace stepwell::sim {

/// Up to 64 bits, with zeros above the type's width, and which of them are undefined or poison.
/// Tracking each bit lets a program fill a fresh byte one nibble at a time.
struct Cell {
  uint64_t bits = 0;
  uint64_t undefined = 0;
};

/// Converts between a float type's bits and double.
class FloatCodec {
public:
  /// Throws for a type that double cannot hold.
  static const FloatCodec &get(const llvm::fltSemantics &semantics);

  double decode(uint64_t bits) const;
  /// Rounds once. A type without infinity overflows to NaN, or else to its largest number.
  uint64_t encode(double value,
                  llvm::RoundingMode mode = llvm::RoundingMode::NearestTiesToEven) const;

  const llvm::fltSemantics &semantics;
  /// The distance from 1 to the next number, and the least normal number.
  double epsilon;
  double leastNormal;

private:
  explicit FloatCodec(const llvm::fltSemantics &semantics);

  uint64_t encodeSlowly(double value, llvm::RoundingMode mode) const;

  unsigned width;
  unsigned fractionBits;
  double largest;
  /// Every value, for types of up to 16 bits.
  std::vector<double> table;
};

/// An element of an array, or a whole scalar or vector: `cells` parts of one kind, side by side. A
/// complex number has two, and so has an integer of 65 to 128 bits, low half first.
struct Element {
  /// Of a scalar or vector type. Throws for any other.
  static Element of(Type type);
  /// Of a tensor's, a memref's or a vector's elements, or of a scalar itself.
  static Element in(Type type);

  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  Cell undefinedCell() const { return {0, mask()}; }
  int64_t toSigned(uint64_t word) const {
    return static_cast<int64_t>(word << (64 - bits)) >> (64 - bits);
  }
  /// For floats: the codec's, with the two common types inline.
  double toDouble(uint64_t word) const {
    return bits == 32   ? std::bit_cast<float>(static_cast<uint32_t>(word))
           : bits == 64 ? std::bit_cast<double>(word)
                        : codec->decode(word);
  }
  uint64_t fromDouble(double value) const {
    return bits == 32   ? std::bit_cast<uint32_t>(static_cast<float>(value))
           : bits == 64 ? std::bit_cast<uint64_t>(value)
                        : codec->encode(value);
  }
  /// The bits from one element of an array to the next.
  int64_t stride() const { return int64_t{storedBits} * cells; }
  /// The bytes of `count` elements. Throws if that overflows.
  int64_t bytesFor(int64_t count) const;

  /// One part, with the digits that tell it from its neighbours; or "undefined".
  std::string format(Cell cell) const;

  Type type;
  /// Null for integers.
  const FloatCodec *codec = nullptr;
  /// Of one part: the bits that mean something, and those that it takes in memory.
  uint16_t bits = 0;
  uint16_t storedBits = 0;
  uint32_t cells = 0;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_ELEMENT_H
