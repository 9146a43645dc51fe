// The device "npu": the CPU, whose kernels may hand designs to an NPU's array. The runtime drives
// no such hardware, so it has this device only in a process that supplies a simulator.

#ifndef STEPWELL_RUNTIME_NPUDRIVER_H
#define STEPWELL_RUNTIME_NPUDRIVER_H

#include "runtime/Driver.h"

#include <functional>

namespace stepwell {

/// See `abi::KernelEnv::runDesign`.
using DesignRunner = std::function<Status(std::string_view design, std::span<void *const> buffers)>;

/// Not while any call is running.
void setDesignRunner(DesignRunner runner);
Status runDesign(std::string_view design, std::span<void *const> buffers);

extern const Driver kNpuDriver;

} // namespace stepwell

#endif // STEPWELL_RUNTIME_NPUDRIVER_H
