// Goes through the lists of commands that host code holds as constants: see `abi::Opcode`.

#ifndef STEPWELL_RUNTIME_RECORDER_H
#define STEPWELL_RUNTIME_RECORDER_H

#include "runtime/ArenaPlan.h"
#include "runtime/CommandStream.h"
#include "runtime/Profile.h"

#include <array>

namespace stepwell {

/// Fails unless `bytes` from `binding` on are inside its buffer.
Status checkRange(const abi::Binding &binding, size_t bytes);
/// As `tensorBytes`, for the number of an element type.
Status countBytes(int64_t elementType, std::span<const int64_t> shape, size_t &bytes);

/// Used by one call after another, and keeps its capacity.
class Recorder {
public:
  explicit Recorder(CommandStream &stream) : stream(stream) {}

  void begin(const Executable &callKernels);
  int64_t *reserveSlots(size_t count);
  Status record(const int64_t *list);

  /// Since `begin`.
  uint64_t operations = 0;
  uint64_t dispatches = 0;

private:
  class Reader;

  template <typename Add>
  Status issue(Add add);
  Status describe(Reader &list);
  Status dispatch(Reader &reader);
  Status copy(Reader &reader);
  Status check(Reader &reader);
  Status allocateArena(Reader &reader);

  CommandStream &stream;
  const Executable *kernels = nullptr;
  const CommandObserver *observer = nullptr;
  /// For the observer.
  TimedCommand next;
  std::vector<int64_t> slots;
  std::vector<DeviceAddress> addresses;
  std::vector<uint64_t> scalars;
  std::vector<int64_t> numbers;
  std::vector<ArenaItem> items;

  /// The last few arenas: sizes tend to repeat from call to call, and from trip to trip.
  struct Planned {
    std::vector<ArenaItem> items;
    ArenaPlan plan;
  };
  std::array<Planned, 8> planned;
  size_t plansMade = 0;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_RECORDER_H
