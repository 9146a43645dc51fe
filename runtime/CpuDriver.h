// The driver that runs kernels on this machine's CPU.

#ifndef STEPWELL_RUNTIME_CPUDRIVER_H
#define STEPWELL_RUNTIME_CPUDRIVER_H

#include "runtime/Driver.h"

namespace stepwell {

extern const Driver kCpuDriver;

/// The CPU, running the variants for the device `kind`, which must be a literal.
std::unique_ptr<Device> createCpuDevice(std::string_view kind, const sw_device_options &options);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CPUDRIVER_H
