// Integer formulas that serve a scalar and each lane of a vector alike:
//   (Bits(b, x) >> 4) & 15

#ifndef STEPWELL_COMPILER_NARROW_BITS_H
#define STEPWELL_COMPILER_NARROW_BITS_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {

/// `type`, a scalar or a vector, with other elements.
inline Type withElements(Type type, Type element) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

/// The second operand of an operation is other `Bits` or a number. Comparisons are signed.
class Bits {
public:
  /// Takes a float as its bits.
  Bits(Emitter &b, Value value) : b(&b), value(value) {
    if (isa<FloatType>(getElementTypeOrSelf(value)))
      this->value = as(b.getIntegerType(width()));
  }

  operator Value() const { return value; }
  unsigned width() const { return getElementTypeOrSelf(value).getIntOrFloatBitWidth(); }

  /// The low bits, or these with zeros above them, as elements of any type.
  Value as(Type element) const {
    unsigned wanted = element.getIntOrFloatBitWidth();
    Type integers = withElements(value.getType(), b->getIntegerType(wanted));
    Value sized = wanted < width()   ? b->createOrFold<arith::TruncIOp>(integers, value)
                  : wanted > width() ? b->createOrFold<arith::ExtUIOp>(integers, value)
                                     : value;
    Type type = withElements(value.getType(), element);
    return sized.getType() == type ? sized : b->createOrFold<arith::BitcastOp>(type, sized);
  }
  Bits resize(unsigned bits) const { return {*b, as(b->getIntegerType(bits))}; }

  /// `number` in every lane, with this type.
  Bits like(uint64_t number) const {
    TypedAttr constant =
        b->getIntegerAttr(getElementTypeOrSelf(value), APInt(64, number).zextOrTrunc(width()));
    if (auto vector = dyn_cast<VectorType>(value.getType()))
      constant = DenseElementsAttr::get(vector, constant);
    return {*b, arith::ConstantOp::create(*b, constant)};
  }
  /// A negative one is extended by its sign.
  Bits like(std::signed_integral auto number) const {
    return number >= 0 || width() <= 64 ? like(static_cast<uint64_t>(number))
                                        : like(0U) - like(-static_cast<uint64_t>(number));
  }
  static Bits like(Bits other) { return other; }

  Bits operator+(auto y) const { return apply<arith::AddIOp>(y); }
  Bits operator-(auto y) const { return apply<arith::SubIOp>(y); }
  Bits operator*(auto y) const { return apply<arith::MulIOp>(y); }
  Bits operator&(auto y) const { return apply<arith::AndIOp>(y); }
  Bits operator|(auto y) const { return apply<arith::OrIOp>(y); }
  Bits operator^(auto y) const { return apply<arith::XOrIOp>(y); }
  Bits operator<<(auto y) const { return apply<arith::ShLIOp>(y); }
  Bits operator>>(auto y) const { return apply<arith::ShRUIOp>(y); }
  Bits shiftRightSigned(auto y) const { return apply<arith::ShRSIOp>(y); }
  Bits atMost(auto y) const { return apply<arith::MinSIOp>(y); }
  Bits atLeast(auto y) const { return apply<arith::MaxSIOp>(y); }
  Bits operator<(auto y) const { return apply<arith::CmpIOp>(y, arith::CmpIPredicate::slt); }
  Bits operator>(auto y) const { return apply<arith::CmpIOp>(y, arith::CmpIPredicate::sgt); }
  /// As unsigned numbers.
  Bits isBelow(auto y) const { return apply<arith::CmpIOp>(y, arith::CmpIPredicate::ult); }
  Bits is(auto y) const { return apply<arith::CmpIOp>(y, arith::CmpIPredicate::eq); }

  /// By shifts and masks alone, 32 bits at a time.
  Bits countOnes() const {
    Bits count = like(0);
    for (unsigned first = 0; first < width(); first += 32) {
      Bits x = (*this >> first).resize(32);
      x = x - (x >> 1 & 0x55555555);
      x = (x & 0x33333333) + (x >> 2 & 0x33333333);
      count = count + (((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24).resize(width());
    }
    return count;
  }
  Bits countLeadingZeros() const {
    Bits filled = *this;
    for (unsigned shift = 1; shift < width(); shift *= 2)
      filled = filled | filled >> shift;
    return like(width()) - filled.countOnes();
  }

  /// These bits, but `other` where `condition` holds.
  Bits unless(Bits condition, auto other) const {
    return {*b, b->createOrFold<arith::SelectOp>(condition.value, like(other).value, value)};
  }

private:
  template <typename Op>
  Bits apply(auto y, auto... first) const {
    return {*b, b->createOrFold<Op>(first..., value, like(y).value)};
  }

  Emitter *b;
  Value value;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_BITS_H
