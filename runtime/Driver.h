// What a kind of device must provide. Calls go through this interface alone, and
// test/runtime/DriverTest.cpp holds every driver to it.
//
// The shape is that of a GPU: commands are recorded, a submission returns at once with an event,
// and nothing is known of the work until that event has been waited for.

#ifndef STEPWELL_RUNTIME_DRIVER_H
#define STEPWELL_RUNTIME_DRIVER_H

#include "runtime/Allocator.h"
#include "runtime/ModuleFile.h"
#include "runtime/SharedObject.h"
#include "runtime/Status.h"

#include <atomic>
#include <memory>
#include <optional>
#include <span>

struct sw_cancellation {
  std::atomic<bool> isRequested = false;
};

namespace stepwell {

/// `SW_CANCELLED` if `cancellation`, which may be null, has been requested.
inline Status checkCancellation(const sw_cancellation *cancellation) {
  if (cancellation && cancellation->isRequested.load(std::memory_order_relaxed)) [[unlikely]]
    return {SW_CANCELLED, "the call was cancelled"};
  return {};
}

/// A place in a device's memory.
struct DeviceAddress {
  /// The driver's name for a buffer: a pointer, or a handle such as a `VkBuffer`.
  void *buffer = nullptr;
  size_t offset = 0;
};

class Device;

/// Memory on a device, owned or borrowed. The device and the commands that use it are its user's
/// to keep in order: it must outlive those commands, and not outlive the device.
struct DeviceBuffer {
  struct Free {
    Device *device;
    void operator()(void *allocation) const;
  };

  DeviceAddress at(size_t offset) const { return {handle, offset}; }

  void *handle = nullptr;
  size_t bytes = 0;
  /// Null if the memory is borrowed.
  std::unique_ptr<void, Free> allocation;
};

/// The kernels of one variant, ready to launch.
class Executable {
public:
  virtual ~Executable() = default;
};

/// Commands may overlap one another unless a barrier parts them. Lists of bindings and scalars are
/// copied as they are recorded; all memory must stay valid until the commands have finished.
class CommandBuffer {
public:
  virtual ~CommandBuffer() = default;

  virtual void dispatch(const Executable &executable, size_t kernel,
                        std::span<const DeviceAddress> bindings,
                        std::span<const uint64_t> scalars) = 0;
  /// The two ranges do not overlap.
  virtual void copy(DeviceAddress source, DeviceAddress target, size_t bytes) = 0;
  virtual void upload(const void *source, DeviceAddress target, size_t bytes) = 0;
  virtual void download(DeviceAddress source, void *target, size_t bytes) = 0;
  /// Later commands start after earlier ones finish, and see what they wrote.
  virtual void barrier() = 0;
  /// Forgets the commands. Not while they are submitted and unfinished.
  virtual void reset() = 0;
};

/// The end of one submission: a point on its queue's timeline.
struct Event {
  uint64_t serial = 0;
};

/// Runs submissions one after another. One thread uses a queue at a time; queues are independent.
class Queue {
public:
  virtual ~Queue() = default;

  virtual std::unique_ptr<CommandBuffer> createCommandBuffer() = 0;

  /// Does not wait. The work starts at the latest when its event, or a later one, is waited for.
  /// A command buffer may be submitted any number of times. `cancellation` may be null.
  virtual Event submit(const CommandBuffer &commands, const sw_cancellation *cancellation) = 0;

  /// Blocks until every submission up to `event` has finished. If one failed, or could not be
  /// submitted, this returns its error once: all work that was queued behind it has been dropped,
  /// and the queue can be used again.
  virtual Status wait(Event event) noexcept = 0;

  /// The most working memory that any one kernel needed, in what the last `wait` covered.
  virtual size_t scratchBytes() const = 0;
  /// What the device's own clock gave its kernels and copies there. Zero if it has none.
  virtual uint64_t deviceNanoseconds() const { return 0; }
};

/// Safe from any thread. It outlives all that it creates.
class Device {
public:
  virtual ~Device() = default;

  /// What `ModuleVariant::device` says for the variants that it runs.
  virtual std::string_view kind() const = 0;
  /// Those of a variant's `features` that it lacks, to follow "needs". Empty if it has them all.
  virtual std::string findLacking(std::span<const std::string> features) const = 0;
  /// Of the variants that it can run, the one whose features rank highest is loaded.
  virtual size_t rank(std::span<const std::string> features) const { return features.size(); }
  /// The host threads that work on one call.
  virtual size_t threads() const = 0;
  /// Host memory that moves to and from the device as fast as any can.
  virtual Allocator &hostAllocator() = 0;

  /// Aligned to `kBufferAlignment`. Even for zero bytes, the result can be bound.
  virtual Status allocate(size_t bytes, DeviceBuffer &buffer) = 0;
  /// A view of host memory, if the device can work on that in place.
  virtual std::optional<DeviceBuffer> borrow(const void *data, size_t bytes) = 0;

  /// Copies to host memory, without waiting for any queue. No unfinished command writes `source`.
  virtual Status read(DeviceAddress source, void *target, size_t bytes) = 0;

  /// `hostCode` is the variant's loaded object, and outlives the result; the variant may not.
  virtual Status load(const ModuleVariant &variant, const SharedObject &hostCode,
                      std::unique_ptr<Executable> &executable) = 0;
  virtual std::unique_ptr<Queue> createQueue() = 0;

private:
  friend struct DeviceBuffer::Free;
  virtual void deallocate(void *allocation) noexcept = 0;
};

inline void DeviceBuffer::Free::operator()(void *allocation) const {
  device->deallocate(allocation);
}

/// A new buffer on `device` that holds `bytes`. Blocks until they are there.
Status copyToDevice(Device &device, std::string_view bytes, DeviceBuffer &buffer);

struct Driver {
  /// Its devices are called this with "://N" after it. Alone, it means the first.
  std::string_view name;
  /// The devices that it finds on this machine. They live until the process ends.
  std::span<const sw_device_info> (*devices)() noexcept;
  /// Opens `devices()[index]`, or says why there is none.
  Status (*open)(size_t index, const sw_device_options &options, std::unique_ptr<Device> &device);
};

/// N for "`driver`://N", and 0 for `driver` alone.
std::optional<size_t> parseDeviceName(std::string_view name, std::string_view driver);

/// Device number `index` among those of all drivers, or null past the last.
const sw_device_info *deviceAt(size_t index);

/// Starts no driver but the one that `name` belongs to, unless it belongs to none.
Status openDevice(std::string_view name, const sw_device_options &options,
                  std::unique_ptr<Device> &device);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_DRIVER_H
