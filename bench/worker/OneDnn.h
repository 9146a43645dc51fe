// oneDNN, through the C interface of its 3.x releases.

#ifndef STEPWELL_BENCH_WORKER_ONEDNN_H
#define STEPWELL_BENCH_WORKER_ONEDNN_H

#include "bench/worker/Job.h"
#include "bench/worker/Library.h"

#include <memory>
#include <vector>

namespace stepwell::bench::dnnl {

/// Any of oneDNN's opaque objects.
using Handle = void *;
using Sizes = std::vector<int64_t>;
inline constexpr void *kNone = nullptr;

// The values of oneDNN's enums and macros.
inline constexpr int kF32 = 3, kS8 = 5, kS4 = 11;
inline constexpr int kQuerySource = 129, kQueryWeights = 131, kQueryDestination = 133;
inline constexpr int kSource = 1, kDestination = 17, kWeights = 33, kBias = 41;

struct Argument {
  int role;
  Handle memory;
};

/// A layout and the memory that it describes.
struct Array {
  Handle layout;
  Handle memory;
};

void check(int status, const char *what);

/// Builds a job out of primitives, which its calls run in order.
class OneDnn : public Library {
public:
  explicit OneDnn(const Setup &setup);

  std::string version() const;

  template <typename... Parameters>
  void call(const char *name, Parameters... values) const {
    check(function<int(Parameters...)>(name)(values...), name);
  }

  /// Calls a function whose first parameter receives a new object.
  template <typename... Parameters>
  Handle create(const char *name, Parameters... values) const {
    Handle object = nullptr;
    call(name, &object, values...);
    return object;
  }

  /// Row-major, unless there are `strides`.
  Array wrap(void *data, Sizes shape, Sizes strides = {}, int type = kF32) const;
  /// Lets a primitive choose.
  Handle anyLayout(Sizes shape) const;
  void *allocate(size_t bytes);
  /// New memory in the layout that `description` wants for `query`.
  Array allocate(Handle description, int query);

  /// Adds a primitive to every call.
  void add(Handle description, std::vector<Argument> arguments);
  void addReorder(Array from, Array to);
  /// Reorders `weights` now, into the layout that `description` wants.
  Array reorderOnce(Array weights, Handle description);

  Job finish(const std::string &remark = "") const;

  Handle engine;

private:
  std::function<void()> bind(Handle description, std::vector<Argument> arguments) const;
  Handle describeReorder(Array from, Array to) const;

  Handle stream;
  std::vector<std::function<void()>> steps;
  std::vector<std::shared_ptr<Buffer>> buffers;
  std::string implementation;
};

} // namespace stepwell::bench::dnnl

#endif // STEPWELL_BENCH_WORKER_ONEDNN_H
