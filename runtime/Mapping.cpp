// Mappings that the kernel can back with huge pages.

#include "runtime/Mapping.h"

#include <sys/mman.h>

#include <cstdint>

namespace stepwell {
namespace {

/// mmap takes no alignment: this reserves more addresses than needed, and keeps an aligned part.
Mapping reserveAligned(size_t bytes) {
  bytes = roundUp(bytes, getpagesize());
  size_t reservedBytes = bytes + kHugePageBytes;
  void *reserved = mmap(nullptr, reservedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED)
    return {};
  auto address = reinterpret_cast<uintptr_t>(reserved);
  size_t lead = roundUp(address, kHugePageBytes) - address;
  Mapping mapping(static_cast<std::byte *>(reserved) + lead, Unmap{bytes});
  if (lead > 0)
    munmap(reserved, lead);
  munmap(mapping.get() + bytes, kHugePageBytes - lead);
  return mapping;
}

/// Only advice: a kernel or a file system without huge pages works as well, if more slowly.
Mapping adviseHugePages(Mapping mapping) {
  madvise(mapping.get(), mapping.get_deleter().bytes, MADV_HUGEPAGE);
  return mapping;
}

} // namespace

void Unmap::operator()(std::byte *address) const { munmap(address, bytes); }

Mapping mapMemory(size_t bytes) {
  Mapping mapping = reserveAligned(bytes);
  if (!mapping || mprotect(mapping.get(), bytes, PROT_READ | PROT_WRITE) != 0)
    return {};
  return adviseHugePages(std::move(mapping));
}

Mapping mapFile(const FileDescriptor &file, size_t bytes) {
  Mapping mapping = reserveAligned(bytes);
  if (!mapping ||
      mmap(mapping.get(), bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.get(), 0) == MAP_FAILED)
    return {};
  return adviseHugePages(std::move(mapping));
}

void dropPages(const Mapping &file) {
  madvise(file.get(), file.get_deleter().bytes, MADV_DONTNEED);
}

} // namespace stepwell
