// Allocates buffers on huge pages, and moves them to and from files.

#include "bench/worker/Buffer.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <sys/mman.h>

namespace stepwell::bench {

static constexpr size_t kHugePageBytes = 2 << 20;

Buffer::Buffer(size_t size)
    : bytes(size), memory(std::aligned_alloc(kHugePageBytes, size + padding()), &std::free) {
  if (!memory)
    throw std::runtime_error("cannot allocate " + std::to_string(size) + " bytes");
  // A system without huge pages refuses, and then all contenders go without.
  madvise(data(), size + padding(), MADV_HUGEPAGE);
  std::memset(data(), 0xff, size + padding());
}

size_t Buffer::padding() const { return -bytes % kHugePageBytes; }

Buffer Buffer::read(const std::string &path) {
  Buffer buffer(std::filesystem::file_size(path));
  if (!std::ifstream(path, std::ios::binary).read(buffer.data<char>(), buffer.size()))
    throw std::runtime_error("cannot read " + path);
  return buffer;
}

void Buffer::write(const std::string &path) const {
  if (!std::ofstream(path, std::ios::binary).write(data<char>(), size()).flush())
    throw std::runtime_error("cannot write " + path);
}

} // namespace stepwell::bench
