// The forms of one value.

#include "tools/ValueReader.h"

#include "test/tools/Values.h"
#include "tools/Npy.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

std::string parseError(const std::string &text) {
  return errorOf([&] { parseValue(text); });
}

std::string npyOf(const std::string &text) {
  Value value = parseValue(text);
  return toNpy(value);
}

TEST(ValueReader, TakesAnySeparators) {
  for (const char *text : {"2x2xi32=1,2,3,4", "2x2xi32=[1 2][3 4]", "2x2xi32=[[1, 2], [3, 4]]",
                           " 2x2xi32 = 1\t2\r\n3,,4, ", "2x2xi32=+1]]2[3 4"})
    EXPECT_EQ(show(parseValue(text)), "2x2xi32=[1 2][3 4]") << text;
}

TEST(ValueReader, FillsWithOneValueOrWithZeros) {
  EXPECT_EQ(show(parseValue("7xf16=1.5")), "7xf16=1.5 1.5 1.5 1.5 1.5 1.5 1.5");
  EXPECT_EQ(show(parseValue("3xindex")), "3xindex=0 0 0");
  EXPECT_EQ(show(parseValue("3xi64=")), "3xi64=0 0 0");
  EXPECT_EQ(show(parseValue("0xf32=1")), "0xf32=");
}

TEST(ValueReader, TellsANumberFromATypeAndAFile) {
  EXPECT_EQ(show(parseValue("0x3F")), "i32=63");
  EXPECT_EQ(show(parseValue("0x3xf32")), "0x3xf32=");
  EXPECT_EQ(show(parseValue("+5")), "i32=5");
  EXPECT_EQ(parseError("+5.npy"), "cannot open '5.npy'");
  EXPECT_TRUE(parseValue("5").type.isScalar);
  EXPECT_FALSE(parseValue("i32=5").type.isScalar);
}

TEST(ValueReader, NamesWhatIsWrong) {
  EXPECT_EQ(parseError("2x3xf32=1,2,3"), "tensor<2x3xf32> has 6 elements, but 3 are given");
  EXPECT_EQ(parseError("2xf32=[]"), "tensor<2xf32> has 2 elements, but 0 are given");
  EXPECT_EQ(parseError("2xf32=1;2"), "'1;2' is not a value of type f32");
  EXPECT_EQ(parseError("-3.14"), "'-3.14' is not a value of type i32");
  EXPECT_EQ(parseError("99999999999999999999xf32"),
            "a size in '99999999999999999999xf32' overflows 64 bits");
  EXPECT_EQ(parseError("0x4294967296x4294967296xf32"),
            "the size of tensor<0x4294967296x4294967296xf32> overflows 64 bits");
  EXPECT_TRUE(parseError("?x3xf32=1").starts_with("'?x3xf32' is not a type"));
  EXPECT_TRUE(parseError("a.npy").starts_with("'a.npy' is not a value"));
  EXPECT_TRUE(parseError("&512xi8").starts_with("'&512xi8' is a reference"));
}

TEST(ValueReader, AtRewindsAndPlusGoesOn) {
  ValueReader reader = makeReader({{"raw", "\1\2\3\4\5"}, {"two", npyOf("i8=1") + npyOf("i8=2")}});
  auto read = [&](const char *text) { return show(reader.read(text, SW_TYPE_I8, acceptAnyType)); };
  EXPECT_EQ(read("2xi8=+raw"), "2xi8=1 2");
  EXPECT_EQ(read("@two"), "i8=1");
  EXPECT_EQ(read("2xi8=+raw"), "2xi8=3 4");
  EXPECT_TRUE(reader.hasMore("two"));
  EXPECT_EQ(read("+two"), "i8=2");
  EXPECT_FALSE(reader.hasMore("two"));
  EXPECT_EQ(errorOf([&] { read("2xi8=+raw"); }),
            "'raw' is cut short: tensor<2xi8> needs 2 bytes, but it has 1 left");
  EXPECT_EQ(read("2xi8=@raw"), "2xi8=1 2");
}

TEST(ValueReader, NeverTakesANpyHeaderForRawElements) {
  ValueReader reader = makeReader({{"a", npyOf("2xf32=1 2")}});
  EXPECT_EQ(show(reader.read("2xf32=@a", SW_TYPE_F32, acceptAnyType)), "2xf32=1 2");
  EXPECT_EQ(errorOf([&] { reader.read("3xf32=@a", SW_TYPE_F32, acceptAnyType); }),
            "'a' holds tensor<2xf32>, not tensor<3xf32>");
}

} // namespace
} // namespace stepwell::tools
