#include "runtime/Gpu/Batch.h"

#include "runtime/Mapping.h"

#include <algorithm>

namespace stepwell::gpu {

static constexpr size_t kSmallestStagingBytes = size_t{64} << 10;

Status Batch::takeStaging(size_t bytes, Region &region) {
  size_t padded = roundUp(bytes, stagingPool.alignment());
  if (freeStaging.bytes < padded) {
    MemoryPool::Allocation allocation;
    STEPWELL_TRY(stagingPool.allocate(std::max(padded, kSmallestStagingBytes), allocation));
    freeStaging = staging.emplace_back(std::move(allocation))->region;
  }
  region = freeStaging.slice(0, bytes);
  freeStaging = freeStaging.slice(padded, freeStaging.bytes - padded);
  return {};
}

void Batch::releaseStaging() noexcept {
  staging.clear();
  freeStaging = {};
}

} // namespace stepwell::gpu
