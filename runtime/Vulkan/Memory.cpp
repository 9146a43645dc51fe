// Where the pools get Vulkan's memory from.

#include "runtime/Machine.h"
#include "runtime/Text.h"
#include "runtime/Vulkan/Gpu.h"

namespace stepwell::vulkan {
namespace {

/// One allocation, under one buffer.
struct Chunk : gpu::Reservation {
  Owned<VkDeviceMemory, &Functions::vkFreeMemory> memory;
  Owned<VkBuffer, &Functions::vkDestroyBuffer> buffer;
};

constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
/// The host reads any other memory very slowly.
constexpr VkMemoryPropertyFlags kCached = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

struct MemoryType {
  uint32_t index;
  bool isMapped;
};

/// Vulkan lists the plainer and faster types first, and lets every buffer have a device-local type
/// and a mappable one.
std::optional<MemoryType> chooseType(const Adapter &adapter, gpu::MemoryKind kind,
                                     uint32_t allowed) {
  auto find = [&](VkMemoryPropertyFlags flags) -> std::optional<MemoryType> {
    for (uint32_t index = 0; index < adapter.memory.memoryTypeCount; ++index)
      if ((allowed >> index & 1) &&
          (adapter.memory.memoryTypes[index].propertyFlags & flags) == flags)
        return MemoryType{index, (flags & kMappable) != 0};
    return std::nullopt;
  };
  bool isStaging = kind == gpu::MemoryKind::Staging;
  // An integrated GPU pays for each access to memory that is coherent with the CPU's caches.
  if (isStaging || adapter.isSoftware())
    if (std::optional<MemoryType> cached = find(kCached))
      return cached;
  return find(isStaging ? kMappable : VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
}

Status tooLarge(size_t limit) {
  return {SW_OUT_OF_MEMORY,
          "the most that this Vulkan device gives at once is " + counted(limit, "byte")};
}

} // namespace

Status Gpu::reserve(gpu::MemoryKind kind, size_t bytes, size_t heldBytes,
                    std::unique_ptr<gpu::Reservation> &reservation) {
  if (bytes > adapter.maxAllocationBytes)
    return tooLarge(adapter.maxAllocationBytes);
  // Linux would grant a software driver more than it has, and kill the process later.
  if (adapter.isSoftware() && heldBytes + bytes > usableMemoryBytes())
    return check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate it");

  auto chunk = std::make_unique<Chunk>();
  VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = bytes,
                            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  STEPWELL_TRY(chunk->buffer.create(*this, "create it", vk.vkCreateBuffer, &buffer));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(handle, chunk->buffer, &needs);
  std::optional<MemoryType> type = chooseType(adapter, kind, needs.memoryTypeBits);
  if (!type)
    return {SW_UNSUPPORTED, "the Vulkan device has no memory for storage buffers"};
  uint32_t heap = adapter.memory.memoryTypes[type->index].heapIndex;
  if (size_t limit = adapter.memory.memoryHeaps[heap].size; needs.size > limit)
    return tooLarge(limit);

  VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              .allocationSize = needs.size,
                              .memoryTypeIndex = type->index};
  STEPWELL_TRY(chunk->memory.create(*this, "allocate it", vk.vkAllocateMemory, &memory));
  STEPWELL_TRY(check(vk.vkBindBufferMemory(handle, chunk->buffer, chunk->memory, 0), "bind it"));
  void *host = nullptr;
  if (type->isMapped)
    STEPWELL_TRY(
        check(vk.vkMapMemory(handle, chunk->memory, 0, VK_WHOLE_SIZE, 0, &host), "map it"));
  chunk->whole = {*chunk->buffer.address(), 0, bytes, static_cast<std::byte *>(host)};
  reservation = std::move(chunk);
  return {};
}

} // namespace stepwell::vulkan
