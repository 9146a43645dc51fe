// The driver that runs kernels on this machine's CPU.

#ifndef STEPWELL_RUNTIME_CPUDRIVER_H
#define STEPWELL_RUNTIME_CPUDRIVER_H

#include "runtime/Driver.h"

namespace stepwell {

extern const Driver kCpuDriver;

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CPUDRIVER_H
