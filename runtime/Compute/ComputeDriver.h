// The drivers for NVIDIA's and AMD's GPUs: one implementation over two libraries.

#ifndef STEPWELL_RUNTIME_COMPUTE_COMPUTEDRIVER_H
#define STEPWELL_RUNTIME_COMPUTE_COMPUTEDRIVER_H

#include "runtime/Driver.h"

namespace stepwell {

extern const Driver kCudaDriver;
extern const Driver kHipDriver;

namespace compute {

class Library;

/// Opens one of the devices that `library` found. A driver's own is the system's.
Status openDevice(const Library &library, size_t index, std::unique_ptr<Device> &device);

} // namespace compute

} // namespace stepwell

#endif // STEPWELL_RUNTIME_COMPUTE_COMPUTEDRIVER_H
