// A CUDA or HIP device as the runtime sees it, and the lists of those that this machine has.

#include "runtime/Compute/ComputeDriver.h"

#include "runtime/Compute/Launcher.h"
#include "runtime/Gpu/BatchQueue.h"
#include "runtime/Gpu/DeviceList.h"
#include "runtime/Gpu/PooledDevice.h"
#include "runtime/GpuFeatures.h"

namespace stepwell::compute {
namespace {

class ComputeDevice final : public gpu::PooledDevice {
public:
  ComputeDevice(const Library &library, const Adapter &adapter)
      : PooledDevice(std::make_unique<Context>(library, adapter)),
        context(static_cast<Context &>(*source)) {}

  Status open() { return context.open(); }

  std::string_view kind() const override { return context.library.vendor.driver; }
  std::string findLacking(std::span<const std::string> features) const override {
    return context.adapter.findLacking(features);
  }
  size_t rank(std::span<const std::string> features) const override {
    return rankFeatures(features);
  }

  Status load(const ModuleVariant &, const SharedObject &hostCode,
              std::unique_ptr<Executable> &executable) override {
    auto functions = std::make_unique<Functions>(context);
    STEPWELL_TRY(functions->load(hostCode));
    executable = std::move(functions);
    return {};
  }

  std::unique_ptr<Queue> createQueue() override {
    return gpu::createBatchQueue(std::make_unique<Launcher>(context, devicePool, stagingPool));
  }

private:
  Context &context;
};

/// What the system's library finds.
struct System {
  explicit System(const Vendor &vendor) : library(vendor), list(vendor.driver, vendor.title) {
    list.absence = library.start();
    for (const Adapter &adapter : library.adapters)
      list.add(adapter.describe());
  }

  Library library;
  gpu::DeviceList list;
};

/// Made on first use and never destroyed: at exit, the library may already have shut down.
template <const Vendor &Of>
const System &systemOf() {
  static const System *const kSystem = new System(Of);
  return *kSystem;
}

template <const Vendor &Of>
constexpr Driver kDriverOf{
    Of.driver,
    []() noexcept { return gpu::listOrNone([] { return systemOf<Of>().list.devices(); }); },
    [](size_t index, const sw_device_options &, std::unique_ptr<Device> &device) {
      STEPWELL_TRY(systemOf<Of>().list.require(index));
      return openDevice(systemOf<Of>().library, index, device);
    }};

} // namespace

Status openDevice(const Library &library, size_t index, std::unique_ptr<Device> &device) {
  auto opened = std::make_unique<ComputeDevice>(library, library.adapters[index]);
  STEPWELL_TRY(opened->open());
  device = std::move(opened);
  return {};
}

} // namespace stepwell::compute

namespace stepwell {

constinit const Driver kCudaDriver = compute::kDriverOf<compute::kCuda>;
constinit const Driver kHipDriver = compute::kDriverOf<compute::kHip>;

std::string findComputeChip(std::string_view driver, size_t index, std::string &chip) {
  using namespace compute;
  if (driver != kCuda.driver && driver != kHip.driver)
    return "there is no driver '" + std::string(driver) + "'";
  const System &system = driver == kCuda.driver ? systemOf<kCuda>() : systemOf<kHip>();
  if (Status status = system.list.require(index); status.failed())
    return status.message();
  chip = system.library.adapters[index].chip;
  return "";
}

} // namespace stepwell
