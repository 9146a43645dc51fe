// Describes a launch's buffers to Hopper's TMA, once for each place and shape.

#ifndef STEPWELL_RUNTIME_COMPUTE_TENSORMAPS_H
#define STEPWELL_RUNTIME_COMPUTE_TENSORMAPS_H

#include "runtime/Compute/Context.h"
#include "runtime/Gpu/Launcher.h"

#include <map>

namespace stepwell::compute {

/// For one queue.
class TensorMaps {
public:
  explicit TensorMaps(Context &context) : context(context) {}

  Status find(const abi::TensorMap &map, const gpu::Launch &launch, EncodedTensorMap &encoded);

private:
  struct Tensor {
    auto operator<=>(const Tensor &) const = default;

    void *address;
    uint64_t batches;
    uint64_t rows;
    uint64_t columns;
    uint32_t elementBytes;
    uint32_t tileRows;
  };

  static Status check(const Tensor &tensor, const gpu::Region &region);
  Status encode(const Tensor &tensor, EncodedTensorMap &encoded);

  Context &context;
  uint64_t generation = 0;
  std::map<Tensor, EncodedTensorMap> known;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_TENSORMAPS_H
