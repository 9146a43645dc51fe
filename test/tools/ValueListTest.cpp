// Inputs against a signature: places, names, and the sizes that bench makes up.

#include "tools/ValueList.h"

#include "runtime/ModuleFile.h"
#include "test/tools/Values.h"
#include "tools/Element.h"
#include "tools/RandomInputs.h"
#include "tools/Runtime.h"

#include <gtest/gtest.h>

#include <set>

namespace stepwell::tools {
namespace {

using Texts = std::vector<std::string>;

class ValueListTest : public testing::Test {
protected:
  void SetUp() override {
    Dimension batch{.symbol = "B"};
    Dimension rows{.symbol = "M", .suggestedSize = 5};
    Dimension depth{.symbol = "K"};
    FunctionSignature signature{.name = "f",
                                .arguments = {{"x", SW_TYPE_F32, false, {batch, rows, depth}},
                                              {"w", SW_TYPE_I8, false, {depth, {.size = 2}}},
                                              {"f32", SW_TYPE_I32, true}}};
    std::string bytes = writeModule(
        {.functions = {signature}, .variants = {{.target = "cpu", .architecture = "x86_64"}}});
    module = loadModuleBytes(nullptr, bytes);
  }

  const sw_function_info &function() const { return *module->functions().front(); }

  ValueList read(const Texts &texts, MissingInputs missing = MissingInputs::Refuse) const {
    return readInputs(function(), texts, missing, allocateSmall);
  }
  std::string readError(const Texts &texts) const {
    return errorOf([&] { read(texts); });
  }
  NamedSizes sizes(const Texts &inputs, const Texts &dims) const {
    return chooseSizes(function(), read(inputs, MissingInputs::Allow), dims);
  }

  Module module;
};

TEST_F(ValueListTest, UnnamedValuesFillThePlacesThatNamesLeave) {
  ValueList values = read({"1x2xui8=255", "7", "%x=1x1x1xf32=3"});
  EXPECT_EQ(show(*values[0]), "1x1x1xf32=[[3]]");
  EXPECT_EQ(show(*values[1]), "1x2xi8=[-1 -1]");
  EXPECT_EQ(show(*values[2]), "i32=7");
}

TEST_F(ValueListTest, ANameThatIsAlsoATypeNeedsATypedValue) {
  EXPECT_EQ(show(*read({"f32=i32=7"}, MissingInputs::Allow)[2]), "i32=7");
  EXPECT_EQ(readError({"1x1x1xf32", "1x2xi8", "f32=7"}),
            "input 2 (f32) of @f: expected i32, but got tensor<f32>");
}

TEST_F(ValueListTest, NamesBothSidesOfAMismatch) {
  EXPECT_EQ(readError({"1x2xi8"}),
            "@f takes 3 inputs (tensor<?x?x?xf32>, tensor<?x2xi8>, i32), but 1 was given");
  EXPECT_EQ(readError({"1x1x1xf32", "9999999x3xi8", "1"}),
            "input 1 (w) of @f: expected tensor<?x2xi8>, but got tensor<9999999x3xi8>");
  EXPECT_EQ(readError({"y=1"}),
            "'y' is neither a type nor the name of an input of @f, which has x, w, f32");
  EXPECT_EQ(readError({"w=1x2xi8", "w=1x2xi8"}), "the input 'w' is given twice");
}

TEST_F(ValueListTest, SizesComeFromInputsThenFlagsThenSuggestionsThenDefaults) {
  EXPECT_EQ(sizes({}, {}), (NamedSizes{{"B", 1}, {"M", 5}, {"K", 128}}));
  EXPECT_EQ(sizes({"w=3x2xi8"}, {"M=0", "K=3"}), (NamedSizes{{"B", 1}, {"M", 0}, {"K", 3}}));
  EXPECT_EQ(errorOf([&] { sizes({"w=3x2xi8"}, {"K=4"}); }),
            "--dim says that K is 4, but input 1, tensor<3x2xi8>, makes it 3");
  EXPECT_EQ(errorOf([&] { sizes({}, {"N=4"}); }),
            "@f has no dynamic size named 'N'; it has B, M, K");
}

TEST_F(ValueListTest, RandomInputsVaryWithinTheirRangeAndRepeat) {
  ValueList given = read({"w=100x2xi8=-9"}, MissingInputs::Allow);
  NamedSizes chosen = chooseSizes(function(), given, {"M=99"});
  std::vector<Value> inputs = completeInputs(function(), given, chosen, allocateSmall);
  ASSERT_EQ(inputs[0].type.mlirSpelling(), "tensor<1x99x100xf32>");
  EXPECT_EQ(inputs[1].data(), given[1]->data());

  std::set<double> numbers;
  for (size_t i = 0; i < inputs[0].type.elementCount(); ++i)
    numbers.insert(decodeFloat(SW_TYPE_F32, inputs[0].load(i)));
  EXPECT_GT(numbers.size(), 4000U);
  EXPECT_NEAR(*numbers.begin(), -0.99, 0.01);
  EXPECT_NEAR(*numbers.rbegin(), 0.99, 0.01);
  EXPECT_EQ(completeInputs(function(), given, chosen, allocateSmall)[0].bytes(), inputs[0].bytes());
}

} // namespace
} // namespace stepwell::tools
