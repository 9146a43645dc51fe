// How `--device` and `--target` imply each other.

#include "tools/Loading.h"

#include "test/tools/Values.h"
#include "tools/Flags.h"

#include <gtest/gtest.h>

namespace stepwell::tools {
namespace {

using Words = std::vector<std::string>;

Arguments given(Words targets, Words devices = {}) {
  Arguments arguments;
  arguments.replace(kTargetFlag, std::move(targets));
  arguments.replace(kDeviceFlag, std::move(devices));
  return arguments;
}

Words targetsFor(const std::string &device, Words targets = {}) {
  return withImpliedTarget(given(std::move(targets), {device})).all(kTargetFlag);
}

TEST(Loading, ATargetImpliesItsDevice) {
  for (auto [target, device] : {std::pair("cpu:aarch64", "cpu"),
                                {"vulkan+int64", "vulkan"},
                                {"vulkan:1+int64", "vulkan://1"},
                                {"cuda", "cuda"},
                                {"cuda:sm_80", "cuda"},
                                {"cuda:2", "cuda://2"},
                                {"amdgpu:gfx942", "hip"},
                                {"amdgpu:1", "hip://1"}})
    EXPECT_EQ(chooseDevice(given({target})), device) << target;
}

TEST(Loading, SeveralTargetsNeedOneDeviceOrTheCpu) {
  EXPECT_EQ(chooseDevice(given({})), std::nullopt);
  EXPECT_EQ(chooseDevice(given({"cuda:sm_80", "cuda:sm_90"})), "cuda");
  EXPECT_EQ(chooseDevice(given({"cuda:sm_80", "vulkan", "cpu"})), "cpu");
  EXPECT_EQ(chooseDevice(given({"cuda:sm_80", "vulkan"}, {"vulkan"})), "vulkan");
  EXPECT_EQ(errorOf([] { chooseDevice(given({"cuda:sm_80", "vulkan"})); }),
            "the targets cuda:sm_80, vulkan are for different devices; give --device");
}

TEST(Loading, ADeviceImpliesItsTarget) {
  EXPECT_EQ(targetsFor("cpu"), Words{});
  EXPECT_EQ(targetsFor("cuda"), Words{"cuda"});
  EXPECT_EQ(targetsFor("cuda://1"), Words{"cuda:1"});
  EXPECT_EQ(targetsFor("hip://0"), Words{"amdgpu"});
  EXPECT_EQ(targetsFor("hip://3"), Words{"amdgpu:3"});
  EXPECT_EQ(targetsFor("vulkan://1", {"vulkan+int64", "vulkan:baseline", "cuda"}),
            (Words{"vulkan:1+int64", "vulkan:baseline", "cuda"}));
}

} // namespace
} // namespace stepwell::tools
