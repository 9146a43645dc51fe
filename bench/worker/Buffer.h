// The memory that every contender's operands and results live in.

#ifndef STEPWELL_BENCH_WORKER_BUFFER_H
#define STEPWELL_BENCH_WORKER_BUFFER_H

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>

namespace stepwell::bench {

/// Whole huge pages, all resident. Even a small buffer gets one: on small pages its cache conflicts
/// would depend on the pages that each process happened to get.
class Buffer {
public:
  /// Every bit starts set, which is NaN as a float: an element that is never written shows.
  explicit Buffer(size_t size);
  static Buffer read(const std::string &path);
  void write(const std::string &path) const;

  template <typename T = void>
  T *data() const {
    return static_cast<T *>(memory.get());
  }
  size_t size() const { return bytes; }
  /// What it holds beyond `size`.
  size_t padding() const;

private:
  size_t bytes;
  std::unique_ptr<void, decltype(&std::free)> memory;
};

} // namespace stepwell::bench

#endif // STEPWELL_BENCH_WORKER_BUFFER_H
