// Single elements: ranges, rounding and text.

#include "tools/Element.h"

#include "test/tools/Values.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace stepwell::tools {
namespace {

TEST(Element, EveryF16DecodesAsTheCompilersOwn) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    double expected = std::bit_cast<_Float16>(static_cast<uint16_t>(bits));
    double actual = decodeFloat(SW_TYPE_F16, bits);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected) << bits;
  }
}

TEST(Element, EveryBf16IsTheTopHalfOfAnF32) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    double expected = std::bit_cast<float>(bits << 16);
    double actual = decodeFloat(SW_TYPE_BF16, bits);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(actual) : actual == expected) << bits;
  }
}

TEST(Element, HalfFloatsRoundToNearestEven) {
  for (sw_element_type type : {SW_TYPE_F16, SW_TYPE_BF16}) {
    for (uint64_t bits = 0; std::isfinite(decodeFloat(type, bits + 1)); ++bits) {
      double low = decodeFloat(type, bits);
      double middle = (low + decodeFloat(type, bits + 1)) / 2;
      ASSERT_EQ(encodeFloat(type, low), bits);
      ASSERT_EQ(encodeFloat(type, -low), bits | 0x8000);
      ASSERT_EQ(encodeFloat(type, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(encodeFloat(type, middle), bits + bits % 2);
      ASSERT_EQ(encodeFloat(type, std::nextafter(middle, HUGE_VAL)), bits + 1);
    }
  }
}

TEST(Element, AFloatTooLargeIsRefusedAndOneTooSmallIsZero) {
  EXPECT_EQ(parseElement(SW_TYPE_F16, "65519"), 0x7BFFU);
  EXPECT_EQ(errorOf([] { parseElement(SW_TYPE_F16, "65520"); }), "'65520' is out of range for f16");
  EXPECT_THROW(parseElement(SW_TYPE_F32, "1e39"), Error);
  EXPECT_THROW(parseElement(SW_TYPE_F64, "-1e999"), Error);
  EXPECT_EQ(parseElement(SW_TYPE_F32, "1e-99"), 0U);
  EXPECT_EQ(parseElement(SW_TYPE_F16, "-INF"), 0xFC00U);
}

TEST(Element, EverySmallFloatRoundsToNearestEven) {
  for (const ElementTypeInfo &info : kElementTypes) {
    if (info.kind != NumberKind::Float || info.bits > 8)
      continue;
    for (uint64_t bits = 0; bits < info.format.largest(); ++bits) {
      double middle = (info.decodeFloat(bits) + info.decodeFloat(bits + 1)) / 2;
      ASSERT_EQ(encodeFloat(info.type, std::nextafter(middle, 0)), bits) << info.name;
      ASSERT_EQ(encodeFloat(info.type, middle), bits + (info.format.signBit() ? bits % 2 : 1));
      ASSERT_EQ(encodeFloat(info.type, std::nextafter(middle, HUGE_VAL)), bits + 1) << info.name;
    }
  }
}

TEST(Element, ASmallFloatIsRefusedWhereItsFormatHasNoSuchValue) {
  EXPECT_EQ(parseElement(SW_TYPE_F8E4M3FN, "464"), 0x7EU);
  EXPECT_EQ(parseElement(SW_TYPE_F8E4M3FNUZ, "nan"), 0x80U);
  EXPECT_EQ(parseElement(SW_TYPE_F8E4M3FNUZ, "-0"), 0U);
  EXPECT_EQ(parseElement(SW_TYPE_F8E5M2, "-inf"), 0xFCU);
  EXPECT_EQ(parseElement(SW_TYPE_F4E2M1FN, "-6.9"), 0xFU);
  for (const char *text : {"465", "inf"})
    EXPECT_THROW(parseElement(SW_TYPE_F8E4M3FN, text), Error) << text;
  for (const char *text : {"7", "inf", "nan"})
    EXPECT_THROW(parseElement(SW_TYPE_F4E2M1FN, text), Error) << text;
  for (const char *text : {"0", "-1"})
    EXPECT_THROW(parseElement(SW_TYPE_F8E8M0FNU, text), Error) << text;
}

TEST(Element, NarrowValuesLieFromTheLowBitsUp) {
  EXPECT_EQ(parseValue("3xi4=1 -1 7").bytes(), "\xF1\x07");
  EXPECT_EQ(parseValue("11xui2=3").bytes(), "\xFF\xFF\x3F");
  EXPECT_EQ(parseValue("i24=-2").bytes(), std::string("\xFE\xFF\xFF\0", 4));
  for (const char *text :
       {"2x3xsi3=[-4 3 0][1 2 -1]", "9xui1=1 0 0 1 1 0 1 0 1", "2xcf64=1,2 3,-4"})
    EXPECT_EQ(show(parseValue(text)), text);
  EXPECT_EQ(errorOf([] { parseValue("2xi4=16"); }), "'16' is out of range for i4 (-8 to 15)");
}

TEST(Element, SignlessIntegersTakeBothRanges) {
  EXPECT_EQ(parseElement(SW_TYPE_I8, "-128"), 0x80U);
  EXPECT_EQ(parseElement(SW_TYPE_I8, "255"), 0xFFU);
  EXPECT_EQ(parseElement(SW_TYPE_I8, "0xfF"), 0xFFU);
  EXPECT_EQ(parseElement(SW_TYPE_I8, "+010"), 10U);
  EXPECT_EQ(parseElement(SW_TYPE_I64, "18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(parseElement(SW_TYPE_I64, "-9223372036854775808"), uint64_t{1} << 63);
  EXPECT_EQ(errorOf([] { parseElement(SW_TYPE_I8, "256"); }),
            "'256' is out of range for i8 (-128 to 255)");
  EXPECT_THROW(parseElement(SW_TYPE_I8, "-129"), Error);
  EXPECT_THROW(parseElement(SW_TYPE_I64, "18446744073709551616"), Error);
}

TEST(Element, SignedAndUnsignedIntegersTakeOneRange) {
  EXPECT_EQ(errorOf([] { parseElement(SW_TYPE_SI8, "128"); }),
            "'128' is out of range for si8 (-128 to 127)");
  EXPECT_EQ(errorOf([] { parseElement(SW_TYPE_UI8, "-1"); }),
            "'-1' is out of range for ui8 (0 to 255)");
}

TEST(Element, RefusesWhatIsNotANumber) {
  for (const char *text : {"", "-", "0x", "1.5", "1e3", "--1", "+-1", "1x", "nan"})
    EXPECT_THROW(parseElement(SW_TYPE_I32, text), Error) << text;
  for (const char *text : {"", "-", "1.5f", "1..2", "e5"})
    EXPECT_THROW(parseElement(SW_TYPE_F32, text), Error) << text;
  EXPECT_THROW(parseElement(SW_TYPE_I1, "02"), Error);
}

TEST(Element, OnlySignlessIntegersStandForOthers) {
  EXPECT_TRUE(areCompatible(SW_TYPE_I32, SW_TYPE_UI32));
  EXPECT_TRUE(areCompatible(SW_TYPE_SI64, SW_TYPE_INDEX));
  EXPECT_FALSE(areCompatible(SW_TYPE_SI32, SW_TYPE_UI32));
  EXPECT_FALSE(areCompatible(SW_TYPE_I32, SW_TYPE_I64));
  EXPECT_FALSE(areCompatible(SW_TYPE_I32, SW_TYPE_F32));
  EXPECT_FALSE(areCompatible(SW_TYPE_I8, SW_TYPE_I1));
  EXPECT_FALSE(areCompatible(SW_TYPE_F16, SW_TYPE_BF16));
}

} // namespace
} // namespace stepwell::tools
