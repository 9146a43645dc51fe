// Packing, and the segments that parameters and the initializer become.

#include "runtime/ElementType.h"
#include "test/runtime/Support.h"

#include <random>

namespace stepwell::test {
namespace {

TEST(Packing, PutsEachElementWhereItsFormulaSays) {
  // The source is [k1][o][w][k2]. No size is a multiple of the tile or the group.
  const Packing packing{.shape = {3, 2, 7, 5}, .wide = {2}, .depth = {0, 3}, .tile = 4, .group = 2};
  ASSERT_EQ(packing.storedElements(), 2 * 8 * 16);
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int number : {SW_TYPE_IN + 2, SW_TYPE_IN + 4, +SW_TYPE_I8, +SW_TYPE_F16, +SW_TYPE_F64}) {
    const ElementTypeInfo &type = *findElementType(number);
    std::string source(type.bytesFor(210), '\0');
    std::string expected(type.bytesFor(packing.storedElements()), '\0');
    std::string packed = expected;
    for (size_t i = 0; i < 210; ++i) {
      size_t o = i / 35 % 2;
      size_t w = i / 5 % 7;
      size_t k = i / 70 * 5 + i % 5;
      uint64_t element = random();
      type.store(source.data(), i, element);
      type.store(expected.data(), (((o * 2 + w / 4) * 8 + k / 2) * 4 + w % 4) * 2 + k % 2, element);
    }
    pack(packing, type.storedBits, source.data(), packed.data());
    EXPECT_EQ(packed, expected) << type.name;
  }
}

/// A file whose tensor "w" is 1, 2, 3, 4 and starts `offset` bytes after a multiple of 8.
std::string makeFile(size_t offset) {
  std::string header = R"({"w":{"dtype":"I32","shape":[2,2],"data_offsets":[0,16]}})";
  header.resize(64 + offset, ' ');
  uint64_t length = header.size();
  const int32_t values[] = {1, 2, 3, 4};
  return std::string(reinterpret_cast<const char *>(&length), sizeof length) + header +
         std::string(reinterpret_cast<const char *>(values), sizeof values);
}

struct Loaded {
  std::array<int32_t, 4> values{};
  bool isInFile = false;
};

/// What a kernel finds in the segment of the parameter "w".
Loaded loadParameter(size_t offset, const Packing &packing) {
  Loaded loaded;
  TemporaryFolder folder;
  std::string path = folder.write("weights", makeFile(offset));
  KernelBody kernel = [&](const abi::KernelEnv &, void *const *bindings) {
    loaded.values = *static_cast<const std::array<int32_t, 4> *>(bindings[0]);
    loaded.isInFile = readFile("/proc/self/maps").find(path) != std::string::npos;
    return 0;
  };
  HostBody body = [&](const abi::HostTable &table, abi::Call *call, const uint64_t *) {
    return dispatch(table, call, kernel, {table.constants(call, 1)});
  };
  const HostBody *address = &body;
  ModuleDescription description = fixtureModule();
  description.variants[0].constants = {reinterpret_cast<const char *>(&address), sizeof(void *)};
  description.variants[0].lateConstants = {
      {.key = "w", .elementType = SW_TYPE_I32, .shape = {2, 2}, .packing = packing}};
  ModuleHandle module = load(openCpu(1).get(), description);
  EXPECT_TRUE(succeeds(sw_module_add_parameters(module.get(), nullptr, path.c_str())));
  EXPECT_TRUE(succeeds(
      sw_call(createContext(module.get()).get(), kRunHostBody, nullptr, 0, nullptr, 0, nullptr)));
  return loaded;
}

TEST(Parameters, AreReadWhereTheyLie) {
  Loaded loaded = loadParameter(4, {});
  EXPECT_EQ(loaded.values, (std::array{1, 2, 3, 4}));
  EXPECT_TRUE(loaded.isInFile);
}

TEST(Parameters, AreCopiedIfMisalignedAndTheirFileIsUnmapped) {
  Loaded loaded = loadParameter(1, {});
  EXPECT_EQ(loaded.values, (std::array{1, 2, 3, 4}));
  EXPECT_FALSE(loaded.isInFile);
}

TEST(Parameters, ArePackedAndTheirFileIsUnmapped) {
  Loaded loaded = loadParameter(0, {{2, 2}, {0}, {1}, 2, 1});
  EXPECT_EQ(loaded.values, (std::array{1, 3, 2, 4}));
  EXPECT_FALSE(loaded.isInFile);
}

} // namespace
} // namespace stepwell::test
