#include "runtime/Vulkan/Pipelines.h"

#include "runtime/Text.h"

namespace stepwell::vulkan {

Status Pipelines::load(const SharedObject &hostCode) {
  STEPWELL_TRY(findTables(hostCode));
  for (const abi::Shader &shader : shaders()) {
    Pipeline &pipeline = entries.emplace_back().pipeline;
    pipeline.shader = &shader;
    if (shader.slotCount > shader.bufferCount ||
        (shader.slotCount == 0 && shader.bufferCount > 0) ||
        (pipeline.wordCount() > abi::kPushedWords && !shader.hasRecord))
      return {SW_INVALID_MODULE, "the shader " + quoteName(shader.name) + " cannot be launched"};
    if (int64_t limit = gpu.adapter.features.buffers; pipeline.descriptorCount() > limit)
      return {SW_UNSUPPORTED, "the shader " + quoteName(shader.name) + " binds " +
                                  counted(pipeline.descriptorCount(), "buffer") +
                                  ", but this device allows " + std::to_string(limit)};
  }
  return {};
}

Status Pipelines::get(size_t shader, const Pipeline *&pipeline) const {
  Entry &entry = entries[shader];
  pipeline = &entry.pipeline;
  if (entry.isCompiled) [[likely]]
    return {};
  std::scoped_lock lock(entry.mutex);
  if (!entry.isCompiled)
    STEPWELL_TRY(compile(entry.pipeline));
  entry.isCompiled = true;
  return {};
}

Status Pipelines::compile(Pipeline &pipeline) const {
  const Functions &vk = gpu.vk;
  std::vector<VkDescriptorSetLayoutBinding> bindings(pipeline.descriptorCount());
  for (uint32_t slot = 0; slot < bindings.size(); ++slot)
    bindings[slot] = {slot, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo set{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                      .bindingCount = pipeline.descriptorCount(),
                                      .pBindings = bindings.data()};
  STEPWELL_TRY(
      pipeline.setLayout.create(gpu, "lay out its buffers", vk.vkCreateDescriptorSetLayout, &set));

  VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, abi::kPushedWords * sizeof(uint32_t)};
  VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                    .setLayoutCount = 1,
                                    .pSetLayouts = pipeline.setLayout.address(),
                                    .pushConstantRangeCount = 1,
                                    .pPushConstantRanges = &pushed};
  STEPWELL_TRY(pipeline.layout.create(gpu, "lay it out", vk.vkCreatePipelineLayout, &layout));

  VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                .codeSize = static_cast<size_t>(pipeline.shader->codeBytes),
                                .pCode = pipeline.shader->code};
  Owned<VkShaderModule, &Functions::vkDestroyShaderModule> module;
  STEPWELL_TRY(module.create(gpu, "read it", vk.vkCreateShaderModule, &code));
  VkComputePipelineCreateInfo compute{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = pipeline.shader->name},
      .layout = pipeline.layout};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = static_cast<uint32_t>(pipeline.shader->exactSubgroup)};
  if (size.requiredSubgroupSize != 0) {
    compute.stage.pNext = &size;
    compute.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  return pipeline.handle.create(gpu, "compile it", vk.vkCreateComputePipelines,
                                *gpu.pipelineCache.address(), 1U, &compute);
}

} // namespace stepwell::vulkan
