// The command-line parser.

#include "tools/CommandLine.h"

#include "test/tools/Values.h"
#include "tools/Flags.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

using Words = std::vector<std::string>;

Arguments parse(const Words &words) {
  return parseArguments(words, withCallingFlags({&kJsonFlag, &kOutputFileFlag, &kHelpFlag}));
}

TEST(CommandLine, TakesValuesAfterAnEqualsSignOrASpace) {
  Arguments arguments = parse({"--input=a=1", "f.mlir", "--input", "-3.14", "-o", "-", "--input="});
  EXPECT_EQ(arguments.all(kInputFlag), (Words{"a=1", "-3.14", ""}));
  EXPECT_EQ(arguments.last(kOutputFileFlag), "-");
  EXPECT_EQ(arguments.files, Words{"f.mlir"});
}

TEST(CommandLine, TakesDashesAndUnderscoresAlike) {
  Arguments arguments = parse({"--expected-output=a_b-c", "-expected_output=2"});
  EXPECT_EQ(arguments.all(kExpectedOutputFlag), (Words{"a_b-c", "2"}));
}

TEST(CommandLine, TwoDashesEndTheFlags) {
  EXPECT_EQ(parse({"-", "--", "--json", "-x"}).files, (Words{"-", "--json", "-x"}));
}

TEST(CommandLine, ASwitchLeavesTheNextWordAlone) {
  EXPECT_EQ(parse({"--json", "false"}).files, Words{"false"});
  EXPECT_TRUE(parse({"--json=true"}).isOn(kJsonFlag));
  EXPECT_FALSE(parse({"--json", "--json=false"}).isOn(kJsonFlag));
  EXPECT_EQ(errorOf([] { parse({"--json=out"}); }),
            "--json takes no value, or true or false, but got 'out'");
}

TEST(CommandLine, GathersMlirFlagsWithTheirValues) {
  Arguments arguments = parse({"--mlir_print_ir_after", "cse", "-mlir-print-ir-after-all", "f.mlir",
                               "--mlir-print-ir-tree-dir=a_b"});
  EXPECT_EQ(arguments.all(kMlirFlags),
            (Words{"--mlir-print-ir-after=cse", "--mlir-print-ir-after-all",
                   "--mlir-print-ir-tree-dir=a_b"}));
  EXPECT_EQ(arguments.files, Words{"f.mlir"});
}

TEST(CommandLine, NamesAFlagThatLacksItsValue) {
  EXPECT_EQ(errorOf([] { parse({"--function"}); }), "--function needs a value");
  EXPECT_EQ(errorOf([] { parse({"--function", "--json"}); }), "--function needs a value");
}

TEST(CommandLine, SuggestsOnlyAFlagThatIsClose) {
  EXPECT_EQ(errorOf([] { parse({"--fucntion=f"}); }),
            "unknown flag '--fucntion'; did you mean '--function'?");
  EXPECT_EQ(errorOf([] { parse({"--calibration=w"}); }),
            "unknown flag '--calibration'; --help lists the flags of this command");
}

TEST(CommandLine, ChecksNumbers) {
  EXPECT_EQ(parse({"--threads=8"}).integer(kThreadsFlag, 1, 8), 8);
  for (std::string bad : {"0", "9", "-1", "2x", "", "1.5", "99999999999999999999"})
    EXPECT_EQ(errorOf([&] { parse({"--threads=" + bad}).integer(kThreadsFlag, 1, 8); }),
              "--threads must be a whole number from 1 to 8, but is '" + bad + "'");
  EXPECT_EQ(parse({"--expected_rtol=1e-3"}).nonNegativeNumber(kRelativeToleranceFlag), 1e-3);
  for (std::string bad : {"-1", "nan", "inf", "1,5", ""})
    EXPECT_THROW(parse({"--expected_rtol=" + bad}).nonNegativeNumber(kRelativeToleranceFlag),
                 Error);
}

TEST(CommandLine, QuotesOnOneLineAndCutsBetweenCharacters) {
  EXPECT_EQ(quote("a\nb\x1b"), "'a?b?'");
  EXPECT_EQ(quote(std::string(299, 'a') + "é and more"), "'" + std::string(299, 'a') + "...'");
}

} // namespace
} // namespace stepwell::tools
