// Owners of file descriptors and of mapped memory.

#ifndef STEPWELL_RUNTIME_MAPPING_H
#define STEPWELL_RUNTIME_MAPPING_H

#include <unistd.h>

#include <cstddef>
#include <memory>
#include <utility>

namespace stepwell {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

constexpr size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

class FileDescriptor {
public:
  explicit FileDescriptor(int number = -1) : number(number) {}
  FileDescriptor(FileDescriptor &&other) noexcept : number(std::exchange(other.number, -1)) {}
  FileDescriptor &operator=(FileDescriptor other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~FileDescriptor() {
    if (isOpen())
      close(number);
  }

  bool isOpen() const { return number >= 0; }
  int get() const { return number; }

private:
  int number;
};

struct Unmap {
  size_t bytes;
  void operator()(std::byte *address) const;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

// Both of these start at a huge page's boundary and ask for huge pages. A tail that does not fill
// one stays on small pages, so nothing is wasted. On failure they return null.

/// Zeroed memory that can be written.
Mapping mapMemory(size_t bytes);
/// The start of a file, read-only.
Mapping mapFile(const FileDescriptor &file, size_t bytes);
/// Takes a mapped file's pages out of this process's memory, until they are read again.
void dropPages(const Mapping &file);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_MAPPING_H
