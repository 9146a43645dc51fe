// The rules by which a result matches an expected value.

#include "tools/Comparison.h"

#include "test/tools/Values.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

bool matches(const std::string &actual, const std::string &expected, Tolerance tolerance = {}) {
  return !findMismatch(parseValue(actual), parseValue(expected), tolerance);
}

TEST(Comparison, EachFloatTypeHasItsOwnThreshold) {
  EXPECT_TRUE(matches("f32=0.00009", "f32=0"));
  EXPECT_FALSE(matches("f32=0.00011", "f32=0"));
  EXPECT_TRUE(matches("f64=0.00009", "f64=0"));
  EXPECT_FALSE(matches("f64=0.00011", "f64=0"));
  EXPECT_TRUE(matches("f16=0.0009", "f16=0"));
  EXPECT_FALSE(matches("f16=0.0011", "f16=0"));
  EXPECT_TRUE(matches("bf16=0.009", "bf16=0"));
  EXPECT_FALSE(matches("bf16=0.011", "bf16=0"));
}

TEST(Comparison, TheRelativePartScalesWithTheExpectedValue) {
  EXPECT_TRUE(matches("f32=1000009", "f32=1000000"));
  EXPECT_FALSE(matches("f32=1000011", "f32=1000000"));
  EXPECT_TRUE(matches("f32=1", "f32=2", {.relative = 0.5}));
  EXPECT_FALSE(matches("f32=2", "f32=1", {.relative = 0.5}));
}

TEST(Comparison, NanAndInfinityMatchOnlyThemselves) {
  for (std::string actual : {"nan", "inf", "-inf", "1"})
    for (std::string expected : {"nan", "inf", "-inf", "1"})
      EXPECT_EQ(matches("f32=" + actual, "f32=" + expected), actual == expected)
          << actual << " against " << expected;
  EXPECT_TRUE(matches("f16=-nan", "f16=nan"));
}

TEST(Comparison, ExactModeComparesBytes) {
  EXPECT_TRUE(matches("f32=0", "f32=-0"));
  EXPECT_FALSE(matches("f32=0", "f32=-0", {.exact = true}));
  EXPECT_TRUE(matches("2xf32=1,nan", "2xf32=1,nan", {.exact = true}));
}

TEST(Comparison, IntegersAndScalarsMustBeEqual) {
  EXPECT_FALSE(matches("i64=9007199254740993", "i64=9007199254740992", {.relative = 1}));
  EXPECT_TRUE(matches("i8=-6", "ui8=250"));
  Value scalar = parseValue("1.00001", SW_TYPE_F32);
  EXPECT_TRUE(findMismatch(scalar, parseValue("1", SW_TYPE_F32), {}).has_value());
  EXPECT_FALSE(findMismatch(scalar, parseValue("f32=1.00001"), {}).has_value());
}

TEST(Comparison, SaysWhereAndHowMany) {
  EXPECT_EQ(
      findMismatch(parseValue("2x3xf32=1 2 3 4 5 6"), parseValue("2x3xf32=1 2 3 4 0.5 7"), {}),
      "element at index 4 (5) does not match the expected (0.5); 2 of 6 differ, the first at "
      "[1, 1]");
  EXPECT_EQ(findMismatch(parseValue("2x3xf32"), parseValue("3x2xf32"), {}),
            "the result is tensor<2x3xf32>, but tensor<3x2xf32> was expected");
  EXPECT_FALSE(matches("2xf32", "2xi32"));
}

} // namespace
} // namespace stepwell::tools
