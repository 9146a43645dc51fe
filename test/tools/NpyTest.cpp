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
    Value value = Value::allocate({element, {3, 1}}, allocateSmall);
    for (size_t i = 0; i < value.type.numberCount(); ++i)
      value.store(i, 0x9E3779B97F4A7C15 * (i + 1));
    std::string file = toNpy(value);
    EXPECT_EQ((file.size() - 3 * value.type.info().bytes) % 64, 0U);
    Value back = makeReader({{"a.npy", file}}).read("@a.npy", element, acceptAnyType);
    EXPECT_TRUE(value.type.accepts(back.type)) << back.type.mlirSpelling();
    EXPECT_EQ(back.bytes(), value.bytes());
  }
}

TEST(Npy, NarrowsIntegersThatFit) {
  auto read = [](const char *type, const std::string &dtype, const std::string &elements) {
    std::string header = "{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (3,)}";
    return show(makeReader({{"a", withHeader(header, elements)}})
                    .read("@a", *parseElementType(type), acceptAnyType));
  };
  EXPECT_EQ(read("i4", "|i1", "\xF8\7\17"), "3xi4=-8 7 -1");
  EXPECT_EQ(read("si4", "<V1", "\10\7\17"), "3xsi4=-8 7 -1");
  EXPECT_EQ(read("f4E2M1FN", "<V1", "\1\7\17"), "3xf4E2M1FN=0.5 6 -6");
  EXPECT_EQ(errorOf([&] { read("si4", "|i1", "\1\2\10"); }),
            "'a': element 2, 8, is out of range for si4");
  EXPECT_EQ(errorOf([&] { read("ui4", "|i1", "\1\xFF\1"); }),
            "'a': element 1, -1, is out of range for ui4");
  EXPECT_EQ(errorOf([&] { read("f32", "<V1", "\1\1\1"); }),
            "'a' holds elements of one opaque byte, which cannot be f32");
}

TEST(Npy, AFileCutAnywhereSaysSo) {
  Value value = parseValue("2x3xf32=1");
  std::string bytes = toNpy(value);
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
