// The printed form of values.

#include "tools/Printing.h"

#include "test/tools/Values.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

TEST(Printing, BracketsEveryDimensionButTheFirst) {
  for (const char *text : {"f32=0.5", "3xi32=1 -2 3", "2x1xui8=[255][0]", "2xi1=01 00",
                           "2x2x2xf32=[[1 2][3 4]][[5 6.5][7 1E-05]]", "3xf16=INF -INF NAN",
                           "0x3xf32=", "3x0xf32=[][][]"})
    EXPECT_EQ(show(parseValue(text)), text);
}

TEST(Printing, ShowsSixDigitsAndSignedIntegers) {
  EXPECT_EQ(show(parseValue("3xf64=3.14159265 1234567 -nan")), "3xf64=3.14159 1.23457E+06 NAN");
  EXPECT_EQ(show(parseValue("3xi8=-6 250 0xFF")), "3xi8=-6 -6 -1");
}

TEST(Printing, EndsEachCutRowInDots) {
  EXPECT_EQ(show(parseValue("3x2x3xf32=1"), 4),
            "3x2x3xf32=[[1 1 1][1...]][[...][...]][[...][...]]");
  EXPECT_EQ(show(parseValue("3xi8=1 2 3"), 2), "3xi8=1 2...");
  EXPECT_EQ(show(parseValue("3xi8=1 2 3"), 3), "3xi8=1 2 3");
  EXPECT_EQ(show(parseValue("1000000000000x0xi8"), 2), "1000000000000x0xi8=[][]...");
}

TEST(Printing, AScalarSharesItsLineAndIsNeverCut) {
  std::string text;
  auto append = [&](std::string_view piece) { text += piece; };
  printResult(0, parseValue("1e-5", SW_TYPE_F32), 0, append);
  printResult(1, parseValue("f32=1e-5"), 1, append);
  EXPECT_EQ(text, "result[0]: f32=1e-05\nresult[1]: hal.buffer_view\nf32=1E-05\n");
}

} // namespace
} // namespace stepwell::tools
