// Headers of .npy files that NumPy would not write today. test/cli covers those that it does.

#include "tools/Npy.h"

#include "test/tools/Values.h"
#include "tools/Element.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

std::string withHeader(const std::string &header, const std::string &elements = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size() % 256) +
         static_cast<char>(header.size() / 256) + header + elements;
}

std::string withShape(const std::string &shape) {
  return withHeader("{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + ", }");
}

Value load(const std::string &bytes) {
  return makeReader({{"a.npy", bytes}}).read("@a.npy", SW_TYPE_F32, acceptAnyType);
}

std::string loadError(const std::string &bytes) {
  return errorOf([&] { load(bytes); });
}

TEST(Npy, ReadsHeadersFromOtherWriters) {
  for (const char *header : {"{'descr': '|i1', 'fortran_order': False, 'shape': (1L, 2L), }\n",
                             R"({"shape":(1,2,),"fortran_order":False,"descr":"i1"})",
                             "{ 'descr' : '=i1' , 'shape' : ( 1 , 2 ) , 'fortran_order' : True }"})
    EXPECT_EQ(show(load(withHeader(header, "\7\11"))), "1x2xi8=[7 9]") << header;
}

TEST(Npy, MakesEveryTrueByteOne) {
  std::string header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}";
  EXPECT_EQ(show(load(withHeader(header, std::string("\xFF\0\2", 3)))), "3xi1=01 00 01");
}

TEST(Npy, ReadsBackEveryTypeThatItWrites) {
  for (sw_element_type element : allElementTypes()) {
    Value value = parseValue("3x1x" + std::string(sw_element_type_name(element)) + "=1 0 1");
    std::string header = makeNpyHeader(value.type);
    EXPECT_EQ(header.size() % 64, 0U);
    Value back = load(header + std::string(value.bytes()));
    EXPECT_TRUE(value.type.accepts(back.type)) << back.type.mlirSpelling();
    EXPECT_EQ(back.bytes(), value.bytes());
  }
}

TEST(Npy, AFileCutAnywhereSaysSo) {
  Value value = parseValue("2x3xf32=1");
  std::string bytes = makeNpyHeader(value.type) + std::string(value.bytes());
  for (size_t size = 1; size < bytes.size(); ++size)
    EXPECT_TRUE(loadError(bytes.substr(0, size)).starts_with("'a.npy' is cut short")) << size;
}

TEST(Npy, RefusesAHugeShapeBeforeAllocating) {
  EXPECT_EQ(loadError(withShape("(1000000, 1000000)")),
            "'a.npy' is cut short: tensor<1000000x1000000xf32> needs 4000000000000 bytes, but it "
            "has 0 left");
  EXPECT_EQ(loadError(withShape("(4294967296, 4294967296)")),
            "'a.npy': the size of tensor<4294967296x4294967296xf32> overflows 64 bits");
}

TEST(Npy, NamesTheDamageInAHeader) {
  std::string tooManySizes = "(";
  for (size_t i = 0; i <= kMaxRank; ++i)
    tooManySizes += "1,";
  for (const auto &[bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {withShape("(-1,)"), "a size that is negative or not a number"},
           {withShape("(99999999999999999999,)"), "a size that overflows 64 bits"},
           {withShape("(2.5,)"), "something else in place of ')'"},
           {withShape(tooManySizes + ")"), "more than 64 dimensions"},
           {withShape("(), 'shape': ()"), "an unknown or repeated key, 'shape'"},
           {withShape("()} {"), "text after its end"},
           {withHeader("{'descr': '<f4', 'shape': ()}"), "no 'fortran_order'"},
           {withHeader("{'descr"), "something else in place of a string"}})
    EXPECT_EQ(loadError(bytes), "'a.npy' is damaged: its .npy header has " + cause);
}

} // namespace
} // namespace stepwell::tools
