// The fixture's shaders for CUDA and for HIP. They are only declarations, in PTX's syntax for both:
// the test double in vendor/ plays their bodies on the host.

#include "test/runtime/Fixture.h"

#include <string>

namespace stepwell::test {
namespace {

std::string declare(const std::string &name, int threads, int maps, int pointers, int words) {
  std::string text = ".entry " + name + "(\n";
  for (auto [count, type] : {std::pair(maps, ".align 64 .b8 map[128]"),
                             {pointers, ".u64 pointer"},
                             {words, ".u32 word"}})
    for (int index = 0; index < count; ++index)
      text.append(".param ").append(type).append(",\n");
  return text + ") .reqntid " + std::to_string(threads) + " { }\n";
}

const uint32_t *codeOf(const std::string &text) {
  return reinterpret_cast<const uint32_t *>(text.c_str());
}

#ifdef STEPWELL_FOR_CUDA
const std::string kHead = ".version 7.0 .target sm_80\n";
const std::string kHopperCode = ".version 8.4 .target sm_90a\n" + declare("tile", 384, 2, 2, 4);
constexpr abi::TensorMap kMaps[] = {{1, 2, 64, {2, 1, 0}}, {0, 8, 256, {2, 2, 0}}};
#else
const std::string kHead = ".target gfx942\n";
#endif
const std::string kCode = kHead + declare("matmul", 16, 0, 3, 4) + declare("fail", 16, 0, 1, 3) +
                          declare("add", 1, 0, 4, 1 + kAddWords) + declare("wide", 1024, 0, 0, 1);

} // namespace

extern "C" const abi::Shader stepwell_shaders[] = {
    {.name = "matmul", .code = codeOf(kCode), .bufferCount = 3, .ownWordCount = 3, .threads = 16},
    {.name = "fail",
     .code = codeOf(kCode),
     .hasRecord = 1,
     .ownWordCount = 2,
     .messages = kShaderMessages,
     .threads = 16},
    {.name = "add",
     .code = codeOf(kCode),
     .bufferCount = 3,
     .hasRecord = 1,
     .ownWordCount = kAddWords,
     .threads = 1},
    {.name = "wide", .code = codeOf(kCode), .threads = 1024, .dynamicSharedBytes = 200 << 10},
#ifdef STEPWELL_FOR_CUDA
    {.name = "tile",
     .code = codeOf(kHopperCode),
     .bufferCount = 2,
     .ownWordCount = 3,
     .threads = 384,
     .tensorMaps = kMaps,
     .tensorMapCount = std::size(kMaps)},
#endif
    {}};

} // namespace stepwell::test
