// The kernels and shaders of one variant.

#ifndef STEPWELL_RUNTIME_VULKAN_PIPELINES_H
#define STEPWELL_RUNTIME_VULKAN_PIPELINES_H

#include "runtime/Gpu/Kernels.h"
#include "runtime/Vulkan/Gpu.h"

#include <deque>

namespace stepwell::vulkan {

struct Pipeline {
  uint32_t descriptorCount() const { return shader->slotCount + (shader->hasRecord ? 1 : 0); }
  size_t wordCount() const { return 1 + shader->bufferCount + shader->ownWordCount; }

  const abi::Shader *shader = nullptr;
  Owned<VkDescriptorSetLayout, &Functions::vkDestroyDescriptorSetLayout> setLayout;
  Owned<VkPipelineLayout, &Functions::vkDestroyPipelineLayout> layout;
  Owned<VkPipeline, &Functions::vkDestroyPipeline> handle;
};

/// Safe from any thread once it is loaded.
class Pipelines final : public gpu::Kernels {
public:
  explicit Pipelines(Gpu &gpu) : gpu(gpu) {}

  Status load(const SharedObject &hostCode);

  /// Compiles a shader when it is first launched: a module may hold many for sizes that never come.
  Status get(size_t shader, const Pipeline *&pipeline) const;

private:
  struct Entry {
    Pipeline pipeline;
    std::atomic<bool> isCompiled = false;
    std::mutex mutex;
  };

  Status compile(Pipeline &pipeline) const;

  Gpu &gpu;
  mutable std::deque<Entry> entries;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_PIPELINES_H
