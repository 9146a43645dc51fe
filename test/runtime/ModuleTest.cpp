// Module files: writing and reading them, choosing a variant, and loading it.

#include "runtime/Module.h"
#include "runtime/HostCpu.h"
#include "test/runtime/Support.h"

#include <sys/stat.h>

#include <cstring>
#include <fstream>

namespace stepwell::test {
namespace {

ModuleDescription sample() {
  ModuleDescription description = fixtureModule({.name = "größe",
                                                 .arguments = {scalar(SW_TYPE_INDEX)},
                                                 .results = {tensor(SW_TYPE_BF16, {0, 3})},
                                                 .usesGlobals = true});
  description.variants = {{"cpu:a", "cpu", "x86_64", {"avx", "fma"}, "code", "weights", "state"},
                          {"cpu:b", "cpu", "aarch64", {}, "other code", "weights", ""}};
  return description;
}

Status statusOfReading(std::string_view bytes) {
  ModuleReadResult read = readModule(bytes);
  return read.description ? Status() : Status(read.code, read.error);
}

TEST(ModuleFile, ReadsWhatWasWritten) {
  std::string bytes = writeModule(sample());
  EXPECT_TRUE(readModule(bytes).description == sample());
}

TEST(ModuleFile, StoresEqualConstantsOnceAndAligned) {
  std::string bytes = writeModule(sample());
  EXPECT_EQ(bytes.find("weights"), bytes.rfind("weights"));
  EXPECT_EQ(bytes.find("weights") % kConstantsAlignment, 0U);
}

// Assembled by hand from docs/module-format.md. Stored modules depend on this layout.
TEST(ModuleFile, KeepsTheLayoutOfVersionOne) {
  std::string bytes = "\x89SWM\r\n\x1a\n";
  auto number = [&](int width, int64_t value) {
    bytes.append(reinterpret_cast<const char *>(&value), width);
  };
  auto text = [&](std::string_view value) { number(4, std::ssize(value)), bytes += value; };
  number(8, 0), number(8, 0), number(4, 1), number(4, 1);
  auto list = [&](std::initializer_list<int64_t> values) {
    number(4, std::ssize(values));
    for (int64_t value : values)
      number(8, value);
  };
  number(4, 2), text("f"), number(1, 1);
  number(4, 1), text("x"), number(4, 17), number(1, 0);
  number(4, 1), number(8, -1), text("n"), number(8, 7);
  number(4, 0), list({0}), list({});
  text("sw.initializer"), number(1, 0), number(4, 0);
  number(4, 1), text(""), number(4, 4), number(1, 0), number(4, 0), list({}), list({});
  number(4, 1), text("t"), text("cpu"), text("x86_64"), number(4, 1), text("avx");
  number(8, 512), number(8, 3), number(8, 576), number(8, 1), number(8, 99);
  number(8, 4096), number(8, 2);
  number(4, 1), number(8, -1), text("s"), text("k"), number(4, 15), list({6});
  list({2, 3}), list({1}), list({0}), number(8, 16), number(8, 2), number(1, 1), number(8, 64);
  for (auto [offset, blob] : {std::pair{512, "elf"}, {576, "g"}, {4096, "cc"}})
    bytes.append(offset - bytes.size(), '\0').append(blob);
  sealModule(bytes);

  LateConstant late{-1, "s", "k", SW_TYPE_F16, {6}, {{2, 3}, {1}, {0}, 16, 2}, true, 64};
  ModuleDescription expected{
      .abiVersion = 1,
      .functions = {{"f", {{"x", SW_TYPE_F32, false, {{SW_DYNAMIC, "n", 7}}}}, {}, true, {0}},
                    {"sw.initializer", {}, {{"", SW_TYPE_I32}}}},
      .variants = {{"t", "cpu", "x86_64", {"avx"}, "elf", "cc", "g", 99, {late}}}};
  EXPECT_TRUE(readModule(bytes).description == expected);
}

TEST(ModuleFile, CallsEveryPrefixCut) {
  std::string bytes = writeModule(sample());
  for (size_t size = 1; size < bytes.size(); ++size) {
    ASSERT_TRUE(looksLikeModule(bytes.substr(0, size)));
    ASSERT_TRUE(fails(statusOfReading(bytes.substr(0, size)), SW_INVALID_MODULE, "cut short"));
  }
}

TEST(ModuleFile, NoticesAChangeToAnyByte) {
  std::string bytes = writeModule(sample());
  for (size_t index = 0; index < bytes.size(); ++index) {
    bytes[index] ^= 4;
    ASSERT_TRUE(fails(statusOfReading(bytes), SW_INVALID_MODULE, index < 4 ? "not a" : "damaged"));
    bytes[index] ^= 4;
  }
  EXPECT_TRUE(fails(statusOfReading(bytes + "x"), SW_INVALID_MODULE, "damaged"));
}

TEST(ModuleFile, ChecksTheDirectoryBehindAGoodChecksum) {
  std::string bytes = writeModule(sample());
  for (size_t size = 32; size < bytes.size(); size += 7) {
    std::string cut = bytes.substr(0, size);
    sealModule(cut);
    ASSERT_TRUE(fails(statusOfReading(cut), SW_INVALID_MODULE, "damaged"));
  }
  ModuleDescription description = sample();
  description.functions[0].results[0].dimensions[0].size = -2;
  EXPECT_TRUE(fails(statusOfReading(writeModule(description)), SW_INVALID_MODULE, "negative"));
  EXPECT_TRUE(fails(statusOfReading(writeModule({})), SW_INVALID_MODULE, "no variants"));
}

TEST(ModuleFile, TellsNewerFromDamaged) {
  std::string bytes = writeModule(sample());
  bytes[24] = 99;
  sealModule(bytes);
  EXPECT_TRUE(fails(statusOfReading(bytes), SW_UNSUPPORTED, "format version 99"));

  ModuleDescription description = sample();
  description.functions[0].results[0].elementType = static_cast<sw_element_type>(500);
  EXPECT_TRUE(fails(statusOfReading(writeModule(description)), SW_UNSUPPORTED, "element type 500"));
  description.abiVersion = 98;
  EXPECT_TRUE(fails(statusOfReading(writeModule(description)), SW_UNSUPPORTED, "ABI version 98"));
}

TEST(ModuleFile, OtherFilesAreNotModules) {
  for (std::string_view bytes : {"", "func.func", "ML\xefR", "\x89PNG\r\n\x1a\n", "\x93NUMPY"}) {
    EXPECT_FALSE(looksLikeModule(bytes));
    EXPECT_TRUE(fails(statusOfReading(bytes), SW_INVALID_MODULE, "not a Stepwell module"));
  }
}

ModuleVariant needing(const std::string &target, const std::vector<std::string> &features) {
  ModuleVariant variant = fixtureVariant();
  variant.target = target;
  variant.features = features;
  return variant;
}

TEST(Variants, TheFirstWithTheMostFeaturesWins) {
  const CpuFeature *present = std::ranges::find_if(
      kCpuFeatures, [](const CpuFeature &feature) { return hostHasFeature(feature.name); });
  if (present == std::end(kCpuFeatures))
    GTEST_SKIP() << "this CPU has only its baseline";
  std::string name(present->name);
  ModuleDescription description = fixtureModule();
  description.variants = {needing("a", {}), needing("b", {name, "warp"}), needing("c", {name}),
                          needing("d", {name})};
  ModuleHandle module = load(openCpu(1).get(), description);
  for (size_t index = 0; index < 4; ++index)
    EXPECT_EQ(sw_module_variant_at(module.get(), index)->is_loaded, index == 2);
}

TEST(Variants, TheErrorSaysWhatEachLacks) {
  ModuleVariant variants[] = {needing("a", {"warp", "weft"}), needing("b", {}), needing("c", {})};
  variants[1].architecture = "riscv64";
  variants[2].device = "vulkan";
  size_t chosen = 0;
  std::unique_ptr<Device> cpu;
  ASSERT_TRUE(succeeds(openDevice("cpu", {}, cpu)));
  EXPECT_TRUE(fails(chooseVariant(variants, *cpu, chosen), SW_UNSUPPORTED,
                    "a needs warp, weft, which this CPU lacks; b is for riscv64, but this machine "
                    "is " +
                        std::string(kHostArchitecture) + "; c is for the device 'vulkan'"));
}

#if defined(__x86_64__)
TEST(Variants, FeaturesAgreeWithTheCompilersOwnDetection) {
#define EXPECT_AGREES(name)                                                                        \
  EXPECT_EQ(hostHasFeature(name), __builtin_cpu_supports(name) != 0) << (name)
  EXPECT_AGREES("sse3");
  EXPECT_AGREES("ssse3");
  EXPECT_AGREES("sse4.1");
  EXPECT_AGREES("sse4.2");
  EXPECT_AGREES("popcnt");
  EXPECT_AGREES("avx");
  EXPECT_AGREES("avx2");
  EXPECT_AGREES("fma");
  EXPECT_AGREES("bmi");
  EXPECT_AGREES("bmi2");
  EXPECT_AGREES("avx512f");
  EXPECT_AGREES("avx512bw");
  EXPECT_AGREES("avx512cd");
  EXPECT_AGREES("avx512dq");
  EXPECT_AGREES("avx512vl");
  EXPECT_AGREES("avx512vnni");
  EXPECT_AGREES("avx512bf16");
  EXPECT_FALSE(hostHasFeature("dotprod"));
}
#endif

class Loading : public RuntimeTest {
protected:
  Status loadFile(const std::string &path) {
    sw_module *loaded = nullptr;
    Status status(sw_module_load_file(device.get(), path.c_str(), &loaded));
    module.reset(loaded);
    context = loaded ? createContext(loaded) : nullptr;
    return status;
  }

