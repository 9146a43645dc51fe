// Moves a call's arguments and results between the caller's memory and the device.

#ifndef STEPWELL_RUNTIME_CALLFRAME_H
#define STEPWELL_RUNTIME_CALLFRAME_H

#include "runtime/CommandStream.h"
#include "runtime/Signature.h"

namespace stepwell {

/// Kernels work on the caller's memory in place where they can. Where they cannot, because it is
/// misaligned, or a result overlaps an argument, or the device cannot reach it, they get a copy.
class CallFrame {
public:
  CallFrame(Device &device, CommandStream &stream) : device(device), stream(stream) {}

  /// Checks all that can be checked before the function runs, and prepares its arguments.
  Status begin(const Signature &signature, const sw_input *inputs, size_t inputCount,
               sw_output *outputs, size_t outputCount);
  /// What `abi::Function` takes.
  const uint64_t *arguments() const { return words.data(); }

  Status tensorResult(size_t index, const int64_t *shape, abi::Buffer *&buffer);
  void scalarResult(size_t index, uint64_t bits) { results[index].bits = bits; }

  /// Waits for the stream, and hands the results to the caller.
  Status deliver();
  /// Frees the results that were not handed over.
  void end() noexcept { results.clear(); }

private:
  struct Range {
    bool overlaps(const Range &other) const;
    bool isAligned(size_t alignment) const;

    const std::byte *start = nullptr;
    size_t bytes = 0;
  };

  struct Result {
    sw_output *output;
    /// Where the caller will find it, once `isPlaced`.
    Range range;
    size_t elementCount = 0;
    bool isPlaced = false;
    /// Holds `range`, if the runtime allocated that.
    Memory memory;
    /// Where kernels write it, if not to `range`.
    abi::Buffer *staged = nullptr;
    uint64_t bits = 0;
  };

  Status passArgument(size_t index);
  Status place(size_t index, std::span<const int64_t> shape);

  Device &device;
  CommandStream &stream;
  const Signature *signature = nullptr;
  std::vector<const sw_input *> inputs;
  std::vector<Range> inputRanges;
  std::vector<uint64_t> words;
  std::vector<Result> results;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CALLFRAME_H
