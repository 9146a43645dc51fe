// Turns what a kernel launches into parameters and grids.

#ifndef STEPWELL_RUNTIME_COMPUTE_LAUNCHER_H
#define STEPWELL_RUNTIME_COMPUTE_LAUNCHER_H

#include "runtime/Compute/Batch.h"
#include "runtime/Compute/TensorMaps.h"
#include "runtime/Gpu/Launcher.h"

namespace stepwell::compute {

class Launcher final : public gpu::Launcher {
public:
  Launcher(Context &context, gpu::MemoryPool &devicePool, gpu::MemoryPool &stagingPool)
      : gpu::Launcher(devicePool), context(context), commands(context, devicePool, stagingPool) {}

  gpu::Batch &batch() override { return commands; }

private:
  Status launchShader(const gpu::Launch &launch) override;
  template <typename Value>
  void add(const Value &value);

  Context &context;
  Batch commands;
  TensorMaps tensorMaps{context};
  /// Of the launch in hand.
  std::vector<std::byte> parameters;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_LAUNCHER_H