  TemporaryFolder folder;
};

TEST_F(Loading, ListsSignatures) {
  ModuleHandle listed = load(nullptr, sample());
  const sw_function_info &first = *sw_module_function_at(listed.get(), 0);
  EXPECT_STREQ(first.name, "größe");
  EXPECT_TRUE(first.uses_globals && first.arguments[0]->is_scalar);
  EXPECT_STREQ(first.arguments[0]->type, "index");
  EXPECT_STREQ(first.results[0]->type, "tensor<0x3xbf16>");
  EXPECT_EQ(first.results[0]->suggested_shape[1], 3);
  const sw_value_info &lhs = *sw_module_function_at(listed.get(), 1)->arguments[0];
  EXPECT_STREQ(lhs.name, "lhs");
  EXPECT_STREQ(lhs.type, "tensor<?x?xf32>");
  EXPECT_STREQ(lhs.symbols[1], "k");
  EXPECT_EQ(lhs.suggested_shape[0], 16);
  EXPECT_EQ(lhs.suggested_shape[1], SW_DYNAMIC);
  EXPECT_EQ(sw_module_function_at(listed.get(), 2), nullptr);
  EXPECT_STREQ(sw_module_variant_at(listed.get(), 0)->features[1], "fma");
  EXPECT_EQ(sw_module_variant_at(listed.get(), 2), nullptr);

  sw_context *none = nullptr;
  EXPECT_TRUE(fails(sw_context_create(listed.get(), &none), SW_INVALID_ARGUMENT, "without a"));
}

TEST_F(Loading, AnUnknownFunctionListsTheKnown) {
  size_t index = 0;
  EXPECT_TRUE(succeeds(sw_module_find_function(module.get(), "matmul", &index)));
  EXPECT_EQ(index, kMatmul);
  EXPECT_TRUE(fails(sw_module_find_function(module.get(), "main", &index), SW_NOT_FOUND,
                    "'main'; the module has: f, matmul"));
}

TEST_F(Loading, ConstantsStayMappedFromTheFile) {
  KernelBody findConstants = [&](auto &, void *const *bindings) {
    std::ifstream maps("/proc/self/maps");
    auto address = reinterpret_cast<uintptr_t>(bindings[0]);
    uintptr_t start = 0;
    uintptr_t end = 0;
    std::string rest;
    for (char dash; maps >> std::hex >> start >> dash >> end && std::getline(maps, rest);)
      if (start <= address && address < end)
        return rest.ends_with("/naïve module.swm") && address % kConstantsAlignment == 0 ? 0 : 1;
    return 2;
  };
  HostBody body = [&](auto &table, auto *call, auto *) {
    return dispatch(table, call, findConstants, {table.constants(call, 0)});
  };
  auto address = reinterpret_cast<uintptr_t>(&body);
  ModuleDescription description = fixtureModule();
  description.variants[0].constants = {reinterpret_cast<const char *>(&address), sizeof address};
  ASSERT_TRUE(succeeds(loadFile(folder.write("naïve module.swm", writeModule(description)))));
  EXPECT_TRUE(succeeds(sw_call(context.get(), kRunHostBody, nullptr, 0, nullptr, 0, nullptr)));
}

TEST_F(Loading, ReadsAPipe) {
  std::string path = folder.path + "/pipe";
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  std::jthread writer([&] { folder.write("pipe", writeModule(fixtureModule())); });
  ASSERT_TRUE(succeeds(loadFile(path)));
  EXPECT_TRUE(Matmul(3, 4, 5).isRightOn(context.get()));
}

TEST_F(Loading, BadFilesAreNamed) {
  EXPECT_TRUE(fails(loadFile(folder.path + "/none"), SW_NOT_FOUND, "/none: cannot open"));
  EXPECT_TRUE(fails(loadFile(folder.path), SW_SYSTEM_ERROR, "directory"));
  EXPECT_TRUE(fails(loadFile(folder.write("empty", "")), SW_INVALID_MODULE, "/empty: not a"));
  ModuleDescription description = fixtureModule();
  description.variants[0].object = "no ELF here";
  EXPECT_TRUE(fails(loadFile(folder.write("m", writeModule(description))), SW_SYSTEM_ERROR,
                    "cannot load the module's machine code"));
}

TEST_F(Loading, HandlesKeepWhatTheyWereMadeFrom) {
  sw_buffer *buffer = nullptr;
  ASSERT_TRUE(succeeds(sw_buffer_allocate(device.get(), 100, &buffer)));
  BufferHandle owner(buffer);
  device.reset();
  module.reset();
  EXPECT_TRUE(Matmul(3, 4, 5).isRightOn(context.get()));
  context.reset();
  std::memset(sw_buffer_data(buffer), 1, 100);
}

TEST_F(Loading, TheCExampleRuns) {
  std::string path = folder.write("m.swm", writeModule(fixtureModule()));
  auto runExample = [&] { execl(STEPWELL_EXAMPLE, STEPWELL_EXAMPLE, path.c_str(), nullptr); };
  GTEST_FLAG_SET(death_test_style, "fast");
  context.reset(), module.reset(), device.reset();
  EXPECT_EXIT(runExample(), testing::ExitedWithCode(0), "");
  folder.write("m.swm", "text");
  EXPECT_EXIT(runExample(), testing::ExitedWithCode(1), "not a Stepwell module");
}

TEST(SharedObject, LoadsThroughATemporaryFileAndRemovesIt) {
  TemporaryFolder folder;
  std::string previous = testing::TempDir();
  setenv("TMPDIR", folder.path.c_str(), 1);
  SharedObject object;
  Status status = object.loadThroughTemporaryFile(fixtureVariant().object);
  setenv("TMPDIR", previous.c_str(), 1);
  ASSERT_TRUE(succeeds(status));
  EXPECT_NE(object.symbol(abi::kKernelsSymbol), nullptr);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path));
}

// As in a daemon that closes every descriptor that it did not open.
TEST(SharedObject, AReusedDescriptorDoesNotGiveTheEarlierObject) {
  std::string_view image = fixtureVariant().object;
  int next = FileDescriptor(dup(STDERR_FILENO)).get();
  SharedObject first;
  ASSERT_TRUE(succeeds(first.load(image)));
  close(next);
  SharedObject second;
  ASSERT_TRUE(succeeds(second.load(image)));
  EXPECT_NE(first.symbol(abi::kKernelsSymbol), second.symbol(abi::kKernelsSymbol));
}

} // namespace
} // namespace stepwell::test
