// File descriptors: owning one, and reading or writing through interruptions and partial transfers.

#ifndef STEPWELL_TOOLS_DESCRIPTOR_H
#define STEPWELL_TOOLS_DESCRIPTOR_H

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

namespace stepwell::tools {

class Descriptor {
public:
  explicit Descriptor(int number = -1) : number(number) {}
  Descriptor(Descriptor &&other) noexcept : number(std::exchange(other.number, -1)) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(number, other.number);
    return *this;
  }
  ~Descriptor();

  int get() const { return number; }
  bool isOpen() const { return number >= 0; }

private:
  int number;
};

/// Reads `size` bytes, or fewer only at the end of the file. Gives nothing, and sets `errno`, on
/// failure.
std::optional<size_t> readAll(int descriptor, char *target, size_t size);

/// Returns false, and sets `errno`, on failure.
bool writeAll(int descriptor, std::string_view bytes);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_DESCRIPTOR_H
