// The limits of a device, measured: the two roofs of its roofline.

#ifndef STEPWELL_TOOLS_ROOFS_H
#define STEPWELL_TOOLS_ROOFS_H

#include "tools/Tool.h"

namespace stepwell::tools {

struct Roofs {
  double gigaOperations;
  double gigabytes;
};

/// Multiply-adds of f32 in registers, and a read of memory that no cache holds.
Roofs measureCpuRoofs(const Device &device);

/// The most that Stepwell's own matmuls and its copy reach on `device`, compiled for `target`.
Roofs measureGpuRoofs(const CompilerHooks &compiler, const Device &device,
                      const std::string &target);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_ROOFS_H
