// The fixture's shaders for Vulkan. The build compiles them from shaders/.

#include "test/runtime/Fixture.h"

namespace stepwell::test {
namespace {

constexpr uint32_t kMatmulCode[] = {
#include "matmul.inc"
};
constexpr uint32_t kFailCode[] = {
#include "fail.inc"
};
constexpr uint32_t kAddCode[] = {
#include "add.inc"
};

} // namespace

extern "C" const abi::Shader stepwell_shaders[] = {
    {"matmul", kMatmulCode, sizeof kMatmulCode, 3, 3, 0, 3},
    {"fail", kFailCode, sizeof kFailCode, 0, 0, 1, 2, kShaderMessages},
    {"add", kAddCode, sizeof kAddCode, 3, 1, 1, kAddWords},
    {}};

} // namespace stepwell::test
