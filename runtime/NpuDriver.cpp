#include "runtime/NpuDriver.h"

#include "runtime/CpuDriver.h"

namespace stepwell {
namespace {

DesignRunner &getRunner() {
  static DesignRunner runner;
  return runner;
}

Status reportNoDriver() {
  return {SW_NOT_FOUND, "Stepwell has no driver for an NPU; 'stepwell run --device=sim' simulates "
                        "one, and 'stepwell compile --emit=aie' writes a design for AMD's tools"};
}

std::span<const sw_device_info> listNpus() noexcept { return {}; }

Status openNpu(size_t index, const sw_device_options &options, std::unique_ptr<Device> &device) {
  if (index > 0 || !getRunner())
    return reportNoDriver();
  device = createCpuDevice(kNpuDriver.name, options);
  return {};
}

} // namespace

void setDesignRunner(DesignRunner runner) { getRunner() = std::move(runner); }

Status runDesign(std::string_view design, std::span<void *const> buffers) {
  return getRunner() ? getRunner()(design, buffers) : reportNoDriver();
}

constinit const Driver kNpuDriver{"npu", listNpus, openNpu};

} // namespace stepwell
